// Starts up, then for each line of input takes that many steps, and answers.
using System;

namespace Shop;

static class Service
{
    static long sum;

    static void Step()
    {
        for (int i = 0; i < 100; i++) sum += i;
    }

    static int Tiny(int number) => number + 1;

    static void WarmUp()
    {
        for (int i = 0; i < 1000; i = Tiny(i)) Step();
    }

    static void Handle(int steps)
    {
        while (steps-- > 0) Step();
    }

    static void CleanUp() => Step();

    static void Main()
    {
        WarmUp();
        for (Console.WriteLine("ready"); Console.ReadLine() is string line; Console.WriteLine("done"))
        {
            Handle(int.Parse(line));
        }
        CleanUp();
    }
}
