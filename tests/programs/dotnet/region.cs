// Takes 300 steps between StartProfile and StopProfile, and others outside them.
using Microsoft.VisualStudio.Profiler;

static class Job
{
    static long sum;

    static void Step()
    {
        for (int i = 0; i < 100; i++) sum += i;
    }

    static void Steps(int count)
    {
        while (count-- > 0) Step();
    }

    static int Region()
    {
        Steps(10);
        var started = DataCollection.StartProfile(ProfileLevel.Global, DataCollection.CurrentId);
        Steps(300);
        var stopped = DataCollection.StopProfile(ProfileLevel.Global, DataCollection.CurrentId);
        Steps(20);
        return (int)started | (int)stopped;
    }

    static int Outer() => Region();

    static int Main()
    {
        Steps(1000);
        int failed = Outer();
        Steps(2000);
        return failed;
    }
}
