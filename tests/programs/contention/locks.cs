using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading;

static class Shop
{
    static readonly object orders = new();
    static readonly Lock stock = new();

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Sell() { lock (orders) { } }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Restock() { lock (stock) { } }

    static Thread Blocked(string name, Action wait)
    {
        var thread = new Thread(() =>
        {
            var clock = Stopwatch.StartNew();
            wait();
            Console.WriteLine($"{name} {(long)clock.Elapsed.TotalNanoseconds}");
        });
        long before = Monitor.LockContentionCount;
        thread.Start();
        while (Monitor.LockContentionCount == before || thread.ThreadState != System.Threading.ThreadState.WaitSleepJoin)
            Thread.Sleep(1);
        Thread.Sleep(30);
        return thread;
    }

    static void Main()
    {
        Thread thread;
        lock (orders) thread = Blocked("Shop.Sell", Sell);
        thread.Join();
        lock (stock) thread = Blocked("Shop.Restock", Restock);
        thread.Join();
        Console.WriteLine($"contentions {Monitor.LockContentionCount}");
    }
}
