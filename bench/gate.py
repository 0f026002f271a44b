"""Shows that `vesper check` raises no false alarm on a loaded machine, and what it catches. See docs/budgets.md."""

import os
import subprocess
from collections import Counter
from pathlib import Path

from harness import run, start, table

SOURCE = Path(__file__).resolve().parent.parent / "tests/programs/comparing/shop.c"
RERUNS = 20
TIME_RERUNS = 4
RISES_IN_TIME = [0, 10, 15, 25, 50]
BUDGET = '[[budget]]\nfunction = "lookup"\nmetric = "{}"\nmax_increase = "5%"\n'
COUNTING = ["--method", "instrument", "--timing", "counts"]
TIMING = ["--method", "instrument", "--repeat", "5"]
HEADER = ["Change", "Passed", "Broken", "Not judged"]


def build(name: str, *flags: str) -> str:
    subprocess.run(["gcc", "-O2", "-g", SOURCE, "-o", name, *flags], check=True)
    return f"./{name}"


def record(options: list[str], file: str, program: str) -> None:
    run(["./vesper", "record", *options, "-o", file, "--", program])


def status(options: list[str], program: str) -> int:
    record(options, "new.vsp", program)
    return start(["./vesper", "check", "new.vsp", "--baseline", "base.vsp"]).wait()


def row(name: str, statuses: Counter[int]) -> list[str]:
    return [name, *(str(statuses[code]) for code in (0, 1, 2))]


def calls() -> None:
    Path("vesper.toml").write_text(BUDGET.format("calls"))
    programs = {"None": build("same"), "10% more calls": build("more", "-DMORE=10")}
    record(COUNTING, "base.vsp", programs["None"])
    rows = [row(name, Counter(status(COUNTING, program) for _ in range(RERUNS))) for name, program in programs.items()]
    table("A budget of 5% on calls", HEADER, rows)


def times() -> None:
    Path("vesper.toml").write_text(BUDGET.format("application_inclusive_ns"))
    programs = {rise: build(f"slower{rise}", "-DSTEPS=20000", f"-DSLOWER={rise}") for rise in RISES_IN_TIME}
    statuses: dict[int, Counter[int]] = {rise: Counter() for rise in programs}
    for _ in range(TIME_RERUNS):
        record(TIMING, "base.vsp", programs[0])
        for rise, program in programs.items():
            statuses[rise][status(TIMING, program)] += 1
    rows = [row(f"{rise}% more time" if rise else "None", counts) for rise, counts in statuses.items()]
    table("A budget of 5% on application time, with --repeat 5", HEADER, rows)
    missed = max((rise for rise, counts in statuses.items() if counts[1] < TIME_RERUNS), default=0)
    caught = next((f"{rise}%" for rise in RISES_IN_TIME if rise > missed), "none of these")
    print(f"Smallest rise in time that was always caught: {caught}\n")


def measure() -> None:
    load = [start(["sh", "-c", "while :; do :; done"]) for _ in os.sched_getaffinity(0)]
    try:
        calls()
        times()
        print(f"Load average: {os.getloadavg()[0]:.1f} on {len(load)} cores\n")
    finally:
        for process in load:
            process.kill()
            process.wait()
        Path("vesper.toml").unlink(missing_ok=True)
