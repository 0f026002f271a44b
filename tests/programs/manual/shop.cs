// The .NET program that the manual's examples speak of. With an argument it works until it is ended.
namespace Shop;

static class Orders
{
    static object kept;

    [System.Runtime.CompilerServices.MethodImpl(System.Runtime.CompilerServices.MethodImplOptions.NoInlining)]
    static long Check(long order)
    {
        kept = new long[4];
        for (int step = 0; step < 1000000; step++) order = order * order + step;
        return order;
    }

    static void Main(string[] arguments)
    {
        System.Console.WriteLine("ready");
        for (long order = 0; order < 30 || arguments.Length > 0; order++) Check(order);
    }
}
