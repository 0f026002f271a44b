"""Measures what recording an allocation costs a .NET program. docs/benchmark.md gives the method."""

import subprocess
from pathlib import Path

import dotnet
from harness import output, rotated, spread, table
from memory import PERIOD, RECORD

WORKLOADS = Path(__file__).resolve().parent / "workloads/memory"
PEER = "An empty callback"


def measure(rounds: int) -> None:
    dotnet.compile("orders", WORKLOADS / "orders.cs")
    subprocess.run(["gcc", "-O2", "-shared", "-fPIC", WORKLOADS / "empty_profiler.c", "-o", "empty.so"], check=True)
    variables = ["CORECLR_ENABLE_PROFILING=1", "CORECLR_PROFILER={00000000-0000-0000-0000-000000000001}"]
    profilers = {
        "No profiler": [],
        PEER: ["env", *variables, f"CORECLR_PROFILER_PATH={Path('empty.so').resolve()}"],
        "Exact": [*RECORD, "--"],
        "Sampled": [*RECORD, "--period", str(PERIOD), "--"],
    }
    times: dict[str, list[list[float]]] = {name: [] for name in profilers}
    for turn in range(rounds):
        for name in rotated(list(profilers), turn):
            times[name].append([float(ns) for ns in output([*profilers[name], dotnet.host(), "orders.dll"]).split()])

    def cells(name: str, column: int) -> list[str]:
        ratios = [own[column] / peer[column] for own, peer in zip(times[name], times[PEER])]
        return [spread([own[column] for own in times[name]], 1), spread(ratios)]

    header = ["", "Nanoseconds", "In empty callbacks", "With collections, ns", "In empty callbacks"]
    table("One allocation in C#, with its stack", header, [[name, *cells(name, 0), *cells(name, 1)] for name in times])
