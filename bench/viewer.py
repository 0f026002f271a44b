"""How fast the viewer's page answers on a large profile. `viewer.js` drives the browser."""

import json
import subprocess
from pathlib import Path

import large_profile
from harness import spread, table

BENCH = Path(__file__).resolve().parent


def measure(rounds: int) -> None:
    subprocess.run([BENCH.parent / "scripts/web-tools"], check=True)
    large_profile.write(Path("large.vsp"))
    command = ["node", str(BENCH / "viewer.js"), "./vesper", "large.vsp", str(rounds)]
    times: dict[str, list[float]] = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    title = f"The viewer, on {large_profile.SAMPLES:,} samples and {large_profile.PATHS:,} call paths"
    table(title, ["Until the page is drawn", "ms"], [[step, spread(values, 0)] for step, values in times.items()])
