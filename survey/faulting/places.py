"""Folders that are full, missing, closed or mounted noexec."""

import os
import signal
import time
from pathlib import Path
from random import Random

from faulting.kills import require_all_but_the_last_second
from faulting.recording import DOTNET, Recording
from faulting.stage import HOME, WORK, Trials, disk, fill, mount, require
from main import METHODS

FAULTS = ["missing", "unset", "closed", "read-only", "full", "noexec"]


def spoil(folder: Path, fault: str, dice: Random) -> str:
    """Returns what a variable that names it is to hold."""
    if fault == "closed":
        folder.mkdir(mode=0o500)
    elif fault == "full":
        fill(disk(folder, "size=4m"), dice.choice([0, dice.randrange(600_000)]))
    elif fault in ["read-only", "noexec"]:
        disk(folder, fault.replace("read-only", "ro"))
    return "" if fault == "unset" else "/missing/folder" if fault == "missing" else str(folder)


def folder(variable: str, method: str, dice: Random, recording: Recording | None = None) -> str:
    recording = recording or Recording.of(method, dice)
    recording.variables[variable] = spoil(Path("/tmp") / variable, dice.choice(FAULTS), dice)
    outcome = recording.run()
    require(outcome == "whole", f"There was another place to go to, but the outcome is: {outcome}.")
    return outcome


def temporary(method: str, dice: Random) -> str:
    is_series = dice.random() < 0.5
    return folder("TMPDIR", method, dice, Recording(method, options=["--repeat", "1"]) if is_series else None)


def nowhere(method: str, dice: Random) -> str:
    """Every place that a cache could be in."""
    recording, option = Recording.of(method, dice), dice.choice(["ro", "noexec", "size=4k"])
    recording.path = disk(WORK / "out") / "run.vsp"
    disk(HOME, option)
    for folder in ["/tmp", "/var/tmp"]:
        mount("-o", f"remount,{option}", folder)
    return recording.run()


def full_disk(method: str, dice: Random) -> str:
    """It fills before the run, or during it. The temporary folder may be on the same disk."""
    recording, out = Recording(method, dice.random() < 0.5, phases=10), disk(WORK / "out", "size=1m")
    recording.path = out / "run.vsp"
    recording.variables["TMPDIR"] = dice.choice(["", str(out), "/missing"])
    if is_before := dice.random() < 0.5:
        fill(out, dice.choice([0, 4096]))
    if recording.begin():
        if not is_before:
            recording.await_line(f"phase {dice.randrange(5)} ")
            fill(out)
        recording.end()
    return recording.judge()


def full_for_a_while(method: str, dice: Random) -> str:
    """There is room again, and later Vesper is killed."""
    recording, out = Recording(method, phases=30), disk(WORK / "out", "size=1m")
    recording.path, filler = out / "run.vsp", fill(out)
    recording.begin()
    recording.await_line(f"phase {dice.randrange(2, 8)} ")
    filler.unlink()
    recording.await_line("phase 28 ")
    killed_at = time.monotonic()
    os.kill(recording.monitor, signal.SIGKILL)
    recording.end()
    require_all_but_the_last_second(recording, killed_at)
    return "all but the last second"


def full_under_rotation(method: str, dice: Random) -> str:
    recording, out = Recording(method, True, phases=16, options=["--rotate", "200ms", "--keep", "99"]), disk(WORK / "out", "size=1m")
    recording.path = out / "run.vsp"
    require(recording.begin(), "The session did not start.")
    recording.await_line(f"phase {dice.randrange(5)} ")
    filler = fill(out)
    recording.await_line(f"phase {dice.randrange(8, 13)} ")
    if dice.random() < 0.5:
        filler.unlink()
    recording.end()
    recording.require_unharmed()
    files = list(Path("/tmp").glob("vesper-*.vsp"))
    files += [path for path in out.glob("*.vsp") if not files or path != recording.path]
    missing = recording.lacks({"rows": [row for path in files for row in recording.report(path)["rows"]]}, recording.phases)
    require(not missing, f"Phases {missing} are in no part.")
    return "whole"


def home_of_dotnet(method: str, dice: Random) -> str:
    return folder("HOME", method, dice, Recording(method, dice.random() < 0.5, program=DOTNET))


TRIALS: Trials = {
    "bad-home": (lambda method, dice: folder("HOME", method, dice), list(METHODS)),
    "bad-home-dotnet": (home_of_dotnet, ["sample", "instrument", "memory"]),
    "bad-cache": (lambda method, dice: folder("VESPER_CACHE_DIR", method, dice), list(METHODS)),
    "bad-temporary-folder": (temporary, list(METHODS)),
    "no-place-for-a-cache": (nowhere, list(METHODS)),
    "full-disk": (full_disk, list(METHODS)),
    "full-disk-for-a-while": (full_for_a_while, ["sample", "instrument"]),
    "full-disk-under-rotation": (full_under_rotation, list(METHODS)),
}
