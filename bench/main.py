"""Runs the benchmark in a folder of its own."""

import argparse
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import builds
import contention
import dotnet_instrumenting
import dotnet_memory
import dotnet_sampling
import gate
import instrumenting
import memory
import sampling
import slowest
import speed
import switching
import truth
import viewer
import waiting
from harness import NOBODY

BENCH = Path(__file__).resolve().parent


def prepare(folder: Path, vesper: Path) -> None:
    shutil.copy(vesper, folder)
    for script in BENCH.glob("workloads/work.*"):
        shutil.copy(script, folder)
    deny = BENCH.parent / "tests/programs/recording/deny.c"
    for source in [*BENCH.glob("workloads/*.c"), *BENCH.glob("workloads/shares/*.c"), BENCH / "timed.c", deny]:
        subprocess.run(["gcc", "-O2", "-g", "-fomit-frame-pointer", "-pthread", source, "-o", folder / source.stem], check=True)
    # The runtime is loaded only from where no other user can write.
    if os.geteuid() == 0:
        os.chown(folder, NOBODY, NOBODY)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vesper", type=Path)
    parts = ["sampling", "instrumenting", "speed", "truth", "sessions", "viewer", "gate"]
    parts += ["waiting"]
    parts += ["builds"]
    parts += ["dotnet-sampling", "dotnet-instrumenting"]
    parts += ["slowest"]
    parts += ["memory", "dotnet-memory"]
    parts += ["contention"]
    parser.add_argument("--only", choices=parts, help="measure only this part; instrumenting includes speed")
    parser.add_argument("--rounds", type=int, default=15, help="interleaved rounds of each short run")
    parser.add_argument("--seconds", type=float, default=30, help="length of the long runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        prepare(Path(folder), arguments.vesper)
        os.chdir(folder)
        if arguments.only in (None, "sampling"):
            sampling.measure(arguments.rounds, arguments.seconds)
        if arguments.only in (None, "waiting"):
            waiting.measure(arguments.rounds)
        if arguments.only in (None, "builds"):
            builds.measure(arguments.rounds)
        if arguments.only in (None, "instrumenting", "speed"):
            speed.measure(arguments.rounds)
        if arguments.only in (None, "instrumenting"):
            instrumenting.measure(arguments.rounds)
        if arguments.only in (None, "dotnet-instrumenting"):
            dotnet_instrumenting.measure(arguments.rounds)
        if arguments.only in (None, "dotnet-sampling"):
            dotnet_sampling.measure(arguments.rounds)
        if arguments.only in (None, "memory"):
            memory.measure(arguments.rounds)
        if arguments.only in (None, "dotnet-memory"):
            dotnet_memory.measure(arguments.rounds)
        if arguments.only in (None, "slowest"):
            slowest.measure(arguments.rounds)
        if arguments.only in (None, "contention"):
            contention.measure(arguments.rounds)
        if arguments.only in (None, "truth"):
            truth.measure(arguments.rounds)
        if arguments.only in (None, "sessions"):
            switching.measure(arguments.rounds)
        if arguments.only in (None, "viewer"):
            viewer.measure(arguments.rounds)
        if arguments.only in (None, "gate"):
            gate.measure()


if __name__ == "__main__":
    main()
