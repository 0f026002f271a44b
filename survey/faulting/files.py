"""Commands that replace a user's file, killed or out of room."""

import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from random import Random

from faulting.recording import NATIVE, OWN_STATUS
from faulting.stage import VESPER, WORK, Trials, disk, fill, finish, require, start, vesper
from harness import NOBODY

SETTINGS = "# Mine.\n" * 700 + '[[target]]\nname = "old"\ncommand = ["true"]\n'


def own(name: str, content: bytes, mode: int = 0o644) -> None:
    Path(name).write_bytes(content)
    os.chown(name, NOBODY, NOBODY)
    os.chmod(name, mode)


def contents() -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file() and path.name != "filler"}


def suffer(fault: str, command: list[str], dice: Random, answers: str = "") -> subprocess.CompletedProcess[str]:
    """Runs it in a folder that is a small disk."""
    room = dice.choice([0, round(2 ** dice.uniform(10, 19))])
    if fault == "full":
        filler = fill(Path.cwd(), room)
    process = start([*(["prlimit", f"--fsize={room}"] if fault == "limit" else []), VESPER, *command])
    if fault == "killed":
        # Soon after it has begun to write.
        before = set(os.listdir())
        while process.poll() is None and set(os.listdir()) == before:
            time.sleep(0.0002)
        time.sleep(dice.random() ** 2 * 0.004)
        process.kill()
    done = finish(process, answers)
    if fault == "full":
        filler.unlink()
    require(fault == "killed" or done.returncode == 0 or done.returncode == 2 and "vesper: " in done.stderr, "It failed unclearly.")
    return done


def in_place(variant: str, dice: Random) -> str:
    step, fault = variant.split("-")
    os.chdir(disk(WORK / "out", "size=48m"))
    names, original = ["a", "b", "c", "d"], Path(NATIVE[0]).read_bytes()
    for name in names:
        own(name, original, 0o755)
    if step == "undo":
        vesper("instrument", *names)
    if fault == "crowd":
        crowd = [start([VESPER, "instrument", *dice.choice([[], ["--undo"]]), *dice.sample(names, 3)]) for _ in range(6)]
        require(all(finish(process).returncode in [0, 2] for process in crowd), "One failed unclearly.")
    else:
        suffer(fault, ["instrument", *(["--undo"] if step == "undo" else []), *names], dice)
    for name in names:
        require(finish(start([f"./{name}", "1", "1"])).returncode == OWN_STATUS, f"{name} does not run.")
    if changed := [name for name in names if Path(name).read_bytes() != original]:
        vesper("instrument", "--undo", *changed)
    require(all(Path(name).read_bytes() == original for name in names), "An original is lost.")
    vesper("instrument", *names)
    return "originals kept"


def writing(command: list[str], name: str, answers: str = "") -> Callable[[str, Random], str]:
    def trial(fault: str, dice: Random) -> str:
        os.chdir(disk(WORK / "out", "size=48m"))
        # Recorded without symbols, so that there are better ones to find.
        own("full", Path(NATIVE[0]).read_bytes(), 0o755)
        subprocess.run(["strip", "-o", "victim", "full"], check=True)
        finish(start([VESPER, "record", "-o", "run.vsp", "./victim", "3", "1"]))
        Path("full").rename("victim")
        own("stacks", b"".join(b"main;f%d 1\n" % dice.getrandbits(60) for _ in range(1000)))
        if not Path(name).exists() and (name == "vesper.toml" or dice.random() < 0.7):
            own(name, Path("run.vsp").read_bytes() if name.endswith(".vsp") else SETTINGS.encode())
        before = contents()
        done = suffer(fault, command, dice, answers)
        after = contents()
        if done.returncode == 0:
            require(after[name] != before.get(name), "It has written nothing.")
            return "written"
        if fault == "killed":
            finish(start([VESPER, *command]), answers)
            require(after.get(name) in [before.get(name), contents()[name]], f"{name} is neither the old nor the new.")
            return "old or new"
        require(after == before, f"It failed, and changed {[it for it in before | after if before.get(it) != after.get(it)]}.")
        return "failed and changed nothing"

    return trial


FAULTS = ["full", "limit", "killed"]
TRIALS: Trials = {
    "instrument": (in_place, [f"{step}-{fault}" for step in ["do", "undo"] for fault in [*FAULTS, "crowd"]]),
    "symbolize": (writing(["symbolize", "run.vsp"], "run.vsp"), FAULTS),
    "import": (writing(["import", "stacks", "-o", "old.vsp"], "old.vsp"), FAULTS),
    "export": (writing(["export", "run.vsp", "--format", "svg", "-o", "old.svg"], "old.svg"), FAULTS),
    "report": (writing(["report", "run.vsp", "--format", "html", "-o", "old.html"], "old.html"), FAULTS),
    "init": (writing(["init"], "vesper.toml", "./victim\n" + "\n" * 12), FAULTS[:2]),
}
