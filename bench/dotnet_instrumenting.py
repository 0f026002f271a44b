"""Measures what instrumentation costs a .NET program. docs/benchmark.md gives the method."""

from pathlib import Path

import dotnet
from harness import output, rotated, spread, table, timed
from programs import RECORD

PROFILERS = {
    "No profiler": [],
    "Default": [*RECORD, "--"],
    "`--timing counts`": [*RECORD, "--timing", "counts", "--"],
    "`--timing exact`": [*RECORD, "--timing", "exact", "--"],
}


def calls(command: list[str], rounds: int) -> None:
    times: dict[str, list[float]] = {name: [] for name in PROFILERS}
    clock = []
    for turn in range(rounds):
        clock.append(float(output(["./rdtsc"])))
        for name in rotated(list(PROFILERS), turn):
            times[name].append(float(output([*PROFILERS[name], *command])))
    rows = [[name, spread(ns), spread([ours / pair for ours, pair in zip(ns, clock)])] for name, ns in times.items()]
    table("One call of a recursive `Fib` in C#", ["", "Nanoseconds", "In pairs of `rdtsc`"], rows)


def start_up(command: list[str], rounds: int) -> None:
    times: dict[str, list[float]] = {"No profiler": [], "Default": []}
    for turn in range(rounds):
        for name in rotated(list(times), turn):
            times[name].append(1000 * timed(PROFILERS[name], command).target_s)
    added = [(ours - own) / own for own, ours in zip(*times.values())]
    row = [*(spread(ms, 0) for ms in times.values()), spread(added)]
    table("A small .NET program, from start to end", ["Alone, ms", "Instrumented, ms", "Added, as a part of its own"], [row])


def measure(rounds: int) -> None:
    dotnet.compile("fib", Path(__file__).resolve().parent / "workloads/fib.cs")
    command = [dotnet.host(), "fib.dll"]
    calls(command, rounds)
    start_up([*command, "start"], rounds)
