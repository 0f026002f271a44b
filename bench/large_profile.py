"""Writes a made-up profile of a million samples on 200,000 call paths, in the format of docs/format.md."""

import random
import struct
import subprocess
import zlib
from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path

SAMPLES, PATHS, FUNCTIONS, FILES, THREADS = 1_000_000, 200_000, 10_000, 200, 16
LINES_PER_FUNCTION, DEEPEST = 8, 40
SLICE_NS, SLICES = 100_000_000, 625


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(tag: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return varint(tag << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(tag << 3 | 2) + varint(len(data)) + data


def packed(tag: int, values: Iterable[int]) -> bytes:
    return field(tag, b"".join(map(varint, values)))


def chunk(kind: int, sequence: int, payload: bytes) -> bytes:
    head = struct.pack("<III", kind, len(payload), sequence)
    return head + struct.pack("<I", zlib.crc32(head + payload)) + payload


def run() -> bytes:
    end_ns = SLICE_NS * SLICES
    sampling = field(1, "cpu") + field(2, 1_000_000) + field(4, "perf")
    parts = [
        field(1, field(2, field(1, "samples")) + field(3, sampling) + field(4, "./large") + field(8, end_ns) + field(9, THREADS)),
        field(3, field(2, 100) + field(4, "large") + field(8, end_ns) + field(11, 0)),
        field(5, field(3, "/home/user/large") + field(5, 3)),
        *(field(4, field(1, id) + field(3, 100 + id) + field(4, f"worker-{id}")) for id in range(THREADS)),
    ]
    return b"".join(parts)


def code() -> bytes:
    """Location `i` is a line of function `i // LINES_PER_FUNCTION`."""
    symbols = [field(1, f"/home/user/src/part{file}.cpp") for file in range(FILES)]
    for id in range(FUNCTIONS):
        file, line = id % FILES, 1 + id // FILES * LINES_PER_FUNCTION
        name = f"large::Part{file}::step{id}(std::vector<int> const&)"
        symbols.append(field(2, field(1, name) + field(3, id * 256) + field(4, file) + field(5, line)))
        for offset in range(LINES_PER_FUNCTION):
            frame = field(1, id) + field(2, file) + field(3, line + offset)
            symbols.append(field(3, field(1, frame) + field(2, "add rax, rbx")))
    locations = range(FUNCTIONS * LINES_PER_FUNCTION)
    columns = packed(6, (0 for _ in locations)) + packed(7, (id * 32 for id in locations)) + packed(8, (0 for _ in locations))
    return columns + field(12, b"".join(symbols))


def paths(chance: random.Random) -> bytes:
    """No two siblings are of one function, so the call tree has a row for each path."""
    distances, locations, depths, taken = [0], [0], [0], set()
    while (id := len(depths)) < PATHS:
        parent, function = chance.randrange(id * 2 // 3 - 1 if id > 20 else 0, id), int(FUNCTIONS * chance.random() ** 3)
        if depths[parent] < DEEPEST and (parent, function) not in taken:
            taken.add((parent, function))
            distances.append(id - parent)
            depths.append(depths[parent] + 1)
            locations.append(function * LINES_PER_FUNCTION + chance.randrange(LINES_PER_FUNCTION))
    return packed(9, distances) + packed(10, locations)


def slices(chance: random.Random) -> bytes:
    """Each path has a sample, and the others follow Zipf's law. Each sample has a row of its own."""
    ranked = chance.sample(range(PATHS), PATHS)
    weights = list(accumulate(1 / (rank + 1) for rank in range(PATHS)))
    samples = ranked + chance.choices(ranked, cum_weights=weights, k=SAMPLES - PATHS)
    chance.shuffle(samples)
    rows = SAMPLES // SLICES
    threads, values = packed(3, (row % THREADS for row in range(rows))), field(5, packed(1, [1] * rows))
    return b"".join(
        field(11, field(1, index * SLICE_NS) + field(2, SLICE_NS) + threads + packed(4, samples[index * rows :][:rows]) + values)
        for index in range(SLICES)
    )


def write(file: Path) -> None:
    chance = random.Random(1)
    update = run() + code() + paths(chance) + slices(chance)
    payload = subprocess.run(["zstd", "-c"], input=update, stdout=subprocess.PIPE, check=True).stdout
    file.write_bytes(b"\x89VESPER\r\n\x1a\n\0" + struct.pack("<I", 1) + chunk(0x80000001, 0, payload) + chunk(0x80000002, 1, b""))
