"""Other projects' own test suites."""

import json
import re
import subprocess
from collections.abc import Callable
from pathlib import Path

from case import Case

ROOT = Path(__file__).resolve().parent.parent
CPYTHON = "json re struct dict generators exceptions float math gc weakref itertools queue thread fork1 mmap select".split()
GLIB = "array-test asyncqueue base64 bitlock cond hash keyfile markup-parse once regex strfuncs thread tree".split()


def lines(pattern: bytes) -> Callable[[bytes], bytes]:
    return lambda output: b"\n".join(sorted(re.findall(pattern, output, re.MULTILINE)))


def crate(name: str) -> Case:
    """One of Vesper's own dependencies, so that its source is at hand."""
    query = ["cargo", "metadata", "--locked", "--format-version=1", "--filter-platform=x86_64-unknown-linux-gnu"]
    packages = json.loads(subprocess.check_output(query, cwd=ROOT))["packages"]
    library = next(package for package in packages if package["name"] == name)["targets"][0]
    build = ["rustc", "--test", "--cap-lints=allow", f"--edition={library['edition']}", '--cfg=feature="std"']
    subprocess.run([*build, library["src_path"], "-o", name], check=True)
    return Case(f"The tests of {name}", "Rust", [f"./{name}"], steady=lines(rb"^test .* \.\.\. .*|\d+ passed; \d+ failed"))


def cases() -> list[Case]:
    cpython = ["python3", "-m", "test", "-v", *(f"test_{name}" for name in CPYTHON)]
    glib = f"for test in {' '.join(GLIB)}; do /usr/libexec/installed-tests/glib/$test --seed=R02S{'0' * 32} || exit; done"
    return [
        Case(f"{len(CPYTHON)} modules of CPython's tests", "C", cpython, steady=lines(rb"^Ran \d+ tests?|^OK.*|^FAIL.*|^ERROR.*")),
        Case(f"{len(GLIB)} programs of GLib's tests", "C", ["sh", "-c", glib], ["--module=libglib-2.0"], steady=lines(rb"^(?:not )?ok .*")),
        crate("rustc-demangle"),
    ]
