// Prints the nanoseconds of one allocation, ten calls deep: in the quickest batch, and over all with their collections.
using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;

class Order { }

static class Orders
{
    const int Batch = 20_000, Batches = 300;
    static object sink;

    [MethodImpl(MethodImplOptions.NoInlining)] static void Make() => sink = new Order();

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Descend(int depth)
    {
        if (depth > 0) return Descend(depth - 1) + 1;
        for (int i = 0; i < Batch; i++) Make();
        return 0;
    }

    static void Main()
    {
        double least = double.MaxValue, sum = 0;
        for (int batch = -Batches; batch < Batches; batch++)
        {
            long start = Stopwatch.GetTimestamp();
            Descend(7);
            double each = (Stopwatch.GetTimestamp() - start) * 1e9 / Stopwatch.Frequency / Batch;
            if (batch >= 0) (least, sum) = (Math.Min(least, each), sum + each);
        }
        Console.WriteLine(FormattableString.Invariant($"{least} {sum / Batches}"));
    }
}
