// Does what its arguments say or, with none, what each line of its input says.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.Loader;
using System.Threading;
using System.Threading.Tasks;

namespace Shop;

public static class Orders
{
    static long sum;

    static int Tax(int n) => n / 5;
    static int Price(int n) => Math.Abs(n) + Tax(n);

    public static void Check(int count) { for (int i = 0; i < count; i++) sum += Price(i); }

    static void Spin(int rounds) { for (int i = 0; i < rounds; i++) sum = sum * 31 + (sum >> 7) + i; }
    static void Light() { for (int i = 0; i < 100; i++) sum = sum * 31 + (sum >> 7) + i; }
    static void Heavy() { for (int i = 0; i < 300; i++) sum = sum * 31 + (sum >> 7) + i; }
    static void Shares() { for (var watch = Stopwatch.StartNew(); watch.ElapsedMilliseconds < 1000;) for (int i = 0; i < 1000; i++) { Light(); Heavy(); } }

    static void Nap() => Thread.Sleep(100);
    static async Task Later() { await Task.Delay(1); Thread.Sleep(50); }

    static void Litter()
    {
        var kept = new List<object>();
        for (int i = 0; i < 100000; i++) kept.Add(new int[10]);
        GC.Collect();
        sum += kept.Count;
    }

    // Collections stop a thread that runs nothing of this program's.
    static void Bystander()
    {
        var numbers = new List<int>();
        for (int i = 0; i < 500000; i++) numbers.Add(i * 1234567891);
        var sorter = new Thread(numbers.Sort) { Name = "Sorter" };
        sorter.Start();
        while (!sorter.Join(2)) GC.Collect();
    }

    static void Everyday()
    {
        for (int i = 0; i < 7; i++)
        {
            using TextReader reader = new StringReader("b\na");
            var lines = new List<string> { reader.ReadLine(), reader.ReadLine() };
            lines.Sort();
            var seen = new HashSet<string>();
            seen.Contains(lines[0]);
            Has(seen, lines[1]);
            sum += File.ReadAllText("shop.runtimeconfig.json").Length;
        }
    }

    static bool Has(ICollection<string> all, string one) => all.Contains(one);

    static void Plugins()
    {
        for (int i = 0; i < 5; i++)
        {
            var context = new AssemblyLoadContext(null, isCollectible: true);
            context.LoadFromAssemblyPath(Path.GetFullPath("plugin.dll")).GetType("Plugin").GetMethod("Run").Invoke(null, null);
            context.Unload();
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
    }

    // C# has no way to ask for a tail call, so this builds an assembly that does, and loads it from memory.
    static void Tails()
    {
        Type kind = typeof(AssemblyBuilder).Assembly.GetType("System.Reflection.Emit.PersistedAssemblyBuilder")
            ?? Type.GetType("System.Reflection.Emit.PersistedAssemblyBuilder, System.Reflection.Emit");
        var builder = (AssemblyBuilder)Activator.CreateInstance(kind, new AssemblyName("made"), typeof(object).Assembly, null);
        TypeBuilder type = builder.DefineDynamicModule("made").DefineType("Made", TypeAttributes.Public);
        MethodBuilder down = type.DefineMethod("Down", MethodAttributes.Public | MethodAttributes.Static, typeof(int), new[] { typeof(int) });
        ILGenerator il = down.GetILGenerator();
        Label more = il.DefineLabel();
        il.Emit(OpCodes.Ldarg_0); il.Emit(OpCodes.Brtrue, more); il.Emit(OpCodes.Ldc_I4_7); il.Emit(OpCodes.Ret);
        il.MarkLabel(more);
        il.Emit(OpCodes.Ldarg_0); il.Emit(OpCodes.Ldc_I4_1); il.Emit(OpCodes.Sub);
        il.Emit(OpCodes.Tailcall); il.Emit(OpCodes.Call, down); il.Emit(OpCodes.Ret);
        type.CreateType();
        var bytes = new MemoryStream();
        kind.GetMethod("Save", new[] { typeof(Stream) }).Invoke(builder, new object[] { bytes });
        Console.WriteLine(Assembly.Load(bytes.ToArray()).GetType("Made").GetMethod("Down").Invoke(null, new object[] { 1000000 }));
    }

    static void Do(string job)
    {
        switch (job)
        {
            case "check": Check(1000); break;
            case "everyday": Everyday(); break;
            case "bystander": Bystander(); break;
            case "spin": Spin(1000000); break;
            case "shares": Shares(); break;
            case "nap": Nap(); break;
            case "later": Later().Wait(); break;
            case "litter": Litter(); break;
            case "plugins": Plugins(); break;
            case "tails": Tails(); break;
            case "exit": Environment.Exit(4); break;
            case "throw": throw new InvalidOperationException();
            case "kill": Process.GetCurrentProcess().Kill(); break;
        }
        Console.WriteLine("done");
    }

    static void Serve()
    {
        Console.WriteLine("ready");
        while (Console.ReadLine() is string job) Do(job);
    }

    static void Main(string[] jobs)
    {
        foreach (string job in jobs) Do(job);
        if (jobs.Length == 0) Serve();
    }
}
