// Each comment that starts with "=" gives the name of the method that begins on its line.
using System;
using System.Collections.Generic;
using System.Threading.Tasks;

await Task.Yield(); // = Program.Main(string[])
int Twice(int value) => 2 * value + args.Length; // = Program.Main.Twice(int)
Func<int, int> square = value =>
    value * value; // = Program.Main.{lambda#2}(int)
return square(Twice(0));

namespace Shop
{
    public class Order : IComparable<Order>, IDisposable
    {
        static Order() => Console.WriteLine(); // = Shop.Order.static Order()
        public Order(int id) => Total = id; // = Shop.Order.Order(int)
        ~Order() => Total = 0; // = Shop.Order.~Order()
        public decimal Total
        {
            get; // = Shop.Order.Total.get()
            set; // = Shop.Order.Total.set(decimal)
        }
        public string this[int row, long column]
        {
            get => ""; // = Shop.Order.this[int, long].get()
            set => Total = 1; // = Shop.Order.this[int, long].set(string)
        }
        public event Action Paid
        {
            add => value(); // = Shop.Order.Paid.add(Action)
            remove { }
        }
        public int get_rich() => 1; // = Shop.Order.get_rich()
        public static Order operator +(Order a, Order b) => a; // = Shop.Order.operator +(Order, Order)
        public static implicit operator int(Order a) => 1; // = Shop.Order.implicit operator int(Order)
        int IComparable<Order>.CompareTo(Order other) => 0; // = Shop.Order.IComparable<Order>.CompareTo(Order)
        void IDisposable.Dispose() => Total = 2; // = Shop.Order.IDisposable.Dispose()
    }

    public static unsafe class Types
    {
        static int A(bool a, byte b, char c, double d, nint e, object f) => 1; // = Shop.Types.A(bool, byte, char, double, nint, object)
        static int B(ref int a, out uint b, in long c) => (int)(b = 1); // = Shop.Types.B(ref int, out uint, in long)
        static int C(int[] a, int[,] b, int[][,] c, byte** d) => 1; // = Shop.Types.C(int[], int[,], int[][,], byte**)
        static int D(int? a, (int, string) b, List<Order>.Enumerator c) => 1; // = Shop.Types.D(int?, (int, string), List<Order>.Enumerator)
        static int E((int, int, int, int, int, int, int, byte) a) => 1; // = Shop.Types.E((int, int, int, int, int, int, int, byte))
        static int F(delegate*<int, void> a) => 1; // = Shop.Types.F(delegate*<int, void>)
    }

    public class Cache<TKey> : IAsyncDisposable
    {
        public class Entry<TValue>
        {
            public int Map<T>(TKey key, Func<TValue, T> map) => 1; // = Shop.Cache<TKey>.Entry<TValue>.Map<T>(TKey, Func<TValue, T>)
        }

        async Task Load(int id) => await Task.Yield(); // = Shop.Cache<TKey>.Load(int)
        async Task Load<T>(T id) => await Task.Yield(); // = Shop.Cache<TKey>.Load<T>(T)
        async ValueTask IAsyncDisposable.DisposeAsync() => await Load(1); // = Shop.Cache<TKey>.IAsyncDisposable.DisposeAsync()
        IEnumerable<int> Keys() { yield return 1; } // = Shop.Cache<TKey>.Keys()
        async IAsyncEnumerable<int> Stream() { await Load(1); yield return 1; } // = Shop.Cache<TKey>.Stream()

        Func<Task> Later<T>(T id)
        {
            return async () =>
                await Load(id); // = Shop.Cache<TKey>.Later.{lambda#1}()
        }

        int Sum(int limit)
        {
            return Add(1);
            int Add(int step) => limit + step; // = Shop.Cache<TKey>.Sum.Add(int)
        }
    }

    file class Helper
    {
        public int Help() => 1; // = Shop.Helper.Help()
    }
}
