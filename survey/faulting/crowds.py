"""Several at once, with one cold cache and one working folder."""

from pathlib import Path
from random import Random

from faulting.recording import WHOLE, Recording
from faulting.stage import Trials, require
from main import METHODS


def at_once(method: str, dice: Random) -> str:
    methods = [dice.choice(list(METHODS)) if method == "mixed" else method for _ in range(5)]
    crowd = [Recording(it, dice.random() < 0.5, phases=8, path=Path(f"{n}.vsp"), name=f"trial-{n}") for n, it in enumerate(methods)]
    for recording in crowd:
        recording.variables["VESPER_CACHE_LIMIT"] = dice.choice(["", "1"])
        require(recording.begin(), "A session did not start.")
    for recording in crowd:
        recording.end()
        require(recording.judge() == WHOLE, f"{recording.path} is not whole.")
        calls = [row["calls"] for row in recording.report()["rows"] if row["function"] == "work" and "calls" in row]
        require(calls in [[], [recording.phases]], f"{recording.path} has another's calls: {calls}.")
    return WHOLE


TRIALS: Trials = {"five-at-once": (at_once, [*METHODS, "mixed"])}
