"""Measures what `--event wall` costs, and how well it divides waits. docs/benchmark.md gives the method."""

import json

from harness import output, rotated, spread, table, timed

RECORD = ["./vesper", "record", "--event", "wall", "-o", "run.vsp", "--"]
KINDS = ["sleep", "pipe", "socket"]


def largest_error(scale_us: int) -> float:
    pid, *shares = output([*RECORD, "./waits", str(scale_us)]).split()
    summary = json.loads(output(["./vesper", "report", "run.vsp", "--format", "json", "--process", pid]))
    samples = {share["wait"]: share["samples"] for share in summary["waits"]}
    waited = sum(samples.get(kind, 0) for kind in KINDS)
    return max(100 * abs(samples.get(kind, 0) / waited - float(share)) for kind, share in zip(KINDS, shares))


def slowdown(turn: int) -> float:
    seconds = {bool(profiler): timed(profiler, ["./waits", "0"]).target_s for profiler in rotated([[], RECORD], turn)}
    return seconds[True] / seconds[False]


def measure(rounds: int) -> None:
    rows = [[f"{scale / 1000:g} ms", spread([largest_error(scale) for _ in range(rounds)], 1)] for scale in (5000, 200)]
    table("Largest error in the share of a kind of wait", ["Shortest wait", "Points"], rows)
    ratios = [slowdown(turn) for turn in range(rounds)]
    table("20,000 exchanges between two processes", ["Time with `--event wall`, over plain"], [[spread(ratios)]])
