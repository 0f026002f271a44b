"""Low limits, which Vesper and its target share. Each is one that the target alone runs under."""

from collections.abc import Callable
from random import Random

from faulting.recording import DOTNET, NATIVE, OWN_STATUS, Recording
from faulting.stage import Trials, finish, start
from main import METHODS

MB = 1 << 20
# Processes are counted for each user namespace, which leaves out the user's others.
OWN_COUNT = ["unshare", "--user", "--map-current-user"]


def under(limit: str, least: int, most: int, program: list[str] = NATIVE) -> Callable[[str, Random], str]:
    def trial(method: str, dice: Random) -> str:
        recording = Recording(method, dice.random() < 0.5 and limit != "nproc", program=program)
        value = round((least + 1) * ((most + 1) / (least + 1)) ** dice.random()) - 1
        recording.prefix = [*(OWN_COUNT if limit == "nproc" else []), "prlimit", f"--{limit}={value}"]
        if finish(start([*recording.prefix, *program, "4", "1"])).returncode != OWN_STATUS:
            return "too low for the target alone"
        if recording.begin():
            recording.end()
        if limit == "fsize" and recording.lines and "File too large" in recording.errors and "cannot write" in recording.errors:
            recording.require_unharmed()
            return "could not be saved and says so"
        if limit == "as" and recording.lines and ("memory allocation of" in recording.errors or "no session named" in recording.errors):
            recording.require_unharmed()
            return "Vesper ran out of memory"
        if limit == "nproc" and getattr(recording, "status", None) in [3, 4]:
            return "Vesper's threads left the target none"
        return recording.judge()

    return trial


TRIALS: Trials = {
    "few-descriptors": (under("nofile", 7, 64), list(METHODS)),
    "few-descriptors-dotnet": (under("nofile", 60, 128, DOTNET), ["sample", "instrument", "memory"]),
    "little-locked-memory": (under("memlock", 0, MB), list(METHODS)),
    "small-files": (under("fsize", 200, 200 * MB), list(METHODS)),
    "few-addresses": (under("as", 60 * MB, 2000 * MB), list(METHODS)),
    "few-processes": (under("nproc", 3, 20), list(METHODS)),
}
