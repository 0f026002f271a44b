"""One recording of the victim, and what is promised of it."""

import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from faulting.stage import KIT, VESPER, finish, note, require, start, vesper
from main import METHODS, OWN_FAILURE

NATIVE, DOTNET = [str(KIT / "victim")], [str(KIT / "dotnet/dotnet"), str(KIT / "victim.dll")]
OWN_STATUS = 7
PHASE_MS = 100
WHOLE, WARNED, REFUSED = "whole", "partial and says so", "refused to start"


@dataclass
class Recording:
    method: str
    in_session: bool = False
    phases: int = 6
    program: list[str] = field(default_factory=lambda: NATIVE)
    arguments: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)
    # Goes before each of Vesper's commands.
    prefix: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    path: Path = Path("run.vsp")
    name: str = "trial"
    # Once it has begun.
    lines: list[str] = field(default_factory=list)
    errors: str = ""
    statuses: list[int] = field(default_factory=list)

    @staticmethod
    def of(method: str, dice: Random) -> "Recording":
        return Recording(method, in_session=dice.random() < 0.5)

    def command(self, verb: str, *words: str) -> list[str]:
        return [*self.prefix, VESPER, "session", verb, "--session", self.name, *words]

    def ask(self, verb: str, *words: str) -> bool:
        done = finish(start(self.command(verb, *words), **self.variables))
        self.errors += done.stderr
        self.statuses.append(done.returncode)
        return done.returncode == 0

    def begin(self) -> bool:
        """Whether there is a command that runs the victim, or fails to."""
        options = ["-o", str(self.path), *METHODS[self.method][0], *self.options]
        victim = ["--", *self.program, str(self.phases), str(PHASE_MS), *self.arguments]
        if not self.in_session:
            self.process = start([*self.prefix, VESPER, "record", *options, *victim], **self.variables)
            self.monitor = self.process.pid
        elif self.ask("start", *options):
            self.monitor = json.loads(vesper("session", "status", "--session", self.name, "--format", "json"))["monitor"]
            self.process = start(self.command("launch", "--wait", *victim), **self.variables)
        return hasattr(self, "process")

    def await_line(self, beginning: str) -> str:
        """What follows that beginning, or nothing if the victim has ended first."""
        assert self.process.stdout
        for line in self.process.stdout:
            self.lines.append(line.strip())
            if line.startswith(beginning):
                return line.removeprefix(beginning).strip()
        return ""

    def end(self) -> None:
        self.await_line("no such line")
        done = finish(self.process)
        self.status, self.errors = done.returncode, self.errors + done.stderr
        if self.in_session:
            self.ask("stop")

    def times(self) -> list[float]:
        """When each phase ended."""
        return [float(line.split()[2]) for line in self.lines if line.startswith("phase")]

    def require_unharmed(self) -> None:
        require(len(self.times()) == self.phases and self.lines[-1] == "end", f"The target did not finish: {self.lines[-2:]}")

    def report(self, path: Path | None = None) -> dict:
        return json.loads(vesper("report", str(path or self.path), "--view", "functions", "--format", "json"))

    def phases_in(self, report: dict) -> set[int]:
        names = [row["function"] for row in report["rows"]]
        if self.program == DOTNET:
            return set(range(self.phases)) if self.method == "contention" or any("Victim.Work" in name for name in names) else set()
        return {int(found[1]) for name in names if (found := re.fullmatch(r"phase_(\d+)", name))}

    def lacks(self, report: dict, phases: int) -> list[int]:
        """Which of the first phases are missing. A timer can miss a short one on a busy machine, though hardly three in a row."""
        missing = sorted(set(range(phases)) - self.phases_in(report))
        has_timers = self.method == "timer" or "timer fallback" in str(report.get("quality"))
        return missing if not has_timers or any({phase + 1, phase + 2} <= set(missing) for phase in missing) else []

    def judge(self) -> str:
        """For one that has ended, and that nobody has killed."""
        failures = [OWN_FAILURE, 2] if self.in_session else [OWN_FAILURE]
        if not self.lines:
            status = getattr(self, "status", 2)
            require(status in failures and set(self.statuses) <= {0, 2}, f"Status {status}, {self.statuses}, and no target.")
            require("vesper: " in self.errors, "It refused, and did not say why.")
            return REFUSED
        self.require_unharmed()
        if rescued := re.search(r"/\S*/vesper-\w+\.vsp", self.errors):
            self.path = Path(rescued[0])
        else:
            require(self.status == OWN_STATUS and set(self.statuses) <= {0}, f"Status {self.status}, {self.statuses}.")
        report = self.report()
        require(not is_flagged(report), "It blames a scribble, and there was none.")
        if missing := self.lacks(report, self.phases):
            note(report["quality"])
            require(warnings(report), f"Phases {missing} are missing, with no warning.")
            return WARNED
        return f"{WHOLE}, saved elsewhere" if rescued else WHOLE

    def run(self) -> str:
        if self.begin():
            self.end()
        return self.judge()


def warnings(report: dict) -> list[str]:
    return [notice["text"] for notice in report["quality"]["notices"] if notice["kind"] == "warning"]


def is_flagged(report: dict) -> bool:
    return any("wrote over" in text for text in warnings(report))


def status_of_orphan(pid: int) -> int:
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
