public static class Plugin
{
    static int Fib(int n) => n < 2 ? n : Fib(n - 1) + Fib(n - 2);

    public static int Run() => Fib(10);
}
