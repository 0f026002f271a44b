// Calls every member of the control API and prints what each returns. It computes between the switches.
using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using Microsoft.VisualStudio.Profiler;
using static Microsoft.VisualStudio.Profiler.DataCollection;

[assembly: DisableRuntimeMarshalling]

static class Control
{
    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    static ulong Wanted(ulong value)
    {
        for (int step = 0; step < 100_000_000; step++) value = value * 31 + 7;
        return value;
    }

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    static ulong Unwanted(ulong value)
    {
        for (int step = 0; step < 50_000_000; step++) value = value * 33 + 5;
        return value;
    }

    static void Main()
    {
        Unwanted(1);
        Console.WriteLine(StartProfile(ProfileLevel.Global, CurrentId));
        long before = Stopwatch.GetTimestamp();
        Wanted(2);
        Console.WriteLine(MarkProfile(1));
        Console.WriteLine(CommentMarkProfile(2, "größe"));
        Console.WriteLine(CommentMarkAtProfile(before, 3, null));
        Console.WriteLine(NameProfile("importer", ProfileLevel.Thread, CurrentId));
        Console.WriteLine(SuspendProfile(ProfileLevel.Thread, CurrentId));
        Unwanted(3);
        Console.WriteLine(ResumeProfile(ProfileLevel.Thread, CurrentId));
        Console.WriteLine(StartProfile((ProfileLevel)9, CurrentId));
        Console.WriteLine(NameProfile(null, ProfileLevel.Process, CurrentId));
        Console.WriteLine(StopProfile(ProfileLevel.Global, CurrentId));
        Unwanted(4);
    }
}
