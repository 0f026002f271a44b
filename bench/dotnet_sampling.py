"""Measures sampling of .NET: how whole and how well named the stacks are, and what it costs."""

import json
import re
from collections.abc import Callable
from pathlib import Path

import dotnet
from harness import output, rotated, run, spread, table, timed

VESPER = ["./vesper", "record", "-o", "run.vsp", "--"]
UNNAMED = re.compile(r"\+0x[0-9a-f]+$|^\[(anonymous code|\.NET method|dynamic method|method \d+ of .*|generic method .*)\]$")
SAMPLED = Path(__file__).resolve().parent.parent / "tests/programs/recording/sampled.cs"
HAZARDS = ["frameless", "mixed", "funclets", "stubs", "generics", "framework", "garbage", "compiling", "plugin"]


def write_large_source() -> None:
    method = "public int M{0}(List<int> items) => items.Where(x => x % {0} == 1).Sum(x => x * {0});"
    classes = (f"class C{i} {{ {' '.join(method.format(j + 2) for j in range(20))} }}" for i in range(100))
    Path("large.cs").write_text("\n".join(["using System.Collections.Generic; using System.Linq;", *classes]))


def quality(name: str, command: list[str]) -> list[str]:
    run(VESPER + command)
    report = json.loads(output(["./vesper", "report", "run.vsp", "--view", "call-tree", "--format", "json"]))
    rows = [row for row in report["rows"] if row["depth"] > 0]
    samples, frames = report["totals"]["samples"], sum(row["inclusive_samples"] for row in rows)
    cut = sum(row["inclusive_samples"] for row in rows if row["function"] == "[truncated]")
    unnamed = sum(row["inclusive_samples"] for row in rows if UNNAMED.search(row["function"]))
    return [name, f"{samples:,}", f"{100 - 100 * cut / samples:.1f}%", f"{100 - 100 * unnamed / frames:.1f}%"]


def ratios(rounds: int, seconds: Callable[[list[str]], float]) -> list[float]:
    """Sampled over plain, in interleaved pairs."""
    pairs = ({bool(profiler): seconds(profiler) for profiler in rotated([[], VESPER], turn)} for turn in range(rounds))
    return [pair[True] / pair[False] for pair in pairs]


def measure(rounds: int) -> None:
    host = dotnet.host()
    dotnet.compile("sampled", SAMPLED)
    dotnet.compile("steady", Path(__file__).resolve().parent / "workloads/steady.cs")
    write_large_source()
    compiler = [*dotnet.compiler(), "-deterministic", "-t:library", "-out:large.dll", "large.cs"]
    run(compiler)
    plain = Path("large.dll").read_bytes()
    rows = [quality("The C# compiler, on 2,000 methods", compiler), quality("sampled.cs", [host, "sampled.dll", "300", *HAZARDS])]
    if Path("large.dll").read_bytes() != plain:
        raise SystemExit("the compiler's output changed under sampling")
    table("Stacks of .NET programs", ["Program", "Samples", "Reach their root (99%)", "Frames named (99%)"], rows)

    steady = ratios(rounds, lambda profiler: float(output([*profiler, host, "steady.dll"])))
    start = ratios(rounds, lambda profiler: timed(profiler, [host, "sampled.dll"]).target_s)
    rows = [["Work after start-up", "1.05", spread(steady)], ["A program that prints one line", "2", spread(start)]]
    table("Cost of sampling .NET", ["Time, sampled over plain", "Target", "Measured"], rows)
