// Prints the seconds that a fixed amount of ordinary work takes, once the JIT compiler has finished with it.
using System;
using System.Diagnostics;
using System.Linq;

static int Work() =>
    Enumerable.Range(0, 20000).Select(i => (i * 7919 % 5003).ToString()).GroupBy(word => word).OrderBy(group => group.Key, StringComparer.Ordinal).Count();

for (var warming = Stopwatch.StartNew(); warming.ElapsedMilliseconds < 1000;) Work();
var clock = Stopwatch.StartNew();
for (int i = 0; i < 300; i++) Work();
Console.WriteLine(FormattableString.Invariant($"{clock.Elapsed.TotalSeconds}"));
