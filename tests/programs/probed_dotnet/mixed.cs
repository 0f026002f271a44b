// Called by host.c. It switches recording on, and calls native code that calls back.
using System;
using System.Runtime.InteropServices;
using Microsoft.VisualStudio.Profiler;

public static unsafe class Mixed
{
    [DllImport("walk")]
    static extern int native_walk(int count, delegate* unmanaged<int, int> visit);

    // Finds the copy beside the assembly, where there is one.
    [DllImport("vesper")]
    static extern int vesper_stop(uint level, uint id);

    static int Fib(int n) => n < 2 ? n : Fib(n - 1) + Fib(n - 2);

    [UnmanagedCallersOnly]
    static int Visit(int n) => Fib(n);

    static int Region()
    {
        native_walk(3, &Visit);
        Console.WriteLine(DataCollection.StartProfile(ProfileLevel.Global, DataCollection.CurrentId));
        int sum = native_walk(10, &Visit);
        DataCollection.CommentMarkProfile(7, "walked");
        Console.WriteLine(vesper_stop((uint)ProfileLevel.Global, DataCollection.CurrentId));
        return sum + native_walk(5, &Visit);
    }

    [UnmanagedCallersOnly]
    public static int Entry() => Region();
}
