"""What each OpenSM on the host runs with: its process, the files that this names, and its log."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

import msgspec

from snapval.platforms.commands import Command
from snapval.platforms.fields import EVERY_LINE, Fields
from snapval.platforms.infiniband import opensm_options
from snapval.platforms.infiniband.ibstat import read_ports
from snapval.platforms.infiniband.opensm_options import DEFAULTS, SECRET, parse_arguments, parse_options, settings_of
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import IbSettings
from snapval.state.infiniband import NO_ENGINE, guid_of
from snapval.state.nvlink import bridge_ports

_FOLDERS = ("/etc/opensm", "/etc/rdma")
"""Where the default files are: on Debian, MLNX_OFED and DOCA, and on Red Hat. UFM names its own with `--config`."""
_DEFAULT_LOG = "/var/log/opensm.log"
_MISSING = "No such file"
_PROCESS = re.compile(r"^ *(\d+) +(\d+) +\S*opensm\b(.*)", re.MULTILINE)
_LOG_WORDS = "-> OpenSM [0-9]|-> Entering |Setting IS_SM|tables configured|: cannot build |No routing engine|num:128 "
_ROUTING = re.compile(r"(\S+) tables configured on all|(\S+): cannot build (?:lid|fwd)|(No routing engine)|num:128 ")


def _processes(output: bytes) -> list[dict[str, str]]:
    found = _PROCESS.findall(output.decode(errors="replace"))
    return [{"pid": pid, "age": age, "arguments": arguments} for pid, age, arguments in found]


def _as_one(name: str) -> Fields:
    return Fields(counters=name, document=lambda output: {name: output.decode(errors="replace")})


PROCESSES = Command(
    "date +%s; ps -ww -C opensm -o pid=,etimes=,args=",
    mask=opensm_options.mask_arguments,
    recorded_as="ps opensm",
    fields=Fields(columns="arguments", counters="pid age", document=_processes),
    added=True,
)
# Comments and keys are left on the host.
_OPTIONS = Command(
    f"grep -aviE '^[[:space:]]*(#|{SECRET}[[:space:]])'",
    mask=opensm_options.mask_options,
    recorded_as="opensm options",
    fields=EVERY_LINE,
)
_EDITED = Command("stat -L -c %Y", recorded_as="opensm options time", fields=_as_one("time"))
_PARTITIONS = Command("grep -av '^#'", recorded_as="opensm partitions", fields=EVERY_LINE)
_LOG = Command(f"grep -aE -e '{_LOG_WORDS}'", recorded_as="opensm log", fields=_as_one("log"))


class _Process(NamedTuple):
    pid: int
    started: int
    arguments: dict[str, str]


class _File(NamedTuple):
    text: str | None
    is_missing: bool = False
    why: str = ""


def read_settings(outputs: Outputs) -> Iterator[IbSettings]:
    """A manager that is not an OpenSM process of this host has no row."""
    if outputs.device is None:
        raise Unreadable("a manager's settings come from several files, so they cannot be read from one")
    own = outputs.once(read_ports)
    if not (ports := {port.guid for port in own if port.runs_sm and port not in bridge_ports(own)}):
        return
    # `ps` exits 1 if it finds none.
    text = outputs.text(PROCESSES) if (found := outputs.raw(PROCESSES)).exit_status != 1 else found.stdout.decode()
    if not (clock := re.match(r"(\d+)\s", text)) or not text.endswith("\n"):
        raise Unreadable("the list of OpenSM's processes is cut short")
    now = int(clock[1])
    rows = [
        _settings(outputs, _Process(int(pid), now - int(age), parse_arguments(arguments.split())), now)
        for pid, age, arguments in _PROCESS.findall(text)
    ]
    for guid in sorted(ports):
        # A process that names no port has the one that is left.
        claims = [row for row in rows if row.guid == guid]
        if not claims and len(ports - {row.guid for row in rows}) == 1:
            claims = [row for row in rows if not row.guid]
        if len(claims) == 1:
            yield msgspec.structs.replace(claims[0], guid=guid)


def _settings(outputs: Outputs, process: _Process, now: int) -> IbSettings:
    named = process.arguments.get("config")
    for path in [named] if named else [f"{folder}/opensm.conf" for folder in _FOLDERS]:
        if not (file := _read(outputs, _OPTIONS, process, path)).is_missing:
            break
    options = DEFAULTS | {"sharp_enabled": "0"} | parse_options(file.text or "") | process.arguments
    log = _read(outputs, _LOG, process, options.get("log_file", _DEFAULT_LOG))
    # OpenSM needs no options file. But if its log is missing too, it may see other files than we do, in a container.
    is_known = file.text is not None or (file.is_missing and not named and not log.is_missing)
    row, unread = settings_of("", options), []
    if is_known:
        folder = PurePosixPath(path).parent if file.text is not None and not named else _FOLDERS[0]
        rules = _read(outputs, _PARTITIONS, process, options.get("partition_config_file", f"{folder}/partitions.conf"))
        if rules.text is not None or rules.is_missing:
            row = msgspec.structs.replace(row, partitions=opensm_options.parse_partitions_file(rules.text or ""))
        else:
            unread.append(rules.why)
    else:
        row = msgspec.structs.replace(settings_of("", process.arguments), details=None)
        unread.append(file.why)
    this_run = re.split(r"(?=-> OpenSM \d)", log.text or "")[-1]
    engine, why = _engine_in_use(this_run, row.engines, is_flushed=options.get("force_log_flush") == "TRUE")
    guid = re.fullmatch(r"(?:0x)?0*([1-9a-f][0-9a-f]*)", options.get("guid", "").lower())
    guid = guid or re.search(r"Setting IS_SM on port 0x([0-9a-f]+)", this_run)
    version = re.match(r"-> OpenSM (\S+)", this_run)
    edited = _read(outputs, _EDITED, process, path).text if file.text is not None else None
    return msgspec.structs.replace(
        row,
        guid=guid_of(guid[1]) if guid else "",
        engine_in_use=engine,
        version=version[1] if version else None,
        pid=process.pid,
        started=process.started,
        read_at=now,
        # The start is known to a second or two.
        edited=bool(edited and edited.strip().isdecimal() and int(edited) > process.started + 2),
        unread="; ".join(filter(None, (*unread, log.why or why))) or None,
    )


def _engine_in_use(log: str, engines: tuple[str, ...] | None, *, is_flushed: bool) -> tuple[str | None, str]:
    """The engine, or why it is not known.

    Unless `force_log_flush` is set, OpenSM writes out only errors and traps at once. The line for an engine that
    failed is then in the file, but that for the engine which routed may not be yet.
    """
    state, *_ = [*re.findall(r"-> Entering (\w+) state", log)[-1:], "MASTER"]
    if state != "MASTER":
        return None, ""
    engine, fell_back, failed = None, False, list[str]()
    why = "its log names no routing engine: it was rotated, or log_flags leaves that out"
    for configured, failure, nothing in _ROUTING.findall(log.rpartition("-> Entering ")[2]):
        if configured or nothing:
            engine, fell_back, failed = configured or NO_ENGINE, bool(failed), []
        elif failure:
            failed.append(failure)
            left = [each for each in engines or () if each not in failed and each != "no_fallback"]
            engine, fell_back = [*left, "minhop"][0] if engines else None, True
        elif fell_back and not is_flushed:
            # A link changed, so the first engine was tried again.
            engine, failed = None, []
            why = "its log may lack the latest sweep; set force_log_flush TRUE"
    return engine, "" if engine else why


def _read(outputs: Outputs, command: Command, process: _Process, path: str) -> _File:
    """The path comes from the host, so it is quoted, and starts with a slash so that it is no option."""
    path = str(PurePosixPath(f"/proc/{process.pid}/cwd", path))
    if path.endswith(("/stdout", "/stderr")) or re.match(r"/dev/(?!shm/)", path):
        return _File(None, why=f"{path} is not a file")
    variant = f" {shlex.quote(path)}"
    command = replace(command, text=command.text + variant, variant=variant, bulky=command is _LOG)
    output = outputs.raw(command)
    # Most sites let anyone read these files, and a narrow sudoers rule for grep is hard to write.
    if "Permission denied" in output.stderr and outputs.device and outputs.device.sudo:
        output = outputs.raw(replace(command, privileged=True))
    # grep exits 1 if no line is left, and so does sudo when it refuses.
    if output.exit_status == 0 or (output.exit_status == 1 and not output.stderr.strip()):
        text = output.stdout.decode(errors="replace")
        return _File(text) if text[-1:] in ("", "\n") else _File(None, why=f"{path} was cut short")
    said = output.stderr.strip().rpartition(": ")[2][:100]
    return _File(None, _MISSING in said, f"{path} could not be read: {said or 'no answer'}")
