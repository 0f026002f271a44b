"""Puts Vesper through faults, and checks that no target suffers, no file is lost, and at most a second of a profile is."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dotnet
from faulting.trial import TRIALS
from harness import table

PROGRAMS = Path(__file__).resolve().parents[2] / "tests/programs/faults"
# A trial is the first process of namespaces of its own, so it can touch nothing else, and leaves nothing running.
APART = ["unshare", "--mount", "--net", "--ipc", "--pid", "--fork", "--kill-child", "--mount-proc"]
TIME_OUT_S = 180
BREACH = "BREACH"


def build_kit(vesper: Path, needs_dotnet: bool) -> None:
    shutil.copy(vesper, "vesper")
    subprocess.run(["cc", "-O2", "-g", "-pthread", PROGRAMS / "victim.c", "-o", "victim", "-ldl"], check=True)
    if needs_dotnet:
        dotnet.compile("victim", PROGRAMS / "victim.cs")
        os.symlink(dotnet.root(), "dotnet")
    os.chmod(".", 0o755)


def attempt(name: str, variant: str, seed: int) -> str:
    command = [*APART, sys.executable, "-B", "-m", "faulting.trial", name, variant, str(seed)]
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=TIME_OUT_S)
    except subprocess.TimeoutExpired as expired:
        done = subprocess.CompletedProcess(command, 1, "", f"{(expired.stderr or b'').decode(errors='replace')}It hangs.")
    if done.returncode:
        print(f"{BREACH}: --seed {seed} --only '{name}/{variant}$'\n{done.stderr[-3000:]}\n", file=sys.stderr)
    return BREACH if done.returncode else done.stdout.strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vesper", type=Path)
    parser.add_argument("--seed", type=int, default=1, help="of the first round; each later one has the next")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--only", type=re.compile, default="", help="only the trials whose NAME/VARIANT holds this pattern")
    parser.add_argument("--jobs", type=int, default=2 * (os.cpu_count() or 1), help="how many trials run at once")
    arguments = parser.parse_args()
    if os.geteuid() != 0:
        raise SystemExit("Run it as root: each trial mounts small disks in a namespace of its own.")
    seeds = range(arguments.seed, arguments.seed + arguments.rounds)
    runs = [(name, variant, seed) for seed in seeds for name, (_, variants) in TRIALS.items() for variant in variants]
    runs = [run for run in runs if arguments.only.search(f"{run[0]}/{run[1]}")]
    vesper, outcomes = arguments.vesper.resolve(), dict[str, Counter[str]]()
    with tempfile.TemporaryDirectory() as kit, ThreadPoolExecutor(arguments.jobs) as pool:
        os.chdir(kit)
        build_kit(vesper, any("dotnet" in name for name, _, _ in runs))
        for (name, _, _), outcome in zip(runs, pool.map(lambda run: attempt(*run), runs)):
            outcomes.setdefault(name, Counter())[outcome] += 1
    rows = [[name, str(seen.total()), ", ".join(f"{n} {what}" for what, n in seen.most_common())] for name, seen in outcomes.items()]
    table("Faults", ["Trial", "Runs", "Outcomes"], rows)
    if not runs or any(BREACH in seen for seen in outcomes.values()):
        raise SystemExit("A promise was broken." if runs else "No trial has such a name.")


if __name__ == "__main__":
    main()
