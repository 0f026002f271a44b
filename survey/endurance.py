"""A long session of each method, side by side, with a service that mostly sleeps."""

import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from cost import cpu_s, memory
from growth import COUNTED, CPU_SLACK_S, CPU_TOLERANCE, count_processes, figure
from harness import output, run, start
from main import METHODS

TURNS_A_MINUTE = 600
HEADER = ["Method", "Monitor's CPU, s", "Its memory, MB", "Its descriptors", "Program's memory, MB", "Its descriptors", "File, KB", "Result"]
# The monitor opens a few for a moment, and holds a few for each living thread.
DESCRIPTOR_SLACK = 12


@dataclass
class Reading:
    cpu_s: float
    monitor_bytes: int
    monitor_descriptors: int
    target_bytes: int
    target_descriptors: int
    file_bytes: int

    def cells(self) -> list[str]:
        return [
            f"{self.cpu_s:.1f}",
            f"{self.monitor_bytes / 1e6:.0f}",
            str(self.monitor_descriptors),
            f"{self.target_bytes / 1e6:.1f}",
            str(self.target_descriptors),
            f"{self.file_bytes / 1e3:,.0f}",
        ]


class Session:
    def __init__(self, method: str, turns: int) -> None:
        self.method, self.turns, self.file = method, turns, f"{method}.vsp"
        run(self.command("start", "-o", self.file, *METHODS[method][0]))
        self.launcher = start(self.command("launch", "--wait", "--", "./stress", "service", str(turns)), subprocess.PIPE)

    def command(self, verb: str, *options: str) -> list[str]:
        return ["./vesper", "session", verb, "--session", f"stress-{os.getpid()}-{self.method}", *options]

    def read(self) -> Reading:
        status = json.loads(output(self.command("status", "--format", "json")))
        monitor, target = status["monitor"], status["processes"][0]["pid"]
        held = [(memory(pid, "VmRSS"), len(os.listdir(f"/proc/{pid}/fd"))) for pid in [monitor, target]]
        return Reading(cpu_s(monitor)[0], *held[0], *held[1], Path(self.file).stat().st_size)

    def faults(self, early: Reading, late: Reading) -> list[str]:
        children = len(range(0, self.turns, 10))
        checks = {
            "the program failed": self.launcher.returncode == 0,
            "wrong count": self.method not in COUNTED or figure("work", COUNTED[self.method], self.file) == self.turns,
            "wrong number of processes": count_processes(self.file) == 1 + children,
            "CPU time grows too fast": late.cpu_s <= early.cpu_s * 10 * CPU_TOLERANCE + CPU_SLACK_S,
            "the monitor grows too fast": late.monitor_bytes <= early.monitor_bytes * 10,
            "the program grows too fast": late.target_bytes <= early.target_bytes * 10,
            "the file grows too fast": late.file_bytes <= early.file_bytes * 12,
            "the monitor leaks descriptors": late.monitor_descriptors <= early.monitor_descriptors + DESCRIPTOR_SLACK,
            "the program leaks descriptors": late.target_descriptors <= early.target_descriptors + 1,
        }
        return [fault for fault, holds in checks.items() if not holds]


def rows(methods: list[str], minutes: float) -> list[list[str]]:
    sessions: list[Session] = []
    try:
        # The service runs a little longer, so that the last reading finds it.
        sessions.extend(Session(method, int(minutes * TURNS_A_MINUTE) + 50) for method in methods)
        time.sleep(minutes * 6)
        early = [session.read() for session in sessions]
        time.sleep(minutes * 54)
        late = [session.read() for session in sessions]
        for session in sessions:
            session.launcher.communicate()
    finally:
        for session in sessions:
            session.launcher.terminate()
            run(session.command("stop"))
    return [
        [session.method, *map(" → ".join, zip(first.cells(), last.cells())), "; ".join(session.faults(first, last)) or "right"]
        for session, first, last in zip(sessions, early, late)
    ]
