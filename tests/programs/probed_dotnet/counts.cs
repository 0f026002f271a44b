// Calls methods in every way that could lose a count, counts them itself, and prints "NAME CALLS".
// It goes round often enough for each to reach the JIT's last tier.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Threading;
using System.Threading.Tasks;

record struct Pair(long Left, double Right);

static class P
{
    static readonly long[] calls = new long[12];
    static readonly string[] names =
    {
        "P.Fib(int)", "P.Inlined(int)", "P.Countdown(int)", "P.Even(int)", "P.Same<T>(T)", "P.Thrower(int)",
        "P.Fetch(int)", "P.Numbers(int)", "P.Mix(long, long, long, long, long, long, double, double, double, double, double, double, double, double)",
        "P.Handled()", "P.Rethrower(int)", "P.Divide(int)",
    };
    static long sum;

    static int Small(int n) => n + 1;

    static int Fib(int n) { Interlocked.Increment(ref calls[0]); return n < 2 ? n : Fib(n - 1) + Fib(n - 2); }
    static int Inlined(int n) { Interlocked.Increment(ref calls[1]); return n ^ 5; }
    static int Countdown(int n) { Interlocked.Increment(ref calls[2]); if (n == 0) return 0; return Countdown(n - 1); }
    static bool Even(int n) { Interlocked.Increment(ref calls[3]); if (n == 0) return true; return Odd(n - 1); }
    static bool Odd(int n) { if (n == 0) return false; return Even(n - 1); }
    static T Same<T>(T value) { Interlocked.Increment(ref calls[4]); return value; }

    static Pair Mix(long a, long b, long c, long d, long e, long f, double g, double h, double i, double j, double k, double l, double m, double n)
    {
        Interlocked.Increment(ref calls[8]);
        return new Pair(a + 2 * b + 3 * c + 5 * d + 7 * e + 11 * f, g + 2 * h + 3 * i + 5 * j + 7 * k + 11 * l + 13 * m + 17 * n);
    }

    static void Loops()
    {
        for (int i = 0; i < 20000; i++)
        {
            sum += Inlined(Small(i)) + Same(i) + Same("text").Length + (long)Same(new Pair(i, 0.5)).Right;
            Pair pair = Mix(i, 2, 3, 4, 5, 6, i, 2, 3, 4, 5, 6, 7, 8);
            sum += pair.Left + (long)pair.Right;
        }
        for (int i = 0; i < 100; i++) sum += Countdown(20) + (Even(20) ? 1 : 0) + Convert.ToString(i, 2).Length;
    }

    public static void Thrower(int depth)
    {
        Interlocked.Increment(ref calls[5]);
        if (depth == 0) throw new InvalidOperationException();
        try { Thrower(depth - 1); } finally { sum++; }
    }

    static void Rethrower(int depth)
    {
        Interlocked.Increment(ref calls[10]);
        try { if (depth == 0) Thrower(1); else Rethrower(depth - 1); }
        catch (InvalidOperationException) when (depth == 2) { Handled(); }
        catch (InvalidOperationException) { throw; }
    }

    static int Divide(int n) { Interlocked.Increment(ref calls[11]); return 7 / n; }
    static void Handled() => Interlocked.Increment(ref calls[9]);
    static bool BadFilter() { Thrower(0); return true; }

    static void Exceptions()
    {
        try { Thrower(3); } catch (InvalidOperationException) { Handled(); }
        Rethrower(3);
        try { typeof(P).GetMethod("Thrower").Invoke(null, new object[] { 2 }); } catch (TargetInvocationException) { Handled(); }
        try { Thrower(1); } catch (Exception) when (BadFilter()) { } catch (Exception) { Handled(); }
        try { try { Thrower(1); } finally { Thrower(1); } } catch (Exception) { Handled(); }
        try { new List<int> { 2, 1 }.Sort((a, b) => Divide(0)); } catch (InvalidOperationException) { Handled(); }
        Handled();
    }

    static async Task<int> Fetch(int n)
    {
        Interlocked.Increment(ref calls[6]);
        await Task.Yield();
        await Task.Yield();
        return n == 0 ? Fib(3) : await Fetch(n - 1);
    }

    static IEnumerable<int> Numbers(int n)
    {
        Interlocked.Increment(ref calls[7]);
        for (int i = 0; i < n; i++) yield return i;
    }

    static void Threads()
    {
        var threads = Enumerable.Range(0, 4).Select(_ => new Thread(() => Fib(18))).ToList();
        threads.ForEach(thread => thread.Start());
        GC.Collect();
        threads.ForEach(thread => thread.Join());
    }

    static int Main(string[] arguments)
    {
        for (int round = 0; round < 10; round++)
        {
            Loops();
            for (int i = 0; i < 8; i++) Exceptions();
            sum += Fetch(3).Result + Numbers(50).Sum() + Fib(15);
            Threads();
            Thread.Sleep(60);
        }
        for (int i = 0; i < names.Length; i++) Console.WriteLine($"{names[i]} {calls[i]}");
        Console.Error.WriteLine($"sum {sum}");
        return 3;
    }
}
