// Objects whose numbers, stacks and deaths are known. Each argument, or each line of input, names a job.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Linq.Expressions;
using System.Runtime.CompilerServices;
using System.Threading;
using Microsoft.VisualStudio.Profiler;

namespace Shop;

class Young { public long A; }
class Middle { public long A, B; }
class Old { public long A; }
class Kept { public long A; }
class Order { public long A; }
class Compiled { public long A; }
class Rescued { public long A; }
class Cache<T> { public class Entry<U> { public U Value; } }
struct Large { public long A; }
struct Pinned { public long A; }

static class Objects
{
    const MethodImplOptions Apart = MethodImplOptions.NoInlining;
    static object sink;
    static object[] middle, old, kept, large;

    static Order Make() => new Order();
    static int Inner() { sink = Make(); return 1; }
    static int Outer() => Inner() + 1;

    // Long enough to be replaced on the stack, and to reach the last tier.
    [MethodImpl(Apart)] static void Orders(int count) { for (int i = 0; i < count; i++) Outer(); }

    [MethodImpl(Apart)] static void Threads()
    {
        var threads = Enumerable.Range(0, 4).Select(_ => new Thread(() => Orders(500_000))).ToList();
        threads.ForEach(thread => thread.Start());
        threads.ForEach(thread => thread.Join());
    }

    [MethodImpl(Apart)] static void Names()
    {
        sink = new Cache<int>.Entry<string>();
        sink = new Dictionary<string, List<Order>>();
        sink = new Order[2][,];
        sink = (1, (Large?)null);
        sink = Expression.Lambda<Func<object>>(Expression.New(typeof(Compiled))).Compile()();
        try { throw new Exception(); } catch { sink = new Rescued(); }
    }

    [MethodImpl(Apart)] static void Boxes() { for (int i = 0; i < 500; i++) sink = new Pinned(); }

    [MethodImpl(Apart)] static void Fill()
    {
        (middle, old, kept, large) = (new object[200], new object[300], new object[400], new object[12]);
        for (int i = 0; i < 1000; i++)
        {
            sink = new Young();
            if (i < 200) middle[i] = new Middle();
            if (i < 300) old[i] = new Old();
            if (i < 400) kept[i] = new Kept();
            if (i < 5) large[i] = new Large[20_000];
            else if (i < 12) large[i] = GC.AllocateArray<Pinned>(10, pinned: true);
        }
        sink = null;
    }

    static void Collect(int generation) => GC.Collect(generation, GCCollectionMode.Forced, true, true);
    [MethodImpl(Apart)] static int Youngest(object[] all) => all.Min(GC.GetGeneration);
    [MethodImpl(Apart)] static int Youngest() => Math.Min(Youngest(old), Youngest(kept));

    [MethodImpl(Apart)] static void Lives()
    {
        Collect(2);
        Fill();
        do Collect(0); while (Youngest() < 1);
        middle = null;
        do Collect(1); while (Youngest() < 2);
        DataCollection.MarkProfile(1);
        (old, large[0], large[1], large[5]) = (null, null, null, null);
        System.Runtime.GCSettings.LargeObjectHeapCompactionMode = System.Runtime.GCLargeObjectHeapCompactionMode.CompactOnce;
        Collect(2);
        GC.Collect();
    }

    static void Main(string[] jobs)
    {
        if (jobs.Length == 0) Console.WriteLine("ready");
        foreach (var job in jobs.Length > 0 ? jobs : Lines())
        {
            if (job == "names") { Names(); Boxes(); }
            else if (job == "lives") Lives();
            else if (job == "threads") Threads();
            else if (job == "off") DataCollection.StopProfile(ProfileLevel.Global, DataCollection.CurrentId);
            else if (job == "kill") Process.GetCurrentProcess().Kill();
            else Orders(int.Parse(job));
            Console.WriteLine("done");
        }
    }

    static IEnumerable<string> Lines() { while (Console.ReadLine() is { } line) yield return line; }
}
