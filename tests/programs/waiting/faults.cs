// The argument picks a fault: `throws`, `collects` or `contends`. Any other has none.
using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading;

static class Program
{
    static readonly object Gate = new();
    static readonly object[] Kept = new object[200_000];
    static long state;

    static void Repeat(Action action)
    {
        var process = Process.GetCurrentProcess();
        for (var end = process.TotalProcessorTime + TimeSpan.FromSeconds(0.5); process.TotalProcessorTime < end;)
            action();
    }

    static void Work()
    {
        for (int i = 0; i < 10_000_000; i++) state = state * 31 + i;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Parse() => throw new FormatException();

    static void Throw()
    {
        for (int i = 0; i < 2_000; i++)
            try { Parse(); } catch (FormatException) { }
    }

    static void Collect()
    {
        for (int i = 0; i < Kept.Length; i++) Kept[i] = new object[2];
        GC.Collect();
    }

    static void Contend()
    {
        lock (Gate) Thread.Sleep(150);
    }

    static void Main(string[] arguments)
    {
        if (arguments[0] == "contends")
        {
            var threads = Array.ConvertAll(new int[4], _ => new Thread(Contend));
            foreach (var thread in threads) thread.Start();
            foreach (var thread in threads) thread.Join();
        }
        else Repeat(arguments[0] switch { "throws" => Throw, "collects" => Collect, _ => Work });
    }
}
