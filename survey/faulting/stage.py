"""A trial's surroundings: disks of its own, and commands that run there as an ordinary user."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from random import Random

from harness import AS_USER, NOBODY

KIT = Path("/dev/shm")
VESPER = str(KIT / "vesper")
HOME, WORK = Path("/tmp/home"), Path("/tmp/work")
ENVIRONMENT = {"PATH": "/usr/bin:/bin", "HOME": str(HOME), "LANG": "C.UTF-8"}

# By name: a function of the variant and the dice that gives the outcome, and the variants.
Trials = dict[str, tuple[Callable[[str, Random], str], list[str]]]


class Breach(Exception):
    """A promise is broken."""


def require(holds: object, complaint: str) -> None:
    if not holds:
        raise Breach(complaint)


def note(*words: object) -> None:
    """It is shown only beside a breach."""
    print(*words, file=sys.stderr, flush=True)


def mount(*words: object) -> None:
    subprocess.run(["mount", "--no-canonicalize", *map(str, words)], check=True)


def disk(folder: Path, options: str = "size=512m") -> Path:
    folder.mkdir(exist_ok=True)
    mount("-t", "tmpfs", "-o", f"uid={NOBODY},mode=755,{options}", "trial", folder)
    return folder


def fill(folder: Path, spare: int = 0) -> Path:
    """Leaves that many bytes free on a disk that `disk` has made. Returns the file that takes up the rest."""
    assert folder.is_mount() and shutil.disk_usage(folder).total <= 64 << 20
    with open(folder / "filler", "ab") as filler:
        os.posix_fallocate(filler.fileno(), 0, max(1, shutil.disk_usage(folder).free - spare))
    return folder / "filler"


def enter() -> None:
    """Call it in the kit's folder."""
    assert os.getpid() == 1, "the mounts would hide the machine's own folders"
    mount("--bind", ".", KIT)
    for folder in ["/tmp", "/var/tmp"]:
        mount("-t", "tmpfs", "-o", "size=512m", "trial", folder)
    for folder in [HOME, WORK]:
        folder.mkdir()
        os.chown(folder, NOBODY, NOBODY)
    os.chdir(WORK)


def start(command: list[str], **variables: str) -> subprocess.Popen[str]:
    """Its streams are pipes, which no limit on files bears on. An empty variable is left out."""
    note("$", *(f"{name}={value}" for name, value in variables.items()), *command)
    environment = {name: value for name, value in (ENVIRONMENT | variables).items() if value}
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=environment, text=True, errors="replace", **streams, **AS_USER)


def finish(process: subprocess.Popen[str], answers: str = "") -> subprocess.CompletedProcess[str]:
    output, errors = process.communicate(answers)
    note(f"status {process.returncode}", errors[-600:])
    require("panicked" not in errors, "Vesper has panicked.")
    return subprocess.CompletedProcess(process.args, process.returncode, output, errors)


def vesper(*words: str) -> str:
    """The output of a command that must succeed."""
    done = finish(start([VESPER, *words]))
    require(done.returncode == 0, f"vesper {words[0]} has failed.")
    return done.stdout
