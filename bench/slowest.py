"""Measures what --slowest and --timeline add to instrumentation. docs/benchmark.md gives the method."""

from harness import output, rotated, spread, table
from programs import RECORD

FUNCTIONS = [1, 10, 100, 300]
OPTIONS = {"Plain": [], "`--slowest`": ["--slowest", "handle"], "`--timeline`": ["--timeline"]}


def measure(rounds: int) -> None:
    work, rows = output(["./request"]).strip(), []
    for functions in FUNCTIONS:
        times: dict[str, list[float]] = {name: [] for name in OPTIONS}
        for turn in range(rounds):
            for name in rotated(list(OPTIONS), turn):
                times[name].append(float(output([*RECORD, *OPTIONS[name], "--", "./request", str(functions), work])))
        plain, *others = times.values()
        ratios = [spread([ours / base for ours, base in zip(other, plain)], 3) for other in others]
        rows.append([str(functions), spread([ns / 1e3 for ns in plain], 1), *ratios])
    table("A request, in times its plain instrumented length", ["Paths beneath it", "Plain, in µs", *list(OPTIONS)[1:]], rows)
