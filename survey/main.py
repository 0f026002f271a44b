"""Runs real programs plainly and under every method, and holds what they do against the plain run."""

import argparse
import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import servers
import suites
import tools
from case import Case, Outcome
from harness import NOBODY, output, table

# Each method's options, and the total that shows that it recorded something.
METHODS = {
    "sample": ([], "samples"),
    "timer": (["--sampler", "timer"], "samples"),
    "wall": (["--event", "wall"], "samples"),
    "instrument": (["--method", "instrument", "--include-small"], "calls"),
    "memory": (["--method", "memory"], "allocations"),
    "contention": (["--method", "contention"], "idle_waits"),
}
SAME, EMPTY, REFUSED = "same", "same, empty", "refused"
OWN_FAILURE = 125


def difference(plain: Outcome, recorded: Outcome) -> str | None:
    if recorded.status != plain.status:
        return f"STATUS {recorded.status}"
    if recorded.output != plain.output:
        return "OUTPUT DIFFERS"
    return None if plain.errors in recorded.errors else "MESSAGES DIFFER"


def verdict(case: Case, method: str, plain: Outcome) -> str:
    options, total = METHODS[method]
    probes = case.probes if "instrument" in options else []
    Path("run.vsp").unlink(missing_ok=True)
    recorded = case.run(["./vesper", "record", "-o", "run.vsp", *options, *probes, "--"])
    if case.language == "Go" and recorded.status == OWN_FAILURE and b"Go" in recorded.errors:
        return REFUSED
    if fault := difference(plain, recorded):
        ends = f"The plain output ends with {plain.output[-300:]!r}\nand this one with {recorded.output[-300:]!r}"
        print(f"{case.name}, {method}: {fault}", ends, recorded.errors[-3000:].decode(errors="replace"), sep="\n", file=sys.stderr)
        return fault
    report = json.loads(output(["./vesper", "report", "run.vsp", "--view", "modules", "--format", "json"]))
    if "wrote over" in str(report["quality"]["notices"]):
        return "BLAMES A SCRIBBLE"
    return SAME if report["totals"].get(total) else EMPTY


def row(case: Case, methods: list[str]) -> list[str]:
    plain = case.run([])
    if plain.status != case.status or not plain.output:
        print(f"{case.name}: status {plain.status}", plain.output[-2000:], plain.errors[-2000:], file=sys.stderr)
        return [case.name, case.language, *["FAILS WITHOUT VESPER" for _ in methods]]
    cells = [case.name, case.language, *(verdict(case, method, plain) for method in methods)]
    print(*cells, sep=" | ", file=sys.stderr)
    return cells


@contextmanager
def scratch_folder(vesper: Path) -> Iterator[None]:
    """Works in a folder that has a copy of Vesper, and that the user who runs it can write to."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(vesper, Path(folder) / "vesper")
        if os.geteuid() == 0:
            os.chown(folder, NOBODY, NOBODY)
        os.chdir(folder)
        yield


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vesper", type=Path)
    parser.add_argument("--quick", action="store_true", help="only a few small programs")
    parser.add_argument("--only", type=re.compile, default="", help="only the programs whose names hold this pattern")
    parser.add_argument("--method", choices=METHODS, action="append", help="only this method; can be repeated")
    arguments = parser.parse_args()
    methods = arguments.method or list(METHODS)
    with scratch_folder(arguments.vesper):
        tools.write_inputs()
        cases = tools.quick() + ([] if arguments.quick else tools.others() + servers.cases() + suites.cases())
        rows = [row(case, methods) for case in cases if arguments.only.search(case.name)]
    table("Real programs", ["Program", "In", *methods], rows)
    if not rows or any(cell not in [SAME, EMPTY, REFUSED] for cells in rows for cell in cells[2:]):
        raise SystemExit("Not all programs ran as they do without Vesper.")


if __name__ == "__main__":
    main()
