"""The real programs that are instrumented, and the ways of recording them."""

import json
from dataclasses import dataclass
from typing import Any

from harness import output

RECORD = ["./vesper", "record", "--method", "instrument", "-o", "run.vsp"]
SQLITE_LIBRARY = "libsqlite3.so.0"


@dataclass
class Program:
    command: list[str]
    # The library that does the work, if the program does not.
    library: str | None = None

    @property
    def name(self) -> str:
        return self.command[0]

    def recorder(self, *options: str) -> list[str]:
        return [*RECORD, *(["--module", self.library] if self.library else []), *options, "--"]


PROGRAMS = [
    Program(["lua5.4", "work.lua"]),
    Program(["sqlite3", ":memory:", ".read work.sql"], SQLITE_LIBRARY),
    Program(["python3", "work.py"]),
]


def report(view: str) -> dict[str, Any]:
    return json.loads(output(["./vesper", "report", "run.vsp", "--view", view, "--format", "json"]))
