"""Runs the benchmark in a folder of its own."""

import argparse
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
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
    parts: dict[str, Callable[[int], None]] = {
        "sampling": lambda rounds: sampling.measure(rounds, arguments.seconds),
        "builds": builds.measure,
        "dotnet-sampling": dotnet_sampling.measure,
        "waiting": waiting.measure,
        "speed": speed.measure,
        "instrumenting": instrumenting.measure,
        "dotnet-instrumenting": dotnet_instrumenting.measure,
        "slowest": slowest.measure,
        "truth": truth.measure,
        "sessions": switching.measure,
        "memory": memory.measure,
        "dotnet-memory": dotnet_memory.measure,
        "contention": contention.measure,
        "viewer": viewer.measure,
        "gate": lambda _: gate.measure(),
    }
    parser.add_argument("--only", choices=parts, help="measure only this part; instrumenting includes speed")
    parser.add_argument("--rounds", type=int, default=15, help="interleaved rounds of each short run")
    parser.add_argument("--seconds", type=float, default=30, help="length of the long runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        prepare(Path(folder), arguments.vesper)
        os.chdir(folder)
        for name, measure in parts.items():
            if arguments.only in (None, name) or (arguments.only, name) == ("instrumenting", "speed"):
                measure(arguments.rounds)


if __name__ == "__main__":
    main()
