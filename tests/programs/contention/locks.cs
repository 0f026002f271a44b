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

    /// Waits that end without the lock, long before the program does.
    static void GiveUp()
    {
        var held = new ManualResetEventSlim();
        new Thread(() =>
        {
            lock (orders) lock (stock)
            {
                held.Set();
                Thread.Sleep(Timeout.Infinite);
            }
        }) { IsBackground = true }.Start();
        held.Wait();
        Linger("Shop.TryStock", TryStock);
        var waiter = Linger("Shop.Sell", Sell);
        Thread.Sleep(1000);
        waiter.Interrupt();
        while (Volatile.Read(ref ended) < 2) Thread.Sleep(1);
        Thread.Sleep(500);
    }

    static int ended;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void TryStock() { if (stock.TryEnter(300)) stock.Exit(); }

    static Thread Linger(string name, Action wait)
    {
        var thread = new Thread(() =>
        {
            var clock = Stopwatch.StartNew();
            try { wait(); } catch (ThreadInterruptedException) { }
            Console.WriteLine($"{name} {(long)clock.Elapsed.TotalNanoseconds}");
            Interlocked.Increment(ref ended);
            Thread.Sleep(Timeout.Infinite);
        }) { IsBackground = true };
        thread.Start();
        return thread;
    }

    static void Main(string[] arguments)
    {
        if (arguments.Length > 0) { GiveUp(); return; }
        Thread thread;
        lock (orders) thread = Blocked("Shop.Sell", Sell);
        thread.Join();
        lock (stock) thread = Blocked("Shop.Restock", Restock);
        thread.Join();
        Console.WriteLine($"contentions {Monitor.LockContentionCount}");
    }
}
