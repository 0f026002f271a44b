"""Records and reads very large runs under every method, and holds their costs against those of a tenth of the work."""

import argparse
import re
import subprocess
from pathlib import Path

import endurance
import growth
from harness import table
from main import METHODS, scratch_folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vesper", type=Path)
    parser.add_argument("--only", type=re.compile, default="", help="only the runs whose names hold this pattern")
    parser.add_argument("--method", choices=METHODS, action="append", help="only this method; can be repeated")
    parser.add_argument("--session", type=float, metavar="MINUTES", help="run sessions of this length, and nothing else")
    arguments = parser.parse_args()
    methods, source = arguments.method or list(METHODS), Path(__file__).resolve().parents[1] / "tests/programs/scale/stress.c"
    with scratch_folder(arguments.vesper):
        subprocess.run(["cc", "-O2", "-g", "-pthread", "-o", "stress", source], check=True)
        if arguments.session:
            header, rows = endurance.HEADER, endurance.rows(methods, arguments.session)
        else:
            scales = [scale for scale in growth.scales() if arguments.only.search(scale.name)]
            header, rows = growth.HEADER, [growth.row(scale, method) for scale in scales for method in methods]
    table("Stress", header, rows)
    if not rows or not all(cells[-1].startswith("right") for cells in rows):
        raise SystemExit("Not every run gave the right answer at a cost that grows with the work.")


if __name__ == "__main__":
    main()
