"""Measures the control API, and a session that many processes join. docs/benchmark.md gives the method."""

import json
import subprocess
import time
from pathlib import Path

from harness import output, run, spread, start, table

SOURCE = Path(__file__).resolve().parent / "workloads/api/switch.c"
PROCESSES = 200
ROUNDS_OF_CALLS = 100_000


def switches(rounds: int) -> None:
    run(["./vesper", "sdk", "sdk"])
    library = ["-Isdk/include", "-Lsdk/lib", "-lvesper", f"-Wl,-rpath,{Path('sdk/lib').resolve()}"]
    subprocess.run(["gcc", "-O2", "-g", SOURCE, "-o", "switch", *library], check=True)
    cases = {
        "Sampling": ("sample", 0),
        "Instrumenting": ("instrument", 0),
        "Instrumenting, 100 µs apart": ("instrument", 100),
    }
    times: dict[str, list[list[float]]] = {name: [] for name in cases}
    for _ in range(rounds):
        for name, (method, pause) in cases.items():
            record = ["./vesper", "record", "--paused", "--method", method, "-o", "run.vsp", "--"]
            times[name].append([float(line) for line in output([*record, "./switch", str(pause)]).split()])
    rows = [[name, *(spread(list(column), 0) for column in zip(*runs))] for name, runs in times.items()]
    table("A switch with ten calls open, in ns", ["While", "Start", "Stop", "`getppid`"], rows)


def total_calls() -> int:
    return json.loads(output(["./vesper", "report", "crowd.vsp", "--format", "json"]))["totals"]["calls"]


def crowd_seconds(count: int) -> float:
    began = time.monotonic()
    processes = [start(["./joiner", str(ROUNDS_OF_CALLS)]) for _ in range(count)]
    if any(process.wait() for process in processes):
        raise SystemExit("a process of the crowd failed")
    return time.monotonic() - began


def in_session(count: int) -> tuple[int, float]:
    run(["./vesper", "session", "start", "--method", "instrument", "-o", "crowd.vsp"])
    try:
        took = crowd_seconds(count)
    finally:
        run(["./vesper", "session", "stop"])
    return total_calls(), took


def crowd(rounds: int) -> None:
    run(["cp", "calls", "joiner"])
    run(["./vesper", "instrument", "--include-small", "joiner"])
    made = PROCESSES * in_session(1)[0]
    runs = [(crowd_seconds(PROCESSES), *in_session(PROCESSES)) for _ in range(rounds)]
    alone, counted, joined = map(list, zip(*runs))
    table(
        f"{PROCESSES} processes at once",
        ["Calls made", "Fewest counted", "Most counted", "Seconds, with no session", "In one"],
        [[f"{made:,}", f"{min(counted):,}", f"{max(counted):,}", spread(alone), spread(joined)]],
    )


def measure(rounds: int) -> None:
    switches(rounds)
    crowd(rounds // 2)
