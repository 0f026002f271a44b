"""Running commands as an ordinary user, and summing up noisy measurements."""

import math
import os
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

NOBODY = 65534
AS_USER = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}


@dataclass
class Timing:
    target_s: float
    after_exit_s: float


def start(command: list[str], stdout: int = subprocess.DEVNULL) -> subprocess.Popen[bytes]:
    environment = {"PATH": "/usr/bin:/bin", "HOME": os.getcwd(), "VESPER_SESSION": f"bench-{os.getpid()}"}
    return subprocess.Popen(command, stdout=stdout, stderr=subprocess.DEVNULL, env=environment, **AS_USER)


def run(command: list[str], stdout: int = subprocess.DEVNULL) -> str:
    process = start(command, stdout)
    text, _ = process.communicate()
    if process.returncode:
        raise SystemExit(f"failed with status {process.returncode}: {' '.join(command)}")
    return (text or b"").decode(errors="replace")


def output(command: list[str]) -> str:
    return run(command, subprocess.PIPE)


def timed(profiler: list[str], command: list[str], report: list[str] | None = None) -> Timing:
    run([*profiler, "./timed", *command])
    if report:
        run(report)
    done = time.monotonic()
    begin, end = map(float, Path("times").read_text().split())
    return Timing(end - begin, done - end)


def peak_memory(command: list[str]) -> int:
    """In bytes, of that process alone. A wait would report the larger of its own and its child's."""
    process, peak = start(command), 0
    while process.poll() is None:
        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                peak = int(line.split()[1]) * 1024
        time.sleep(0.002)
    if process.returncode:
        raise SystemExit(f"failed with status {process.returncode}: {' '.join(command)}")
    return peak


def median_interval(values: list[float]) -> tuple[float, float, float]:
    """The median, and a 95% interval for it that assumes no distribution."""
    ordered, count = sorted(values), len(values)
    outside = 0
    while sum(math.comb(count, k) for k in range(outside + 2)) / 2**count <= 0.025:
        outside += 1
    return statistics.median(ordered), ordered[outside], ordered[count - 1 - outside]


def spread(values: list[float], digits: int = 2) -> str:
    return "{:.{d}f} ({:.{d}f} to {:.{d}f})".format(*median_interval(values), d=digits)


def table(title: str, header: list[str], rows: list[list[str]]) -> None:
    print(f"### {title}\n")
    for cells in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(cells)} |")
    print(flush=True)


def rotated(items: list[T], turns: int) -> list[T]:
    """So that nothing always runs first, or always after the same other."""
    return items[turns % len(items) :] + items[: turns % len(items)]
