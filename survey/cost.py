"""What one command costs, apart from the programs that it starts."""

import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

from case import Outcome, finish, start

# Past either, a command is ended before it can harm the machine.
MOST_CPU_S, MOST_BYTES = 60, 3e9


@dataclass
class Cost:
    cpu_s: float
    children_cpu_s: float
    peak_bytes: int
    outcome: Outcome


def memory(pid: int, field: str) -> int:
    lines = Path(f"/proc/{pid}/status").read_text(errors="replace").splitlines()
    return sum(int(line.split()[1]) * 1024 for line in lines if line.startswith(f"{field}:"))


def cpu_s(pid: int) -> tuple[float, float]:
    """Its own, and its ended children's."""
    fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    user, kernel, childrens_user, childrens_kernel = (int(field) / os.sysconf("SC_CLK_TCK") for field in fields[11:15])
    return user + kernel, childrens_user + childrens_kernel


def measure(command: list[str]) -> Cost:
    process, peak, began = start(command), 0, time.monotonic()
    # It is left a zombie, whose CPU time can still be read.
    while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG):
        peak = max(peak, memory(process.pid, "VmHWM"))
        if peak > MOST_BYTES or cpu_s(process.pid)[0] > MOST_CPU_S:
            os.killpg(process.pid, signal.SIGKILL)
        time.sleep(0.002 if time.monotonic() < began + 0.5 else 0.01)
    return Cost(*cpu_s(process.pid), peak, finish(process))
