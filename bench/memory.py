"""Measures --method memory beside heaptrack, and holds its totals against heaptrack's and valgrind's."""

import re
import subprocess
import time
from pathlib import Path

from harness import Timing, output, rotated, run, spread, table
from programs import report

BENCH = Path(__file__).resolve().parent
PERIOD = 512 * 1024
SETTINGS = ["env", "PYTHONMALLOC=malloc", "PYTHONHASHSEED=0"]
RECORD = ["./vesper", "record", "--method", "memory", "-o", "run.vsp"]
HEAPTRACK = ["heaptrack", "-o", "track"]
VALGRIND = ["valgrind", "--log-fd=1", "--undef-value-errors=no"]
TOOLS = {"plain": [], "exact": [*RECORD, "--"], "sampled": [*RECORD, "--period", str(PERIOD), "--"], "heaptrack": HEAPTRACK}
PROGRAMS = [["sqlite3", ":memory:", ".read work.sql"], ["python3", "work.py"], ["./words", "2000000"]]


def heaptrack_summary() -> str:
    return output(["heaptrack_print", str(next(Path().glob("track.*")))])


def timed(tool: str, command: list[str]) -> Timing:
    stamp = [f"LD_PRELOAD={Path('stamp.so').resolve()}", f"STAMPED={Path(command[0]).name}"]
    run([*SETTINGS, *stamp, *TOOLS[tool], *command])
    if tool == "heaptrack":
        heaptrack_summary()
    done = time.monotonic()
    begin, end = map(float, Path("times").read_text().split())
    return Timing(end - begin, done - end)


def speed(rounds: int) -> None:
    rows = []
    for command in PROGRAMS:
        runs = [{tool: timed(tool, command) for tool in rotated(list(TOOLS), turn)} for turn in range(rounds)]
        added = {tool: [each[tool].target_s - each["plain"].target_s for each in runs] for tool in TOOLS}
        rows.append(
            [
                Path(command[0]).name,
                spread([each["exact"].target_s / each["plain"].target_s for each in runs]),
                spread([ours / theirs for ours, theirs in zip(added["exact"], added["heaptrack"])]),
                spread([each["exact"].after_exit_s / each["heaptrack"].after_exit_s for each in runs]),
                spread([100 * more / each["plain"].target_s for more, each in zip(added["sampled"], runs)], 1),
            ]
        )
    header = ["Program", "Exact, times the plain run", "Time added, of heaptrack's (target 0.33)"]
    header += ["Exit to summary, of heaptrack's (0.1)", "Slowdown in %, sampled (5)"]
    table("The cost of recording allocations", header, rows)


def find(pattern: str, text: str) -> list[str]:
    found = re.search(pattern, text)
    if not found:
        raise SystemExit(f"no match for {pattern} in:\n{text}")
    return list(found.groups())


def totals() -> None:
    rows = []
    for command in PROGRAMS:
        name = Path(command[0]).name
        run([*SETTINGS, *TOOLS["exact"], *command])
        ours = report("modules")["totals"]
        fields = ["allocations", "bytes", "peak_bytes", "live_bytes", "short_lived"]
        rows.append([name, "Vesper", *(f"{ours[field]:,}" for field in fields)])

        text = output([*SETTINGS, *VALGRIND, "--run-libc-freeres=no", "--run-cxx-freeres=no", *command])
        counts = find(r"usage: (\S+) allocs, \S+ frees, (\S+) bytes", text)
        rows.append([name, "valgrind", *counts, "", *find(r"in use at exit: (\S+)", text), ""])

        run([*SETTINGS, *HEAPTRACK, *command])
        labels = ["calls to allocation functions", "peak heap memory consumption", "total memory leaked", "temporary memory allocations"]
        text = heaptrack_summary()
        calls, peak, leaked, temporary = (find(rf"\n{label}: (\S+)", text)[0] for label in labels)
        rows.append([name, "heaptrack", f"{int(calls):,}", "", peak, leaked, f"{int(temporary):,}"])
    table("Totals", ["Program", "By", "Allocations", "Bytes", "At the peak", "Live at the end", "Short-lived"], rows)


def measure(rounds: int) -> None:
    subprocess.run(["gcc", "-O2", "-shared", "-fPIC", BENCH / "workloads/memory/stamp.c", "-o", "stamp.so"], check=True)
    subprocess.run(["rustc", "-O", "-g", "--edition=2021", BENCH.parent / "tests/programs/memory/words.rs"], check=True)
    speed(rounds)
    totals()
