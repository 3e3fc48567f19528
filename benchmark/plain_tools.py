"""What people do without snapval. This is a script that imports nothing of ours, so that any Python can run it.

    plain_tools.py load|load-without-gc FILE...
    plain_tools.py deepdiff|genie ONE_IN LOST_ADDRESS BEFORE AFTER [BEFORE AFTER]...

It prints the CPU and wall seconds of the work alone, without imports, and for a diff without loading.
"""

import gc
import json
import re
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any
from zlib import crc32

_ROUTE_OR_MAC = re.compile(r"\[\d\]:|[\d.]+/\d+$|(\w\w:){5}")
_PASSING = ["uptime", "bestpath", "selectionReason"]


def load(path: str) -> list[Any]:
    """FRR prints a document for each VRF, and `json.loads` takes one at a time."""
    first, *others = Path(path).read_bytes().split(b"\n{")
    return [json.loads(document) for document in (first, *(b"{" + other for other in others))]


def thinned(value: Any, one_in: int, kept: str) -> Any:
    """The same routes are left on both sides."""
    if not isinstance(value, dict):
        return value
    return {
        key: thinned(member, one_in, kept)
        for key, member in value.items()
        if not _ROUTE_OR_MAC.match(key) or kept in key or crc32(key.encode()) % one_in == 0
    }


def differ(tool: str) -> Callable[[Any, Any], object]:
    if tool == "deepdiff":
        deep_diff = import_module("deepdiff").DeepDiff
        return lambda before, after: deep_diff(before, after, threshold_to_diff_deeper=0)
    genie_diff = import_module("genie.utils.diff").Diff

    def find(before: Any, after: Any) -> object:
        found = genie_diff(before, after, exclude=_PASSING)
        found.findDiff()
        return found

    return find


def timed(work: Callable[[], object]) -> None:
    cpu, wall = time.process_time(), time.perf_counter()
    work()
    print(time.process_time() - cpu, time.perf_counter() - wall)


def main(tool: str, *arguments: str) -> None:
    if tool == "load-without-gc":
        gc.disable()
    if tool.startswith("load"):
        timed(lambda: [len(load(path)) for path in arguments])
        return
    diff, (one_in, lost, *paths) = differ(tool), arguments
    tables = [[thinned(document, int(one_in), lost) for document in load(path)] for path in paths]
    pairs = [pair for sides in zip(tables[::2], tables[1::2], strict=True) for pair in zip(*sides, strict=True)]
    found: list[object] = []
    timed(lambda: found.extend(diff(before, after) for before, after in pairs))
    if not any(lost in str(each) for each in found):
        sys.exit(f"{tool} did not find that {lost} was lost")


if __name__ == "__main__":
    main(*sys.argv[1:])
