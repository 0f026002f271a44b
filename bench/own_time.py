"""Each function's own share of user-mode time, from a sampled and an instrumented call tree, in the same terms."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Row = dict[str, Any]

# A probe knows a library function by the name that was called; a sample, by the code that it led to.
DECORATION = re.compile(r"^_*(GI_+)?(libc_|int_)?|(_chk|_l|_usercnt)?(_(evex|avx|sse|ssse|erms).*)?(@.*)?$")
SAME_CODE = {
    "memcpy": "memcpy, memmove",
    "memmove": "memcpy, memmove",
    "strcmp": "strcmp, strcoll",
    "strcoll": "strcmp, strcoll",
    "malloc": "malloc, realloc",
    "realloc": "malloc, realloc",
    "bcmp": "memcmp",
    "cfree": "free",
}


def library_name(function: str) -> str:
    name = DECORATION.sub("", function)
    return SAME_CODE.get(name, name)


def stacks(tree: dict[str, Any]) -> Iterator[list[Row]]:
    """Each row below the program's, last in a list of its callers."""
    path: list[Row] = []
    for row in tree["rows"]:
        path[row["depth"] :] = [row]
        if row["depth"]:
            yield path[1:]


def percentages(amounts: Counter[str]) -> dict[str, float]:
    total = amounts.total()
    return {name: 100 * amount / total for name, amount in amounts.items()}


@dataclass
class Probed:
    """What has a row in an instrumented profile."""

    modules: set[str]
    functions: set[str]
    library_calls: set[tuple[str, str]]

    @staticmethod
    def of(tree: dict[str, Any]) -> "Probed":
        probed = Probed({Path(module["path"]).name for module in tree["quality"]["modules"]}, set(), set())
        for *callers, row in stacks(tree):
            if row["module"] in probed.modules:
                probed.functions.add(row["function"])
            elif callers:
                probed.library_calls.add((callers[-1]["function"], library_name(row["function"])))
        return probed

    def owner(self, stack: list[Row]) -> str:
        """The innermost function of a sampled stack that has a row."""
        owner, is_called_by_owner = "[no probes]", False
        for frame in (frame for frame in stack if not frame["inlined"]):
            name = frame["function"]
            if frame["module"] in self.modules and name in self.functions:
                owner, is_called_by_owner = name, True
                continue
            if is_called_by_owner and (owner, library_name(name)) in self.library_calls:
                owner = library_name(name)
            is_called_by_owner = False
        return owner

    def sampled_shares(self, tree: dict[str, Any]) -> dict[str, float]:
        samples: Counter[str] = Counter()
        for stack in stacks(tree):
            if stack[-1]["exclusive_samples"] and stack[-1]["function"] != "[kernel]":
                samples[self.owner(stack)] += stack[-1]["exclusive_samples"]
        return percentages(samples)

    def instrumented_shares(self, functions: dict[str, Any]) -> dict[str, float]:
        times: Counter[str] = Counter()
        for row in functions["rows"]:
            name = row["function"] if row["module"] in self.modules else library_name(row["function"])
            times[name] += row["application_exclusive_ns"] or 0
        return percentages(times)
