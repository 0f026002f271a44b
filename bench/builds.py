"""Measures sampling a whole build beside `perf record`. docs/benchmark.md gives the method."""

import os
import resource
import shutil
import time
from pathlib import Path

from harness import Timing, peak_memory, rotated, run, spread, table, timed
from sampling import DENY_PERF_EVENTS, PERF, VESPER, report, slowdown

UNITS = 200
# Five processes for each unit: mkdir, cc, cc1, as and mv.
MAKEFILE = """\
compile: $(UNITS:%=out/%.o)
out/%.o:
\t@mkdir -p out
\t@cc -O2 -DN=$* -c unit.c -o $@.new
\t@mv $@.new $@
idle%:
\t@/bin/true $@
"""
UNIT = "int sum(const int *v, int n) { int s = N; while (n--) s += v[n] % (N + 3); return s; }\n"

COMPILE = ["make", "-rj2", "compile", f"UNITS={' '.join(map(str, range(UNITS)))}"]


def trivial(count: int) -> list[str]:
    return ["make", "-rj2", *(f"idle{number}" for number in range(count))]


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def slowdowns(rounds: int) -> None:
    launchers = {"plain": [], "Vesper": VESPER, "perf": PERF, "denied": DENY_PERF_EVENTS + VESPER}
    slowdown_rows, truth_rows = [], []
    for name, command in [("Compiling 200 files", COMPILE), ("`true`, 1,000 times", trivial(1000))]:
        timings: dict[str, list[Timing]] = {key: [] for key in launchers}
        agreement, commands = [], []
        for number in range(rounds):
            for key in rotated(list(launchers), number):
                shutil.rmtree("out", ignore_errors=True)
                timings[key].append(timed(launchers[key], command))
                os.sync()
                if key == "Vesper":
                    build = report("build")["build"]
                    agreement.append(100 * build["cpu_ns"] / build["waited_cpu_ns"])
                    commands.append(100 - 100 * build["without_arguments"] / build["processes"])
        slowdown_rows.append([name, *(slowdown(timings[key], timings["plain"]) for key in ("Vesper", "perf", "denied"))])
        truth_rows.append([name, spread(agreement, 1), spread(commands, 1)])
    table("Slowdown of 1,000 processes", ["Build", "Vesper", "perf", "Vesper, perf events denied"], slowdown_rows)
    table("What is learnt of them, in percent", ["Build", "CPU time, of what `time` reports", "Command lines"], truth_rows)


def growth() -> None:
    columns = []
    for count in (1000, 10_000):
        before = cpu_of_children()
        memory = peak_memory(VESPER + trivial(count))
        cpu_s = cpu_of_children() - before
        started = time.monotonic()
        run(["./vesper", "report", "run.vsp", "--view", "build", "--limit", "0"])
        report_s = time.monotonic() - started
        own_s = cpu_s - report("build")["build"]["waited_cpu_ns"] / 1e9
        columns.append([1e3 * own_s, memory / 1e6, os.path.getsize("run.vsp") / 1e3, 1e3 * report_s])
    names = ["Vesper's own CPU time, ms", "Its memory, MB", "The file, KB", "A report of every process, ms"]
    rows = [[name, f"{few:,.0f}", f"{many:,.0f}", f"{many / few:.1f}"] for name, few, many in zip(names, *columns)]
    table("Ten times as many processes", ["", "1,000", "10,000", "Ratio"], rows)


def measure(rounds: int) -> None:
    Path("Makefile").write_text(MAKEFILE)
    Path("unit.c").write_text(UNIT)
    slowdowns(rounds)
    growth()
