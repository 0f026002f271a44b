// Each argument names a hazard for the sampler, which then runs for MILLISECONDS of CPU time.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;
using System.Threading;

namespace Shop;

interface IShape { long Area(long x); }
class Square : IShape { public long Area(long x) => x * x; }
class Strip : IShape { public long Area(long x) => x + 1; }
class Dot : IShape { public long Area(long x) => 1; }

class Box<T>
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public long Turn(long x) { for (int i = 0; i < 20000; i++) x = x * 31 + i; return x; }
}

public static unsafe class Program
{
    const MethodImplOptions Hot = MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization;
    static long sink, deadline;
    static object kept;

    [DllImport("libc")] static extern long clock();
    [DllImport("libc")] static extern void qsort(int* items, long count, long size, delegate* unmanaged<int*, int*, int> compare);

    static bool Going => clock() < deadline;

    [MethodImpl(Hot)]
    public static long Leaf(long x)
    {
        for (int i = 0; i < 40; i++) x = x * 31 + i; // the hot line
        return x;
    }

    [MethodImpl(Hot)] static long Inner(long x) => Leaf(x) + 1;
    [MethodImpl(Hot)] static long Outer(long x) => Inner(x) + 1;
    static void Frameless() { while (Going) for (int i = 0; i < 20000; i++) sink += Outer(i); }

    [UnmanagedCallersOnly] static int Compare(int* a, int* b) { sink += Outer(*a); return *a - *b; }
    static void Mixed()
    {
        int* items = stackalloc int[2000];
        while (Going) qsort(items, 2000, 4, &Compare);
    }

    static void Funclets()
    {
        try { throw new InvalidOperationException(); }
        catch (InvalidOperationException) { Frameless(); }
    }

    static void Stubs()
    {
        IShape[] shapes = { new Square(), new Strip(), new Dot() };
        while (Going) for (int i = 0; i < 100000; i++) sink += shapes[i % 3].Area(i);
    }

    static void Generics() { while (Going) sink += new Box<int>().Turn(1) + new Box<string>().Turn(2); }

    static void Framework()
    {
        var words = Enumerable.Range(0, 3000).Select(i => (i * 7919 % 3001).ToString()).ToArray();
        while (Going) new List<string>(words).Sort(StringComparer.Ordinal);
    }

    static void Garbage()
    {
        kept = Enumerable.Range(0, 200000).Select(i => new object[1]).ToArray();
        while (Going) GC.Collect();
    }

    static Func<long, long> Emit(string name)
    {
        var method = new DynamicMethod(name, typeof(long), new[] { typeof(long) });
        var il = method.GetILGenerator();
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Call, typeof(Program).GetMethod("Leaf"));
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Add);
        il.Emit(OpCodes.Ret);
        return method.CreateDelegate<Func<long, long>>();
    }

    static void Compiling() { while (Going) sink += Emit("Once")(1); }

    [MethodImpl(Hot)] static void Call(string name) { var made = Emit(name); for (int i = 0; i < 1000000; i++) sink += made(i); }
    [MethodImpl(Hot)] static void CallEven() { Call("Even"); sink++; }
    [MethodImpl(Hot)] static void CallOdd() { Call("Odd"); sink++; }
    static void Collect() { for (int i = 0; i < 3; i++) { GC.Collect(); GC.WaitForPendingFinalizers(); } }
    static void Reused() { while (Going) { CallEven(); Collect(); CallOdd(); Collect(); } }

    static void Plugin()
    {
        var context = new AssemblyLoadContext("plugin", isCollectible: true);
        var copy = context.LoadFromStream(new MemoryStream(File.ReadAllBytes(typeof(Program).Assembly.Location)));
        var leaf = copy.GetType("Shop.Program").GetMethod("Leaf").CreateDelegate<Func<long, long>>();
        while (Going) for (int i = 0; i < 20000; i++) sink += leaf(i);
        context.Unload();
    }

    [MethodImpl(Hot)] static int Length(string text) => text.Length;
    static void Faults() { while (Going) try { sink += Length(null); } catch (NullReferenceException) { sink++; } }

    static void Sleeping() => Thread.Sleep(300);

    public static void Main(string[] arguments)
    {
        Console.WriteLine("started");
        foreach (string hazard in arguments.Skip(1))
        {
            deadline = clock() + 1000 * long.Parse(arguments[0]);
            switch (hazard)
            {
                case "frameless": Frameless(); break;
                case "mixed": Mixed(); break;
                case "funclets": Funclets(); break;
                case "stubs": Stubs(); break;
                case "generics": Generics(); break;
                case "framework": Framework(); break;
                case "garbage": Garbage(); break;
                case "compiling": Compiling(); break;
                case "reused": Reused(); break;
                case "plugin": Plugin(); break;
                case "faults": Faults(); break;
                case "sleeping": Sleeping(); break;
                case "input": Console.ReadLine(); break;
            }
        }
    }
}
