"""Measures what --method contention costs a lock. docs/benchmark.md gives the method."""

from harness import output, rotated, spread, table, timed

TOOLS = {"plain": [], "recorded": ["./vesper", "record", "--method", "contention", "-o", "run.vsp", "--"]}
PAIRS = ["Mutex, in a program with one thread", "Mutex", "Read-write lock, to read", "Read-write lock, to write", "Semaphore"]


def row(name: str, plain: list[float], recorded: list[float]) -> list[str]:
    return [name, spread(plain), spread(recorded), spread([after / before for before, after in zip(plain, recorded)])]


def measure(rounds: int) -> None:
    pairs: dict[str, list[list[float]]] = {tool: [] for tool in TOOLS}
    fights: dict[str, list[float]] = {tool: [] for tool in TOOLS}
    for turn in range(rounds):
        for tool in rotated(list(TOOLS), turn):
            pairs[tool].append([float(line) for line in output([*TOOLS[tool], "./pairs"]).split()])
            fights[tool].append(timed(TOOLS[tool], ["./fights"]).target_s)
    rows = [row(name, *([run[index] for run in pairs[tool]] for tool in TOOLS)) for index, name in enumerate(PAIRS)]
    table("An uncontended lock and unlock, in ns", ["Lock", "Plain", "Recorded", "Ratio; target 1.5"], rows)
    table("Contended, in seconds", ["Program", "Plain", "Recorded", "Ratio"], [row("Four threads on one mutex", *fights.values())])
