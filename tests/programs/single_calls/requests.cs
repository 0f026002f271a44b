using System.Threading;

namespace Shop;

static class Requests
{
    static long sum;

    static void Lookup(int steps)
    {
        for (int step = 0; step < steps; step++) sum += step;
    }

    static void Flush()
    {
        for (int nap = 0; nap < 2; nap++) Thread.Sleep(200);
    }

    static void Handle(int request)
    {
        for (int lookup = 0; lookup < 3; lookup++) Lookup(1000);
        if (request == 150) Flush();
    }

    static void Main()
    {
        for (int request = 0; request < 200; request++) Handle(request);
    }
}
