"""Measures instrumentation's files, coverage and rewriting. docs/benchmark.md gives the method."""

import os
import shutil
import statistics
import subprocess
from pathlib import Path

from harness import run, spread, table
from programs import RECORD, SQLITE_LIBRARY, report
from speed import UFTRACE, forget_trace, seconds


def files(rounds: int) -> None:
    for profiler in ([*RECORD, "--include-small", "--"], UFTRACE):
        run([*profiler, "./calls", "5000000"])
    readers = [["./vesper", "report", "run.vsp", "--view", "functions"], ["uftrace", "report", "-d", "trace"]]
    reports = [[seconds(reader) for reader in readers] for _ in range(rounds)]
    trace_bytes = sum(file.stat().st_size for file in Path("trace").iterdir())
    times = [f"{statistics.median(side):.3f} s" for side in zip(*reports)]
    table(
        "15 million calls",
        ["", "Vesper", "uftrace", "Ratio"],
        [
            ["Size", f"{os.path.getsize('run.vsp') / 1e3:.1f} KB", f"{trace_bytes / 1e6:.0f} MB", ""],
            ["Report", *times, spread([ours / theirs for ours, theirs in reports], 4)],
        ],
    )
    forget_trace()


def coverage() -> None:
    programs = {"lua5.4": "-v", "sqlite3": "-version", "python3": "-V", "git": "--version", "./cargo": "-V"}
    rows = []
    for program, flag in programs.items():
        run([*RECORD, *(["--module", SQLITE_LIBRARY] if program == "sqlite3" else []), "--", program, flag])
        quality = report("functions")["quality"]
        probed, unprobed = quality["functions_probed"], len(quality["unprobed"])
        rows.append([Path(program).name, f"{probed:,}", str(unprobed), f"{probed / (probed + unprobed):.2%}"])
    table("Functions probed", ["Program", "Probed", "Unprobed", "Of those selected"], rows)


def rewriting(rounds: int) -> None:
    cold, warm = [], []
    for _ in range(rounds):
        shutil.rmtree(".cache/vesper")
        for times in (cold, warm):
            times.append(seconds([*RECORD, "--", "./cargo", "-V"]))
    table("Recording `cargo -V`, in seconds", ["With an empty cache", "From the cache"], [[spread(cold), spread(warm)]])


def measure(rounds: int) -> None:
    # The toolchain may lie where an ordinary user cannot reach it.
    sysroot = subprocess.run(["rustc", "--print", "sysroot"], check=True, capture_output=True, text=True).stdout
    shutil.copy(Path(sysroot.strip()) / "bin/cargo", "cargo")
    files(max(rounds // 5, 1))
    coverage()
    rewriting(max(rounds // 5, 1))
