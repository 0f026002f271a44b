"""Measures sampling beside `perf record --call-graph dwarf`. docs/benchmark.md gives the method."""

import json
import math
import os
import re
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from harness import Timing, median_interval, output, peak_memory, run, table, timed

VESPER = ["./vesper", "record", "--frequency", "1000", "-o", "run.vsp", "--"]
# Recent kernels refuse an ordinary user without --user-callchains.
PERF_RECORD = ["perf", "record", "-q", "-o", "perf.data", "-e", "cpu-clock:u", "-F", "1000", "--user-callchains"]
PERF = [*PERF_RECORD, "--call-graph", "dwarf", "--"]
PERF_LARGEST_COPY = [*PERF_RECORD, "--call-graph", "dwarf,65528", "--"]
PERF_REPORT = ["perf", "report", "-i", "perf.data", "--stdio"]
DENY_PERF_EVENTS = ["./deny", "298", "1"]


@dataclass
class Workload:
    name: str
    once: list[str]
    # The same work this many times over, in one process.
    repeated: Callable[[int], list[str]] | None


WORKLOADS = [
    Workload(
        "sqlite3",
        ["sqlite3", ":memory:", ".read work.sql"],
        lambda times: ["sqlite3", ":memory:", *[".read work.sql", "drop table t"] * times],
    ),
    Workload(
        "lua5.4",
        ["lua5.4", "work.lua"],
        lambda times: ["lua5.4", "-e", f"for _ = 1, {times} do dofile('work.lua') end"],
    ),
    Workload(
        "python3",
        ["python3", "work.py"],
        lambda times: ["python3", "-c", f"import runpy\nfor _ in range({times}): runpy.run_path('work.py')"],
    ),
    Workload("deep.c, 1,000 frames", ["./deep", "1000"], None),
]


def report(view: str) -> dict[str, Any]:
    return json.loads(output(["./vesper", "report", "run.vsp", "--view", view, "--format", "json"]))


def perf_stacks(perf: list[str], command: list[str]) -> tuple[float, float]:
    """The share that is whole, and the bytes for each.

    With no wrapper, and the better of two runs: perf now and then fails to unwind a whole run.
    """
    results = []
    for _ in range(2):
        run(perf + command)
        stacks = output(["perf", "script", "-i", "perf.data", "-F", "ip,sym", "--no-inline"]).strip().split("\n\n")
        whole = sum(bool(re.search(r"__libc_start|_dl_start", stack)) for stack in stacks)
        results.append((whole / len(stacks), os.path.getsize("perf.data") / len(stacks)))
    return max(results)


def slowdown(timings: list[Timing], plain: list[Timing]) -> str:
    middle, low, high = median_interval([100 * (a.target_s / b.target_s - 1) for a, b in zip(timings, plain)])
    return f"{middle:+.1f}% ({low:+.1f} to {high:+.1f}){', unresolved' if low <= 0 <= high else ''}"


def short_runs(rounds: int) -> dict[str, float]:
    """Prints three tables, and returns perf's bytes for a sample of each workload."""
    whole_rows, slowdown_rows, wait_rows, perf_bytes = [], [], [], {}
    for workload in WORKLOADS:
        plain, vesper, perf = [], [], []
        samples = cut = 0
        turns = [(plain, [], None), (vesper, VESPER, None), (perf, PERF, PERF_REPORT)]
        for number in range(rounds):
            for timings, profiler, then in turns[number % 3 :] + turns[: number % 3]:
                timings.append(timed(profiler, workload.once, then))
                # So that writing out perf's file does not slow the next run.
                os.sync()
            functions = report("functions")
            samples += functions["totals"]["samples"]
            cut += functions["quality"]["truncated_samples"]
        perf_whole, perf_bytes[workload.name] = perf_stacks(PERF, workload.once)
        largest_whole, _ = perf_stacks(PERF_LARGEST_COPY, workload.once)
        whole_rows.append([workload.name, *(f"{share:.2%}" for share in (1 - cut / samples, perf_whole, largest_whole))])
        slowdown_rows.append([workload.name, slowdown(vesper, plain), slowdown(perf, plain)])
        waits = [f"{statistics.median(t.after_exit_s for t in timings):.3f} s" for timings in (vesper, perf)]
        ratios = median_interval([a.after_exit_s / b.after_exit_s for a, b in zip(vesper, perf)])
        wait_rows.append([workload.name, *waits, "{:.3f} ({:.3f} to {:.3f})".format(*ratios)])
    table("Whole stacks", ["Program", "Vesper", "perf", "perf, copying 64 KB"], whole_rows)
    table("Slowdown", ["Program", "Vesper", "perf"], slowdown_rows)
    table("From the target's exit to the summary", ["Program", "Vesper", "perf", "Ratio"], wait_rows)
    return perf_bytes


def interruptions(rounds: int) -> None:
    rows = []
    shapes = [("10 frames", ["10", "1"]), ("1,000 frames", ["1000", "1"]), ("1,000 that come and go", ["1000", "2000"])]
    for name, shape in shapes:
        launchers = [[], VESPER, DENY_PERF_EVENTS + VESPER, PERF]
        turns = [[float(output([*launcher, "./stolen", *shape])) for launcher in launchers] for _ in range(rounds)]
        added = [median_interval([turn[column] - turn[0] for turn in turns]) for column in (1, 2, 3)]
        rows.append([name, *("{:.1f}% ({:.1f} to {:.1f})".format(*interval) for interval in added)])
    table("Time taken from a thread", ["Stack", "Vesper", "Vesper, perf events denied", "perf"], rows)


def long_runs(seconds: float, perf_bytes: dict[str, float]) -> None:
    size_rows, memory_rows = [], []
    for workload in WORKLOADS:
        if workload.repeated is None:
            continue
        times = math.ceil(seconds / 10 / (timed([], workload.repeated(3)).target_s / 3))
        short, long = (peak_memory(VESPER + workload.repeated(count)) for count in (times, 10 * times))
        functions = report("functions")
        length = f"{functions['run']['duration_ns'] / 1e9:.0f} s"
        sample_bytes = os.path.getsize("run.vsp") / functions["totals"]["samples"]
        size_rows.append([workload.name, length, f"{sample_bytes:.1f} B", f"{perf_bytes[workload.name]:,.0f} B"])
        memory_rows.append([workload.name, f"{short / 1e6:.1f} MB", f"{long / 1e6:.1f} MB", f"{long / short:.2f}"])
    table("File size for each sample", ["Program", "Run", "Vesper", "perf"], size_rows)
    table("Vesper's own memory", ["Program", "A tenth of that run", "That run", "Ratio"], memory_rows)


def accuracy(rounds: int) -> None:
    rows = []
    for name, launcher in [("perf events", []), ("perf events denied", DENY_PERF_EVENTS)]:
        errors = []
        for _ in range(rounds):
            true_share = float(output([*launcher, *VESPER, "./split", "20000000"]).split()[-1].rstrip("%"))
            functions = report("functions")
            chatty = next(row for row in functions["rows"] if row["function"] == "chatty")
            errors.append(abs(100 * chatty["inclusive_samples"] / functions["totals"]["samples"] - true_share))
        rows.append([name, f"{statistics.median(errors):.2f}", f"{max(errors):.2f}"])
    table("Error in a known share, in points", ["With", "Median", "Worst"], rows)


def measure(rounds: int, seconds: float) -> None:
    long_runs(seconds, short_runs(rounds))
    interruptions(rounds // 2)
    accuracy(rounds // 2)
