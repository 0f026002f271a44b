"""Measures how true instrumentation's shares are. docs/benchmark.md gives the method."""

import statistics
from pathlib import Path

from harness import output, rotated, run, table
from own_time import Probed
from programs import PROGRAMS, RECORD, Program, report
from sampling import DENY_PERF_EVENTS

KNOWN = ["split", *sorted(source.stem for source in Path(__file__).resolve().parent.glob("workloads/shares/*.c"))]
SAMPLE = ["./vesper", "record", "--frequency", "4000", "-o", "run.vsp", "--"]
LAUNCHERS = {"Default": [], "Perf events denied": DENY_PERF_EVENTS}
HOTTEST = 10

Shares = dict[str, float]


def errors(values: list[float]) -> str:
    """Too few rounds for an interval, so the range."""
    middle = f"{statistics.median(values):+.1f}"
    return f"{middle} ({min(values):+.1f} to {max(values):+.1f})" if len(values) > 1 else middle


def printed_shares(program: str) -> Shares:
    words = output([f"./{program}"]).split()
    if program == "split":
        return {"chatty": float(words[-1].rstrip("%"))}
    return dict(zip(words[::2], map(float, words[1::2])))


def recorded_shares(recorder: list[str], program: str) -> Shares:
    run([*recorder, "--", f"./{program}"])
    times = {row["function"]: row["elapsed_inclusive_ns"] or 0 for row in report("functions")["rows"]}
    whole = times["main" if program == "split" else "run"]
    return {function: 100 * time / whole for function, time in times.items()}


def known_shares(rounds: int) -> None:
    recorders = {name: [*launcher, *RECORD] for name, launcher in LAUNCHERS.items()}
    recorders["`--timing exact`"] = [*RECORD, "--timing", "exact"]
    rows = []
    for program in KNOWN:
        plain: list[Shares] = []
        recorded: dict[str, list[Shares]] = {name: [] for name in recorders}
        for number in range(rounds):
            plain.append(printed_shares(program))
            for name in rotated(list(recorders), number):
                recorded[name].append(recorded_shares(recorders[name], program))
        for function in plain[0]:
            true = [shares[function] for shares in plain]
            cells = [errors([shares[function] - share for shares, share in zip(runs, true)]) for runs in recorded.values()]
            rows.append([f"{program}.c", f"`{function}`", errors(true).replace("+", ""), *cells])
    table("Error in known shares of elapsed time, in points", ["Program", "Function", "True share", *recorders], rows)


def own_shares(program: Program, rounds: int) -> tuple[list[Shares], dict[str, list[Shares]]]:
    """Those of the sampled runs, and those of the instrumented runs under each launcher."""

    def sampled_tree() -> dict[str, object]:
        run([*SAMPLE, *program.command])
        return report("call-tree")

    trees, probed = [sampled_tree()], None
    recorded: dict[str, list[Shares]] = {name: [] for name in LAUNCHERS}
    for number in range(rounds):
        for name in rotated(list(LAUNCHERS), number):
            run([*LAUNCHERS[name], *program.recorder(), *program.command])
            probed = probed or Probed.of(report("call-tree"))
            recorded[name].append(probed.instrumented_shares(report("functions")))
            trees.append(sampled_tree())
    assert probed
    return [probed.sampled_shares(tree) for tree in trees], recorded


def own_times(rounds: int) -> None:
    worst_rows = []
    for program in PROGRAMS:
        sampled, recorded = own_shares(program, rounds)
        columns = {"One sampled run": sampled, **recorded}
        functions = {function for runs in columns.values() for shares in runs for function in shares}
        mean = {function: statistics.mean(shares.get(function, 0) for shares in sampled) for function in functions}
        ranked = sorted(functions, key=lambda function: -mean[function])
        off = {
            function: [[shares.get(function, 0) - mean[function] for shares in runs] for runs in columns.values()]
            for function in ranked
        }
        rows = [[f"`{function}`", f"{mean[function]:.1f}", *map(errors, off[function])] for function in ranked[:HOTTEST]]
        table(f"Error in own time in {program.name}, in points", ["Function", "Sampled share", *columns], rows)
        for label, group in [("The ten hottest", ranked[:HOTTEST]), ("All others", ranked[HOTTEST:])]:
            by_column = zip(*(off[function] for function in group))
            worst = [[max(map(abs, one_run)) for one_run in zip(*column)] for column in by_column]
            worst_rows.append([program.name, label, *(errors(runs).replace("+", "") for runs in worst)])
    table("A run's worst error in own time, in points", ["Program", "Functions", "One sampled run", *LAUNCHERS], worst_rows)


def measure(rounds: int) -> None:
    known_shares(max(rounds // 5, 1))
    own_times(max(rounds // 5, 1))
