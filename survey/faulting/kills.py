"""SIGKILL at a random moment."""

import json
import os
import signal
import time
from random import Random

from faulting.recording import DOTNET, OWN_STATUS, PHASE_MS, Recording, is_flagged, status_of_orphan
from faulting.stage import Trials, require, vesper
from main import METHODS

# A second, and the time that a busy machine may take to write.
MOST_LOST_S = 1.25


def await_moment(recording: Recording, dice: Random, first: int = 0) -> int:
    """Returns the target's id."""
    require(recording.begin(), "The session did not start.")
    target = int(recording.await_line("ready") or 0)
    require(target, "The target did not start.")
    if phase := dice.randrange(first, recording.phases - 6):
        recording.await_line(f"phase {phase - 1} ")
    time.sleep(dice.random() * PHASE_MS / 1000)
    return target


def require_all_but_the_last_second(recording: Recording, killed_at: float) -> None:
    due = sum(ended < killed_at - MOST_LOST_S for ended in recording.times())
    if due:
        missing = recording.lacks(recording.report(), due)
        require(not missing, f"Phases {missing} are lost, from {killed_at - recording.times()[min(missing, default=0)]:.2f} s before.")


def kill_monitor(recording: Recording, dice: Random, first: int = 0) -> str:
    target = await_moment(recording, dice, first)
    killed_at = time.monotonic()
    os.kill(recording.monitor, signal.SIGKILL)
    recording.end()
    recording.require_unharmed()
    status = recording.status if recording.in_session else status_of_orphan(target)
    require(status == OWN_STATUS, f"The target's status is {status}.")
    if recording.program != DOTNET:
        require_all_but_the_last_second(recording, killed_at)
    return "target unharmed"


def monitor(method: str, dice: Random) -> str:
    return kill_monitor(Recording(method, dice.random() < 0.5, phases=40), dice)


def monitor_late(method: str, dice: Random) -> str:
    """Slices of time are longest after ten seconds."""
    return kill_monitor(Recording(method, dice.random() < 0.5, phases=184), dice, first=170)


def monitor_of_busy_target(method: str, dice: Random) -> str:
    """Each new thread and child keeps Vesper at work on the target."""
    return kill_monitor(Recording(method, dice.random() < 0.5, phases=10, variables={"BUSY": "1"}), dice)


def monitor_of_dotnet(method: str, dice: Random) -> str:
    return kill_monitor(Recording(method, dice.random() < 0.5, phases=16, program=DOTNET), dice)


def monitor_at_launch(method: str, dice: Random) -> str:
    recording = Recording(method, phases=4)
    recording.begin()
    while not recording.path.exists() and recording.process.poll() is None:
        time.sleep(0.001)
    time.sleep(dice.random() ** 2 * 0.15)
    os.kill(recording.monitor, signal.SIGKILL)
    recording.end()
    if recording.lines:
        recording.require_unharmed()
    require(Recording(method, phases=4).run() == "whole", "The next recording suffers.")
    return "target unharmed" if recording.lines else "target never ran"


def target(method: str, dice: Random) -> str:
    recording = Recording(method, dice.random() < 0.5, phases=26)
    os.kill(await_moment(recording, dice), signal.SIGKILL)
    recording.end()
    require(recording.status == 128 + signal.SIGKILL, f"The status is {recording.status}.")
    require(not is_flagged(report := recording.report()), "It blames a scribble, and there was none.")
    missing = recording.lacks(report, len(recording.times()))
    require(not missing, f"Phases {missing} are lost.")
    return "whole"


def both(method: str, dice: Random) -> str:
    recording = Recording(method, dice.random() < 0.5, phases=40)
    pids = [await_moment(recording, dice, first=12), recording.monitor]
    dice.shuffle(pids)
    killed_at = time.monotonic()
    for pid in pids:
        os.kill(pid, signal.SIGKILL)
    recording.end()
    require_all_but_the_last_second(recording, killed_at)
    return "all but the last second"


def series(method: str, dice: Random) -> str:
    """The runs of --repeat that have ended."""
    recording = Recording(method, phases=12, options=["--repeat", "6"])
    recording.begin()
    for _ in range(4):
        recording.await_line("ready")
    recording.await_line(f"phase {dice.randrange(9, 12)} ")
    os.kill(recording.monitor, signal.SIGKILL)
    recording.end()
    require(recording.lines[-1] == "end", "The target did not finish.")
    runs = json.loads(vesper("report", "run.vsp", "--format", "json"))["run"]["runs"]
    require(runs == 3, f"Of 3 runs, {runs} are kept.")
    return "the ended runs are kept"


TRIALS: Trials = {
    "kill-monitor": (monitor, list(METHODS)),
    "kill-monitor-busy": (monitor_of_busy_target, list(METHODS)),
    "kill-monitor-late": (monitor_late, ["sample", "instrument", "memory", "contention"]),
    "kill-monitor-at-launch": (monitor_at_launch, list(METHODS)),
    "kill-monitor-dotnet": (monitor_of_dotnet, list(METHODS)),
    "kill-target": (target, list(METHODS)),
    "kill-both": (both, list(METHODS)),
    "kill-series": (series, ["sample"]),
}
