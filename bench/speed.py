"""Measures what probes cost, beside uftrace and callgrind. docs/benchmark.md gives the method."""

import os
import shutil
import statistics
import time
from pathlib import Path

from harness import output, rotated, run, spread, table, timed
from programs import PROGRAMS, RECORD, Program, report

UFTRACE = ["uftrace", "record", "-P", ".", "-d", "trace"]
CALLGRIND = ["valgrind", "--tool=callgrind", "--callgrind-out-file=callgrind.out"]
TIMINGS = {"Default": [], "`--timing counts`": ["--timing", "counts"], "`--timing exact`": ["--timing", "exact"]}
EXACT = "`--timing exact`"
CALLS_IN_A_ROUND = 3


def seconds(command: list[str]) -> float:
    start = time.monotonic()
    run(command)
    return time.monotonic() - start


def forget_trace() -> None:
    for folder in ("trace", "trace.old"):
        shutil.rmtree(folder, ignore_errors=True)


def ns_per_call(profiler: list[str], rounds_of_calls: int) -> float:
    """A run that makes no calls gives the fixed cost."""
    empty, full = (seconds([*profiler, "./calls", str(rounds)]) for rounds in (0, rounds_of_calls))
    forget_trace()
    return (full - empty) * 1e9 / (CALLS_IN_A_ROUND * rounds_of_calls)


def calls(rounds: int) -> None:
    # The cheaper the call, the more of them it takes to stand out from the fixed cost.
    profilers = {
        name: ([*RECORD, "--include-small", *options, "--"], 4_000_000 if name == EXACT else 30_000_000)
        for name, options in TIMINGS.items()
    }
    profilers |= {"uftrace": (UFTRACE, 1_500_000), "callgrind": (CALLGRIND, 2_000_000)}
    for profiler, _ in profilers.values():
        run([*profiler, "./calls", "0"])
    costs: dict[str, list[float]] = {name: [] for name in [*profilers, "Two `rdtsc`"]}
    for number in range(rounds):
        plain = ns_per_call([], 30_000_000)
        costs["Two `rdtsc`"].append(float(output(["./rdtsc"])))
        for name in rotated(list(profilers), number):
            costs[name].append(ns_per_call(*profilers[name]) - plain)
    peers = ["Two `rdtsc`", "uftrace", "callgrind"]
    rows = [
        [name, spread(ns, 1), *(spread([a / b for a, b in zip(ns, costs[peer])], 3) if name in TIMINGS else "" for peer in peers)]
        for name, ns in costs.items()
    ]
    table("The cost of a call", ["With", "ns", "In pairs of `rdtsc`", "Of uftrace's", "Of callgrind's"], rows)


def on_disk(program: Program) -> list[str]:
    """Instruments a copy of the file that does the work, and returns a launcher that finds it first."""
    folder = Path("probed").resolve()
    run(["mkdir", "-p", str(folder)])
    original = shutil.which(program.name, path="/usr/bin:/bin")
    if program.library:
        loaded = [line.split() for line in output(["ldd", str(original)]).splitlines()]
        original = next(words[2] for words in loaded if words[0] == program.library)
    copy = str(folder / (program.library or program.name))
    run(["cp", str(original), copy])
    run(["./vesper", "instrument", copy])
    return ["env", f"LD_LIBRARY_PATH={folder}" if program.library else f"PATH={folder}"]


def in_paused_session(launcher: list[str], command: list[str]) -> float:
    run(["./vesper", "session", "start", "--method", "instrument", "--paused", "-o", "paused.vsp"])
    try:
        return timed(launcher, command).target_s
    finally:
        run(["./vesper", "session", "stop"])


def own_estimate(quality: dict[str, object]) -> list[float]:
    return [value for field, value in quality.items() if "slowdown" in field and isinstance(value, float | int)]


def real_programs(rounds: int) -> None:
    recorded_rows, off_rows = [], []
    for program in PROGRAMS:
        recorders = {name: program.recorder("--program", program.name, *options) for name, options in TIMINGS.items()}
        probed = on_disk(program)
        launchers = {"Plain": [], **recorders, "No session": probed, "Paused": probed}
        slowdowns: dict[str, list[float]] = {name: [] for name in launchers}
        estimates: dict[str, list[float]] = {name: [] for name in recorders}
        # Fills the cache of rewritten files.
        for recorder in recorders.values():
            run([*recorder, "./timed", program.name, "-v" if program.name == "lua5.4" else "--version"])
        for number in range(rounds):
            times = {}
            for name in rotated(list(launchers), number):
                if name == "Paused":
                    times[name] = in_paused_session(probed, program.command)
                # Exact timing takes as long as all the others together.
                elif name != EXACT or number % 3 == 0:
                    times[name] = timed(launchers[name], program.command).target_s
                if name in recorders and name in times:
                    functions = report("functions")
                    estimates[name] += own_estimate(functions["quality"])
                    if name == "Default":
                        made, size = functions["totals"]["calls"], os.path.getsize("run.vsp")
            for name, took in times.items():
                slowdowns[name].append(took / times["Plain"])
        cells = [
            spread(slowdowns[name]) + (f"; says {statistics.median(estimates[name]):.2f}" if estimates[name] else "")
            for name in recorders
        ]
        recorded_rows.append([program.name, f"{made / 1e6:.0f} million", *cells, f"{size / 1e3:,.0f} KB"])
        off_rows.append([program.name, spread(slowdowns["No session"]), spread(slowdowns["Paused"])])
    table("Real programs, in times their plain run", ["Program", "Calls", *TIMINGS, "Profile"], recorded_rows)
    table("Instrumented on disk, in times the plain run", ["Program", "With no session", "In a paused session"], off_rows)


def measure(rounds: int) -> None:
    calls(max(rounds // 2, 1))
    real_programs(max(rounds // 3, 1))
