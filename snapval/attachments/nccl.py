"""nccl-tests, as text or as `-J` writes it. The text is read from 2017's layout on."""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from statistics import fmean
from typing import Any

from snapval.attachments import logs
from snapval.attachments.collectives import COLLECTIVE, Line, collective_of
from snapval.attachments.files import Attachment
from snapval.attachments.kind import Kind, Tables
from snapval.platforms.platform import Unreadable
from snapval.state import THROUGHPUT, Measurement
from snapval.state.attachments import MICROSECONDS, Outcome
from snapval.words import count, natural

TOOL = "nccl-tests"
SMALLEST_FOR_BANDWIDTH = 1 << 20
"""Bytes. A run whose messages are all smaller is a test of latency."""

_OPENING = re.compile(r"(?:# *)?nThread \d+ nGpus \d+")
_NAMED = re.compile(r"Collective test starting: *(\S+)")
_RANK = re.compile(r"\bRank +(?P<rank>\d+) (?:Group +(?P<group>\d+) )?(?:Pid +\d+ )?on +(?P<host>\S+) +device")
_HEADER = re.compile(r"\b(?:size +count|bytes +N) +type\b.*busbw.*")
_FOOTER = re.compile(r"Out of bounds values *: *(\d+)")
_TOO_SLOW = re.compile(r"Avg bus bandwidth *: *\S+ +FAILED")
_FAILURE = re.compile(
    r"\b((?:Test )?(?:NCCL|CUDA|Cuda|HIP) failure|Test failure|Test timeout)(?: \(\d+s\))? \S+:\d+(.*)"
)
_ROW = re.compile(r"(?<![\w.])(\d{1,19}) +(\d{1,19}) +([a-z]\w*)(?: +([a-z]+))?(?: +(-?\d+))?\s+(?=\d)")
_FIGURE = re.compile(r"-?(?:\d+\.?\d*(?:e[+-]?\d+)?|nan|inf)|N/A")
_DEBUG = re.compile(r":\d+:\d+ \[\d+\] (?:\S+ )?NCCL (?:INFO|WARN|TRACE)\b")
_TAG = re.compile(r"\[[^\[\]]*\]<std(?:out|err)>:")
"""mpirun labels each write, and so each part of a row."""
_JSON = re.compile(r'\{\s*"version"\s*:\s*\d+\s*,\s*"start_time"')
# To the end of the text if the list is cut. A bracket with no comma after it is in a launcher's label.
_ENVIRONMENT = re.compile(r'"env"\s*:\s*\[(?:[^"\]]++|"(?:[^"\\]++|\\.?)*+"?|\](?!\s*[,}]))*+\]?', re.DOTALL)
_FIRST_LINE = re.compile(rf'{_OPENING.pattern}|"version" *: *\d+, *$')
_MARKS = ("nThread ", "Collective test", "busbw", " failure ", "Test timeout", '"start_time"')


@dataclass
class _Run:
    name: str = ""
    opened: bool = False
    ranks: list[str] = field(default_factory=list)
    """The host of each."""
    groups: set[int] = field(default_factory=set)
    columns: list[str] = field(default_factory=list)
    results: list[Line] = field(default_factory=list)
    wrong: int | None = None
    """As the footer has it. None if there is no footer."""
    error: str = ""
    lines: list[str] = field(default_factory=list)

    @property
    def has_begun(self) -> bool:
        return bool(self.opened or self.ranks or self.columns or self.error)


def _recognises(text: str) -> bool:
    if not any(mark in text for mark in _MARKS):
        return False
    text = logs.plain(text)
    return _has_json(text) or any(each.search(text) for each in (_OPENING, _NAMED, _HEADER, _FAILURE))


def _has_json(text: str) -> bool:
    return '"nccl_version"' in text or bool(_JSON.search(text) and '"args"' in text and '"env"' in text)


def _mask(text: str) -> str:
    return _ENVIRONMENT.sub('"env":[]', logs.plain(text))


def read(attachment: Attachment) -> Tables:
    streams = logs.streams(attachment.text, _FIRST_LINE, ("nThread ", '"version"'))
    runs = [run for lines in streams for run in _text_runs(lines, attachment.name)]
    if _has_json(attachment.text):
        runs += _json_runs("\n".join(line for lines in streams for line in lines))
    rows: list[Measurement] = []
    seen: Counter[tuple[str, tuple[str, ...]]] = Counter()
    for run in runs:
        by_operation = defaultdict(list)
        for line in run.results:
            by_operation[line.type, line.operation].append(line)
        for lines in by_operation.values() or [[]]:
            rows.append(_row(run, lines, attachment, len(rows) + 1, seen))
    return {THROUGHPUT: rows}


KIND = Kind(TOOL, _recognises, read, _mask)


def _text_runs(lines: list[str], file: str) -> Iterator[_Run]:
    run, ended, hint = _Run(), None, file
    for line in _without_debug(lines):
        if run.columns and run.wrong is None and (result := _result(run.columns, line)):
            run.results.append(result)
        elif found := _FAILURE.search(line):
            if run.wrong is not None and not run.wrong and not run.error:
                ended, run = run, _Run()  # The next test failed before it printed anything.
            reason = found[2].strip(" '/")
            run.error = run.error or found[1].removeprefix("Test ") + (f": {reason}" if reason else "")
        elif found := _NAMED.search(line) or _OPENING.search(line):
            if run.has_begun or (found.re is _NAMED and run.name):
                ended, run = run, _Run()
            run.name, run.opened = (found[1], False) if found.re is _NAMED else (run.name or f"?{hint}", True)
        elif found := _RANK.search(line) or _HEADER.search(line):
            if run.columns:
                ended, run = run, _Run(f"?{hint}")
            if found.re is _RANK:
                if found["rank"] == "0" and run.ranks:
                    raise Unreadable(logs.MIXED)
                run.ranks.append(found["host"])
                run.groups.add(int(found["group"] or 0))
            else:
                run.name = run.name or f"?{hint}"
                run.columns = [word for word in found[0].split()[3:] if word not in ("redop", "op", "root")]
        elif found := _FOOTER.search(line):
            if run.wrong is not None:
                raise Unreadable(logs.MIXED)
            run.wrong = int(found[1])
        elif _TOO_SLOW.search(line):
            run.error = "it was below NCCL_TESTS_MIN_BW"
        else:
            hint = found[0] if (found := COLLECTIVE.search(line)) else hint
            continue
        run.lines.append(line)
        if ended:
            yield ended
            ended = None
    if run.has_begun or run.name:
        yield run


def _without_debug(lines: list[str]) -> Iterator[str]:
    """A row is printed in three parts as it is measured, and NCCL_DEBUG's lines may come between them."""
    hosts: set[str] = set()
    lengths: list[int] = []
    begun = ""
    for line in (_TAG.sub(" ", line[: logs.LONGEST_LINE]) for line in lines):
        if " NCCL " in line and (debug := _DEBUG.search(line)):
            before = line[: debug.start()]
            host = next((before[-length:] for length in lengths if before[-length:] in hosts), "")
            if host and (before := before.removesuffix(host)):
                begun += before if _ROW.search(f"{before} 0") or (begun and "." in before and ":" not in before) else ""
        elif begun and (not line.strip() or line.startswith("NCCL version")):
            continue
        else:
            if rank := _RANK.search(line):
                hosts |= {rank["host"], rank["host"].partition(".")[0]}
                lengths = sorted({*lengths, len(rank["host"]), len(rank["host"].partition(".")[0])}, reverse=True)
            yield f"{begun} {line}" if begun and not _FAILURE.search(line) else line
            begun = ""


def _result(columns: list[str], line: str) -> Line | None:
    """`columns` are those from the first time on. The ones before it differ by collective and release."""
    if not (found := _ROW.search(line)):
        return None
    # A timestamp may follow the figures, or whatever another program wrote before the line had ended.
    root, words = found[5], list(takewhile(_FIGURE.fullmatch, line[found.end() :].split()))
    measured = [column for column in columns if column != "timestamp"]
    # A time of 10,000 us or more has no decimals, and so looks like a root.
    if root and int(root) >= 10_000 and len(words) == len(measured) - 1:
        root, words = "", [root, *words]
    if len(words) != len(measured) and not (len(words) > len(measured) and "timestamp" in columns):
        return None
    values = defaultdict(list)
    for column, word in zip(measured, words, strict=False):
        values[column].append(word)
    try:
        times, algorithm, bus = (list(map(float, values[name])) for name in (measured[0], "algbw", "busbw"))
        wrong = [None if word == "N/A" else float(word) for word in values["#wrong"]]
    except ValueError:
        return None
    # The first layout has no #wrong, error or units: it gives `res`, and milliseconds.
    time = fmean(times) * (1000 if "res" in measured else 1)
    operation = "" if found[4] in (None, "none") else found[4]
    return Line(
        int(found[1]), int(found[2]), found[3], operation, int(root or -1), time, fmean(algorithm), fmean(bus), wrong
    )


def _json_runs(text: str) -> Iterator[_Run]:
    starts = [found.start() for found in _JSON.finditer(text)] or [text.index("{")]
    for part in map(text.__getitem__, map(slice, starts, [*starts[1:], None])):
        try:
            # The standard library's decoder, since it can stop where the JSON ends and other lines go on.
            report = json.JSONDecoder(strict=False).raw_decode(part)[0]
        except json.JSONDecodeError:
            if '"out_of_bounds"' in part:
                raise
            # The file is written as the run goes, so one that hung or failed leaves it cut.
            program = re.search(r'"args"\s*:\s*\[\s*"([^"]*)', part)
            yield _Run(
                program[1] if program else "", ranks=re.findall(r'"hostname"\s*:\s*"([^"]*)"', part), lines=[part]
            )
            continue
        devices = report.get("config", {}).get("devices", ())
        run = _Run(report["args"][0], ranks=[str(device["hostname"]) for device in devices], lines=[repr(report)])
        run.groups = {device.get("group", 0) for device in devices}
        run.results = list(filter(None, map(_json_result, report.get("results", ()))))
        if footer := report.get("out_of_bounds"):
            run.wrong = int(footer["count"]) or int(_is_false(footer.get("okay")))
        if _is_false(report.get("average_bus_bandwidth", {}).get("okay")):
            run.error = "it was below NCCL_TESTS_MIN_BW"
        elif not footer:
            run.error = " ".join(filter(None, report.get("errors", ())))[:200]
        yield run


def _is_false(flag: object) -> bool:
    """The JSON has its booleans as strings."""
    return str(flag).lower() == "false"


def _json_result(result: dict[str, Any]) -> Line | None:
    if not (halves := [half for name in ("out_of_place", "in_place") if (half := result.get(name))]):
        return None
    time = fmean(float(half.get("time", half.get("cpu_time"))) for half in halves)
    algorithm, bus = (fmean(float(half[name]) for half in halves) for name in ("alg_bw", "bus_bw"))
    operation, root = str(result["redop"]).replace("none", ""), int(result.get("root", -1))
    wrong = [None if half.get("nwrong") is None else float(half["nwrong"]) for half in halves]
    return Line(
        int(result["size"]), int(result["count"]), str(result["type"]), operation, root, time, algorithm, bus, wrong
    )


def _row(
    run: _Run, lines: list[Line], attachment: Attachment, number: int, seen: Counter[tuple[str, tuple[str, ...]]]
) -> Measurement:
    ranks, groups = len(run.ranks), max(len(run.groups), 1)
    test = collective_of(run.name, lines, ranks // groups) or TOOL
    parameters = [f"ranks={ranks}"] if ranks else []
    parameters += [f"groups={groups}"] if groups > 1 else []
    parameters += [f"type={line.type}" for line in lines[:1]]
    parameters += [f"op={line.operation}" for line in lines[:1] if line.operation and "reduce" in test]
    servers = tuple(sorted(set(run.ranks) - {"localhost"}, key=natural))
    if lines and (" or " in test or test == TOOL):
        # These may be different collectives, and so are no repeats of each other.
        seen[test, servers] += 1
        parameters += [f"position={seen[test, servers]}", *([] if attachment.alone else [f"file={attachment.name}"])]
    is_latency = max((line.size for line in lines), default=0) < SMALLEST_FOR_BANDWIDTH
    by_size = defaultdict(list)
    for line in lines:
        value = line.time if is_latency else line.bus
        by_size[line.size].append(value if math.isfinite(value) else 0)
    results = tuple((size, round(fmean(values), 4)) for size, values in sorted(by_size.items()) if size)
    outcome, problem = _outcome(run, results)
    return Measurement(
        file=attachment.name,
        number=number,
        test=test,
        parameters=tuple(parameters),
        servers=servers,
        place="" if attachment.alone else attachment.name,
        outcome=outcome,
        problem=problem,
        unit="" if not results else MICROSECONDS if is_latency else "GB/s",
        results=results,
        digest=logs.digest(run.lines),
    )


def _outcome(run: _Run, results: tuple[tuple[int, float], ...]) -> tuple[Outcome, str]:
    if bad := [line.size for line in run.results if any(line.wrong)]:
        return "wrong data", f"values were wrong at {count(len(bad), 'size')}, from {min(bad):,} bytes"
    if run.wrong:
        return "wrong data", "values were out of bounds"
    if run.error:
        return "failed", run.error
    if run.wrong is None:
        return "hung", f"its output stops {f'after {results[-1][0]:,} bytes' if results else 'before any result'}"
    if not results or not results[-1][1]:
        return "no measurement", "it reported zero" if results else "no row of its table could be read"
    return "measured", ""
