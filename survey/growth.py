"""Each kind of large run, at a tenth of its size and at its full size."""

import json
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cost import Cost, measure
from harness import output
from main import METHODS

VIEWS = ["summary", "functions", "call-tree", "hot-path", "caller-callee", "modules", "lines", "instructions", "processes", "build", "marks"]
OWN_VIEWS = {"instrument": ["slowest"], "memory": ["allocations", "lifetimes"], "contention": ["resources"]}
EXPORTS = ["pprof", "firefox", "speedscope", "chrome", "folded", "callgrind", "svg"]
# The field in which `work` has one for each call.
COUNTED = {"instrument": "calls", "memory": "exclusive_allocations", "contention": "exclusive_contentions"}
# CPU time is noisy, and is read in ticks. Quadratic growth would be ten times the work's.
CPU_TOLERANCE, CPU_SLACK_S = 2.5, 0.3
HEADER = ["Run", "Method", "Vesper's CPU, s", "Its peak, MB", "Program's CPU, s", "File, KB", "All reading, CPU s", "Its peak, MB", "Result"]


@dataclass
class Run:
    size: int
    command: list[str]
    # What it prints.
    answer: str
    # What `--slowest` keeps.
    function: str


@dataclass
class Scale:
    name: str
    small: Run
    full: Run


def scales() -> list[Scale]:
    def counted(name: str, kind: str, count: int, function: str) -> Scale:
        return Scale(name, *(Run(size, ["./stress", kind, str(size)], str(size), function) for size in [count // 10, count]))

    def real(program: str, options: list[str], function: str) -> Run:
        return Run(Path(program).stat().st_size, [program, *options], "4499998500000", function)

    python = real("/usr/bin/python3", ["-c", "print(sum(range(3000000)))"], "Py_BytesMain")
    node = real("/usr/bin/node", ["-e", "let s = 0; for (let i = 0; i < 3e6; i++) s += i; console.log(`${s}`)"], "node::Start")
    return [
        counted("1,000 threads", "threads", 1000, "work"),
        counted("10,000 processes", "processes", 10_000, "work"),
        counted("Recursion 100,000 deep", "recursion", 100_000, "descend"),
        Scale(f"A binary of {node.size / 1e6:.0f} MB", python, node),
    ]


def readers(method: str) -> Iterator[list[str]]:
    for view in VIEWS + OWN_VIEWS.get(method, []):
        yield ["report", "run.vsp", "--view", view]
    yield ["report", "run.vsp", "--view", "call-tree", "--invert"]
    yield ["report", "run.vsp", "--view", "call-tree", "--format", "json", "-o", "/dev/null"]
    yield ["report", "run.vsp", "--format", "html", "-o", "/dev/null"]
    for name in EXPORTS:
        yield ["export", "run.vsp", "--format", name, "-o", "/dev/null"]
    yield ["diff", "run.vsp", "run.vsp"]
    yield ["classic", "VSPerfReport", "run.vsp", "/Summary:All", "/Output:classic"]


def rows(view: str, *options: str, file: str = "run.vsp") -> list[dict[str, Any]]:
    return json.loads(output(["./vesper", "report", file, "--view", view, "--format", "json", *options]))["rows"]


def figure(function: str, field: str, file: str = "run.vsp") -> int:
    return sum(row[field] for row in rows("functions", "--function", function, file=file))


def count_processes(file: str) -> int:
    """A process has a further row for each `exec`."""
    return sum(not row["replaced"] for row in rows("processes", file=file))


def wrong_answers(run: Run, method: str) -> Iterator[str]:
    def expect(what: str, found: int, known: int) -> Iterator[str]:
        if found != known:
            yield f"{found:,} {what}, not {known:,}"

    kind = run.command[1]
    if run.command[0] != "./stress":
        if method == "instrument":
            yield from expect("calls", figure(run.function, "calls"), 1)
        return
    if method in COUNTED:
        yield from expect(COUNTED[method], figure("work", COUNTED[method]), 1000 if kind == "recursion" else run.size)
    if kind == "threads":
        yield from expect("threads", len(rows("processes")[0]["threads"]), run.size + 1)
    if kind == "processes":
        yield from expect("processes", count_processes("run.vsp"), run.size + 1)
    if kind == "recursion":
        levels = {row["depth"] for row in rows("call-tree", "--root", "main") if row["function"] == "descend"}
        yield from expect("levels", len(levels), run.size)


@dataclass
class Costs:
    recording: Cost
    reading: dict[str, Cost]
    file_bytes: int
    faults: list[str]

    def commands(self) -> dict[str, Cost]:
        return {"record": self.recording, **self.reading}


def has_failed(cost: Cost) -> bool:
    """A program that never waits for a lock has no flame graph."""
    return cost.outcome.status != 0 and b"nothing to draw" not in cost.outcome.errors


def costs(run: Run, method: str) -> Costs:
    options = METHODS[method][0] + (["--slowest", run.function] if method == "instrument" else [])
    shutil.rmtree(".cache", ignore_errors=True)
    recording = measure(["./vesper", "record", "-o", "run.vsp", *options, "--", *run.command])
    if recording.outcome.status or recording.outcome.output.decode().strip() != run.answer:
        print(recording.outcome.errors.decode(errors="replace")[-2000:], file=sys.stderr)
        return Costs(recording, {}, 0, [f"record ends with {recording.outcome.status}"])
    reading = {" ".join(reader): measure(["./vesper", *reader]) for reader in readers(method)}
    failures = [f"`{name}` ends with {cost.outcome.status}" for name, cost in reading.items() if has_failed(cost)]
    return Costs(recording, reading, Path("run.vsp").stat().st_size, [*failures, *wrong_answers(run, method)])


def excesses(small: Costs, full: Costs, work: float) -> Iterator[str]:
    for name, after in full.commands().items():
        before = small.commands().get(name, after)
        if after.cpu_s > before.cpu_s * work * CPU_TOLERANCE + CPU_SLACK_S:
            yield f"`{name}` takes {before.cpu_s:.2f} s, then {after.cpu_s:.2f} s"
        # A command of a few milliseconds can end before its memory is read.
        if after.peak_bytes > max(before.peak_bytes, 10e6) * work:
            yield f"`{name}` takes {before.peak_bytes / 1e6:.0f} MB, then {after.peak_bytes / 1e6:.0f} MB"
    if full.recording.children_cpu_s > small.recording.children_cpu_s * work * CPU_TOLERANCE + CPU_SLACK_S:
        yield "the program's CPU time grows too fast"


def figures(of: Costs) -> list[str]:
    return [
        f"{of.recording.cpu_s:.2f}",
        f"{of.recording.peak_bytes / 1e6:.0f}",
        f"{of.recording.children_cpu_s:.2f}",
        f"{of.file_bytes / 1e3:,.0f}",
        f"{sum(cost.cpu_s for cost in of.reading.values()):.1f}",
        f"{max((cost.peak_bytes for cost in of.reading.values()), default=0) / 1e6:.0f}",
    ]


def losses() -> str:
    """Of the latest run."""
    quality = json.loads(output(["./vesper", "report", "run.vsp", "--format", "json"]))["quality"]
    taken, lost = (quality.get(field) or 0 for field in ["samples_taken", "samples_lost"])
    return f"; {lost / (taken + lost):.0%} of samples lost" if lost > taken / 100 else ""


def row(scale: Scale, method: str) -> list[str]:
    small, full = costs(scale.small, method), costs(scale.full, method)
    faults = [*small.faults, *full.faults, *excesses(small, full, scale.full.size / scale.small.size)]
    cells = [scale.name, method, *map(" → ".join, zip(figures(small), figures(full))), "; ".join(faults) or f"right{losses()}"]
    print(*cells, sep=" | ", file=sys.stderr)
    return cells
