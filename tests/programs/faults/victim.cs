// Takes the first two arguments of victim.c, and prints the same lines.
using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading;

static class Victim
{
    static readonly object Gate = new();
    static object kept;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Work()
    {
        for (var clock = Stopwatch.StartNew(); clock.ElapsedMilliseconds < 10; Thread.SpinWait(1000))
            lock (Gate) kept = new byte[100];
    }

    static int Main(string[] arguments)
    {
        Console.WriteLine($"ready {Environment.ProcessId}");
        for (int phase = 0; phase < int.Parse(arguments[0]); phase++)
        {
            var other = new Thread(Work);
            if (phase % 8 == 3) other.Start();
            Work();
            if (phase % 8 == 3) other.Join();
            Console.WriteLine($"phase {phase} {Stopwatch.GetTimestamp() / Stopwatch.Frequency}");
            Thread.Sleep(int.Parse(arguments[1]));
        }
        Console.WriteLine("end");
        return 7;
    }
}
