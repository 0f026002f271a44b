"""One program's work, and what can be seen of it from outside."""

import os
import signal
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from harness import AS_USER

TIME_OUT_S = 600


@dataclass
class Outcome:
    status: int
    output: bytes
    # Vesper's summary follows the program's own messages here.
    errors: bytes


def start(command: list[str]) -> subprocess.Popen[bytes]:
    """In a process group of its own, with its streams in files, which a child that lingers cannot hold open."""
    environment = {"PATH": "/usr/bin:/bin:/usr/sbin", "HOME": os.getcwd(), "LANG": "C.UTF-8", "TZ": "UTC"}
    with open("stdout", "wb") as output, open("stderr", "wb") as errors:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": errors}
        return subprocess.Popen(command, env=environment, start_new_session=True, **streams, **AS_USER)


def finish(process: subprocess.Popen[bytes], time_out_s: float = TIME_OUT_S) -> Outcome:
    try:
        process.wait(time_out_s)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
    status = process.wait()
    return Outcome(status if status >= 0 else 128 - status, Path("stdout").read_bytes(), Path("stderr").read_bytes())


@dataclass
class Case:
    name: str
    language: str
    command: list[str]
    # Options that put the probes where its work is done.
    probes: list[str] = field(default_factory=list)
    # What it exits with when all is well.
    status: int = 0
    # A file that it writes, which counts as output.
    product: str | None = None
    # Takes out what differs between any two runs, such as times.
    steady: Callable[[bytes], bytes] = bytes

    def run(self, recorder: list[str]) -> Outcome:
        product = Path(self.product or "no product")
        product.unlink(missing_ok=True)
        outcome = finish(start([*recorder, *self.command]))
        outcome.output = self.steady(outcome.output) + (product.read_bytes() if product.exists() else b"")
        return outcome
