"""perftest: `ib_write_bw`, `ib_read_lat` and the others, as text or as `--out_json` writes them."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from ipaddress import IPv6Address
from statistics import median

from snapval.attachments import logs
from snapval.attachments.files import Attachment
from snapval.attachments.kind import Kind
from snapval.platforms.platform import Unreadable
from snapval.state import THROUGHPUT, Measurement
from snapval.state.attachments import MICROSECONDS, Outcome

TOOL = "perftest"

_NAME = r"(?:RDMA[_ ](?:Write|Read)|Send|Atomic|Read Req)[\w -]{0,40}?[_ ](?:BW|Latency)[\w -]{0,25}?[_ ]Test"
_TITLE = re.compile(rf"{_NAME}(?= *$)", re.MULTILINE)
_JSON = re.compile(r"\btest_info\"? *: *\{")
_OPENING = re.compile(rf"{_TITLE.pattern}|\"?test_info\"? *: *\{{ *$")
_HEADER = re.compile(r"#bytes\s+#(?:sl|iterations).*")
_WAITING = re.compile(r"\* Waiting for client to connect")
_ERROR = re.compile(
    r"(?:Couldn't (?:connect to \S+:\d+|listen to port \d+|get context for the device|create IB resources"
    r"|allocate MR.*|set the link layer)|Did not detect devices|IB device \S+ not found|Port number \d+ state is \w+"
    r"|Unable to (?:find the Infiniband/RoCE device|init the socket connection|set up socket connection"
    r"|Connect the HCA's through the link|perform rdma_\w+ function|create RDMA_CM resources|read (?:from|to) socket"
    r"/rdma_cm)|Completion with error at \w+"
    r"|Failed to (?:complete run_iter\w+ function successfully|modify QP \d+ to RT."
    r"|exchange .* between server and clients|negotiate parameters)|Parser function exited with Error"
    r"|Error: (?:BW result|Msg rate) +is below \w+ limit|VALIDATION: FAILED.*)(?= *$)",
    re.MULTILINE,
)
_SETTING = re.compile(r"(Device|Number of qps|Connection type|Mtu|Post List|Dual-port|TX depth)\s*: *([\w.-]+)")
_ADDRESS = re.compile(r"(local|remote) address: +LID (\w+)")
_GID = re.compile(r"\bGID: ((?:\d{1,3}:){15}\d{1,3})")
_GPU = re.compile(r"allocated GPU buffer|cuMemAlloc\(\)|initializing CUDA|Using ROCm Device|Use \w+ memory *: ON")
_FIGURE = re.compile(r"-?(?:\d+\.\d+|nan|inf)")
_ROW = re.compile(rf"[1-9]\d* \d+(?: \d+)?(?: {_FIGURE.pattern})+")
# Before 2024 the JSON had no quotes, and commas to spare, so it is read as pairs of a name and a value.
_PAIR = re.compile(r"\b(\w+)\"? *: *\"?([\w.-]+)\"?(?= *(?:[,}]|$))", re.MULTILINE)

_MARKS = (" Test", "Waiting for client", "Couldn't ", "Unable to ", "Did not detect", "Completion with", "Failed to ")
"""Output with no table has one of these. They spare other large files the search."""

_PARAMETERS = {"Number of qps": "qps", "Connection type": "connection", "Mtu": "mtu", "Post List": "post_list"}
_GBPS_PER_MIBPS = 8 * 2**20 / 1e9
"""Older releases write MB/sec for the same unit."""


@dataclass
class _Run:
    title: str = ""
    settings: dict[str, str] = field(default_factory=dict)
    on_gpu: bool = False
    is_server: bool = False
    ends: dict[str, dict[str, str]] = field(default_factory=lambda: {"local": {}, "remote": {}})
    """For each side, the best name of each address that it has, by the address's LID or GID."""
    columns: list[str] = field(default_factory=list)
    unit: str = ""
    results: dict[int, list[float]] = field(default_factory=dict)
    closed: bool = False
    error: str = ""
    lines: list[str] = field(default_factory=list)

    @property
    def has_begun(self) -> bool:
        return bool(self.ends["local"] or self.columns or self.error)


def _recognises(text: str) -> bool:
    if "#bytes" in text or "test_info" in text:
        return bool(_HEADER.search(text) or _JSON.search(text))
    if not any(mark in text for mark in _MARKS):
        return False
    text = logs.plain(text)
    return any(pattern.search(text) for pattern in (_TITLE, _WAITING, _ERROR))


def runs_in(attachment: Attachment) -> list[Measurement]:
    streams = logs.streams(attachment.text, _OPENING, ("Test", "test_info"))
    runs = [run for lines in streams for run in _text_runs(lines)]
    runs += _json_runs("\n".join(line for lines in streams for line in lines), attachment.modified)
    # The server of these two tests takes no part in them, and prints no result.
    runs = [
        run for run in runs if not (run.is_server and re.match("(RDMA.Read|Atomic).*Latency", run.title)) or run.error
    ]
    return [_row(run, attachment, number) for number, run in enumerate(runs, 1)]


KIND = Kind(TOOL, _recognises, lambda attachment: {THROUGHPUT: runs_in(attachment)})


def _text_runs(lines: list[str]) -> Iterator[_Run]:
    run, side = _Run(), "local"
    for line in (line[: logs.LONGEST_LINE] for line in lines):
        if run.columns and _add_row(run, line):
            run.closed = False
        elif "-----" in line:
            run.closed = bool(run.results)
            continue
        elif found := _HEADER.search(line):
            if run.results:
                yield run
                run = _Run(run.title, run.settings, run.on_gpu, run.is_server, run.ends)
            run.columns = re.split(r"(?<=[\]s])\s+(?!average)", found[0].strip())
        elif found := _ADDRESS.search(line):
            side = found[1]
            run.ends[side][found[2]] = f"LID {int(found[2], 16)}" if int(found[2], 16) else ""
        elif found := _GID.search(line):
            gid = IPv6Address(bytes(map(int, found[1].split(":"))))
            if int(gid):
                known = {key: name for key, name in run.ends[side].items() if ":" in key}
                run.ends[side] = known | {found[1]: str(gid.ipv4_mapped or gid)}
        elif settings := _SETTING.findall(line):
            run.settings |= settings
        elif found := _ERROR.search(line):
            # Only these can follow a whole result. Any other is of a later run that failed before its title.
            if run.closed and not re.match("Error|VALIDATION|Failed to exchange|Unable to read", found[0]):
                yield run
                run = _Run()
            run.error = run.error or found[0]
        elif found := _TITLE.search(line) or _WAITING.search(line) or _GPU.search(line):
            if found.re is _GPU and ("deallocat" in line or (run.has_begun and not run.closed and not run.error)):
                continue
            # A client and its server that write to one file both give their titles before either gives its address.
            if run.has_begun or (found.re is _TITLE and run.title not in ("", found[0])):
                yield run
                run = _Run()
            run.title = found[0] if found.re is _TITLE else run.title
            run.on_gpu |= found.re is _GPU
            run.is_server |= found.re is _WAITING
        else:
            continue
        run.lines.append(line)
    if run.title or run.has_begun or run.is_server:
        yield run


def _add_row(run: _Run, line: str) -> bool:
    """A row is the last figures of a line, so it does not matter what others wrote before or after them."""
    words = line.split()
    while words and not _FIGURE.fullmatch(words[-1]):
        words.pop()
    words = words[-len(run.columns) :]
    if len(words) < len(run.columns) or not _ROW.fullmatch(" ".join(words)):
        return False
    values = {column.partition("[")[0]: float(word) for column, word in zip(run.columns, words, strict=True)}
    if "BW average" in values:
        in_gbps = any("[Gb/" in column for column in run.columns)
        _add(
            run, values["#bytes"], _gbps(values["BW average"], values["#bytes"], values.get("MsgRate"), in_gbps), "Gb/s"
        )
    else:
        _add(run, values["#bytes"], values.get("t_typical") or values.get("t_avg", 0), MICROSECONDS)
    return True


def _add(run: _Run, size: float, value: float, unit: str) -> None:
    run.unit = unit
    run.results.setdefault(int(size), []).append(value if math.isfinite(value) and value > 0 else 0)


def _gbps(average: float, size: float, rate: float | None, in_gbps: bool | None) -> float:
    """The message rate gives the unit, which the JSON leaves out, and more digits than a small average has."""
    by_rate = (rate or 0) * size * 8 / 1000
    if in_gbps is None:
        in_gbps = average < 10 * by_rate
    if 0 < average < 1 and by_rate:
        return by_rate
    return average if in_gbps else average * _GBPS_PER_MIBPS


def _json_runs(text: str, modified: int) -> Iterator[_Run]:
    parts = _JSON.split(text)[1:] if "test_info" in text else []
    # A tool that sorts the keys puts the results first.
    for part in [text] if len(parts) == 1 and "MsgSize" not in parts[0] else parts:
        pairs: dict[str, str] = dict(reversed(_PAIR.findall(part)))
        # Two runs at line rate may write the same file, so its time is part of what tells them apart.
        run = _Run(pairs.get("test", ""), {name.replace("_", " "): value for name, value in pairs.items()}, closed=True)
        run.lines = [str(modified), *pairs.values()]
        run.on_gpu = "cuda_device" in pairs or "ON" in (pairs.get("Use_ROCm_memory"), pairs.get("Use_MUSA_memory"))
        if "MsgSize" not in pairs or part.count("}") < 2:
            raise Unreadable("perftest's JSON is cut short, or was written with --output")
        size = float(pairs["MsgSize"])
        if "BW_average" in pairs:
            _add(run, size, _gbps(float(pairs["BW_average"]), size, float(pairs["MsgRate"]), None), "Gb/s")
        else:
            _add(run, size, float(pairs.get("t_typical") or pairs["t_avg"]), MICROSECONDS)
        yield run


def _row(run: _Run, attachment: Attachment, number: int) -> Measurement:
    local, remote = (list(run.ends[side].values()) for side in ("local", "remote"))
    if len({*local, *remote}) > 2 and run.settings.get("Dual-port") != "ON":
        raise Unreadable(logs.MIXED)
    ends = [*local[:1], *[end for end in remote if end not in local[:1]][:1]] if remote else []
    ends = ends * 2 if len(ends) == 1 else ends
    if len(set(local)) > 1:
        ends.sort()  # Both sides wrote here, in any order.
    # Only the client of a bandwidth test has a send queue, unless both send.
    elif run.is_server or ("TX depth" not in run.settings and "Mtu" in run.settings):
        ends.reverse()
    parameters = [f"{name}={run.settings[key]}" for key, name in _PARAMETERS.items() if key in run.settings]
    results = tuple((size, round(median(values), 6)) for size, values in sorted(run.results.items()))
    outcome, problem = _outcome(run, results)
    return Measurement(
        file=attachment.name,
        number=number,
        test=_test(run),
        parameters=(*parameters, *(["memory=GPU"] if run.on_gpu else [])),
        ends=tuple(ends) if all(ends) else (),
        adapter=run.settings.get("Device", ""),
        place="" if attachment.alone else attachment.name,
        outcome=outcome,
        problem=problem,
        unit=run.unit,
        results=results,
        digest=logs.digest(run.lines),
    )


def _outcome(run: _Run, results: tuple[tuple[int, float], ...]) -> tuple[Outcome, str]:
    if run.error:
        return "wrong data" if run.error.startswith("VALIDATION") else "failed", run.error
    if not results:
        return (
            "hung",
            "no client connected" if run.is_server and not run.title else "its output stops before any result",
        )
    # One row is a whole result even if the line under it was not copied.
    if len(results) > 1 and not run.closed:
        return "hung", f"its output stops after {results[-1][0]:,} bytes"
    if not results[0 if run.unit == MICROSECONDS else -1][1]:
        return "no measurement", "it reported zero"
    return "measured", ""


def _test(run: _Run) -> str:
    title = run.title.lower().replace("_", " ")
    if not (verb := re.search("write|read|send|atomic", title)):
        return TOOL
    variants = [word for word in ("imm", "cmp and swap", "bidirectional", "multicast") if word in title]
    return " ".join([f"ib_{verb[0]}_{'lat' if 'latency' in title else 'bw'}", *variants])
