"""Runs one trial, as the first process of its namespaces, and prints its outcome in a few words."""

import sys
from random import Random

from faulting import crowds, files, kills, limits, places, scribbles, stage

TRIALS = {name: trial for module in [kills, places, limits, crowds, scribbles, files] for name, trial in module.TRIALS.items()}

if __name__ == "__main__":
    name, variant, seed = sys.argv[1:]
    stage.enter()
    try:
        print(TRIALS[name][0](variant, Random(f"{name} {variant} {seed}")))
    except stage.Breach as breach:
        raise SystemExit(str(breach)) from None
