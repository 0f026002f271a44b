// Prints the nanoseconds that one call takes, at the median of many rounds. With an argument it only starts.
using System;
using System.Diagnostics;

static class Program
{
    const int CallsInRound = 2692537;

    static int Fib(int n) => n < 2 ? n : Fib(n - 1) + Fib(n - 2);

    static void Main(string[] arguments)
    {
        if (arguments.Length > 0) { Console.WriteLine(Fib(5)); return; }
        for (var warming = Stopwatch.StartNew(); warming.ElapsedMilliseconds < 500;) Fib(30);
        var rounds = new double[21];
        for (int i = 0; i < rounds.Length; i++)
        {
            var watch = Stopwatch.StartNew();
            Fib(30);
            rounds[i] = watch.Elapsed.TotalNanoseconds / CallsInRound;
        }
        Array.Sort(rounds);
        Console.WriteLine(rounds[rounds.Length / 2].ToString(System.Globalization.CultureInfo.InvariantCulture));
    }
}
