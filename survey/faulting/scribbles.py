"""A target that writes over the memory that it shares with Vesper. What that does to the target is its own fault."""

import os
import resource
import signal
import threading
from collections.abc import Callable
from random import Random

from faulting.recording import Recording, is_flagged, warnings
from faulting.stage import Trials, note, require
from main import METHODS

MOST_MEMORY_KB = 300_000
PATIENCE_S = 8
# What the victim does once in each phase.
EXACT = {"instrument": "calls", "memory": "inclusive_allocations", "contention": "inclusive_contentions"}
TIMINGS = [[], ["--timing", "exact"], ["--timing", "counts"], ["--timeline", "--slowest", "work"]]


def doubts(recording: Recording, report: dict) -> list[str]:
    phases, rows = len(recording.times()), {row["function"]: row for row in report["rows"]}
    found = [f"phase {phase} is missing" for phase in recording.lacks(report, phases)]
    if field := EXACT.get(recording.method):
        found += [f"{name} has {row[field]} {field}" for name, row in rows.items() if name.startswith("phase_") and row[field] > 1]
    # No run has a minute, a billion events or many gigabytes.
    is_wild = lambda name, value: type(value) is int and value > (60e9 if name.endswith("_ns") else 1e9) and "unix" not in name
    return found + [f"{name} is {value}" for row in [report["totals"], *rows.values()] for name, value in row.items() if is_wild(name, value)]


def over(mapping: str) -> Callable[[str, Random], str]:
    def trial(variant: str, dice: Random) -> str:
        method, place = variant.split("-")
        ink = dice.choice(["zeros", "full", "text", "random", "mixed"])
        place = str(dice.randrange(48)) if place == "word" else place
        recording = Recording(method, dice.random() < 0.3, phases=9)
        recording.arguments = [str(dice.randrange(1, 6)), mapping, place, ink, str(dice.randrange(1 << 30)), dice.choice(["stay", "leave"])]
        if method == "instrument":
            recording.options = ["--exclude", "scribble", *dice.choice(TIMINGS)]
        require(recording.begin(), "The session did not start.")
        target = os.pidfd_open(int(recording.await_line("ready")))
        ending = threading.Timer(PATIENCE_S, signal.pidfd_send_signal, [target, signal.SIGKILL])
        ending.start()
        try:
            recording.end()
        finally:
            ending.cancel()
        require("scribbling" in recording.lines, "The target found nothing to scribble over.")
        require(recording.status not in [101, 125] and recording.status >= 0 and set(recording.statuses) <= {0}, "Vesper has failed.")
        if recording.in_session:
            os.waitpid(recording.monitor, 0)
        peak_kb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
        require(peak_kb < MOST_MEMORY_KB, f"It took {peak_kb // 1000} MB.")
        report = recording.report()
        note(warnings(report))
        if is_flagged(report):
            return "flagged"
        found = doubts(recording, report)
        # One figure that is replaced by a likely number cannot be told from the truth.
        if found and ink in ["zeros", "mixed"] and place not in ["everything", "first"]:
            return "a likely number went unnoticed"
        require(not found, f"There is no warning, though {found[:4]}.")
        return "figures hold"

    return trial


def variants(methods: list[str], places: list[str]) -> list[str]:
    return [f"{method}-{place}" for method in methods for place in places]


TRIALS: Trials = {
    "scribble-figures": (over("vesper-calls"), variants(list(EXACT), ["everything", "first", "one", "some", "word"])),
    "scribble-switches": (over("vesper-switches"), variants(list(METHODS), ["everything", "some"])),
    "scribble-doorbell": (over("SYSV"), variants(["sample", *EXACT], ["everything"])),
}
