"""Running `ansible-inventory`. An inventory of which it skips or would lose a part is refused."""

import codecs
import json
import math
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from snapval.inventory import values
from snapval.inventory.files import Mistake, decoded, mistakes_in, read_bytes
from snapval.inventory.yaml_nodes import YAML_SUFFIXES
from snapval.words import duration

PROGRAM = "ansible-inventory"
TIMEOUT = 180

_VARIABLE_FOLDERS = ("group_vars", "host_vars")
_ENVIRONMENT = {
    # Otherwise a source that cannot be parsed is a warning, and the exit code 0.
    "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "true",
    "ANSIBLE_INVENTORY_UNPARSED_FAILED": "true",
    "ANSIBLE_INVENTORY_EXPORT": "false",
    # Ansible logs what it prints, including passwords.
    "ANSIBLE_LOG_PATH": os.devnull,
    "ANSIBLE_VERBOSITY": "0",
    "ANSIBLE_DEBUG": "false",
    "ANSIBLE_FORCE_COLOR": "false",
    "ANSIBLE_NOCOLOR": "true",
}
_MESSAGE = re.compile(r"^(?:\[WARNING\]:|\[ERROR\]:|ERROR!)(.*?)(?=^\[[A-Z ]+\]:|^ERROR!|\Z)", re.MULTILINE | re.DOTALL)
_SKIPPED = re.compile(r"\s*(?:Skipping|Unable to parse)")
_PREAMBLE = re.compile(r"(?:\* +)?Failed to parse (?:.*? plugin|inventory): ")
_QUOTATION = re.compile(r"""['"]|\bgot\b|had an execution error|://|\S*(?:pass|secret|token)\w*\s*[=:]""", re.I)
_ADDRESSED = re.compile(r"""\s*(\w[\w.-]*)(?=\s)[^#]*?\sansible_(?:ssh_)?host=["']?([^\s"']+)""")
_RANGE = re.compile(r"\[([0-9]{0,18}|[a-zA-Z]):([0-9]{1,18}|[a-zA-Z])(?::([1-9][0-9]{0,17}))?\]")


def ansible_list(path: Path) -> dict[str, Any]:
    """What `ansible-inventory --list` prints. It holds passwords, so none of it may reach a message."""
    for file in _static_files(path):
        with mistakes_in(file):
            _check_file(file, is_alone=file == path)
    with _readable(path) as source:
        status, output, errors = _run(source)
    messages = [text for text in _MESSAGE.findall(errors) if status or _SKIPPED.match(text)]
    if status or messages:
        causes = "; ".join(dict.fromkeys(filter(None, map(_cause, messages)))) or f"it exited with {status}"
        raise Mistake(f"Ansible cannot read all of it: {causes}; for details run `{PROGRAM} -i {path} --list`")
    try:
        listed = json.loads(output)
    except ValueError:
        listed = None
    if not isinstance(listed, dict):
        raise Mistake(f"{PROGRAM} printed something other than an inventory in JSON")
    return listed


@contextmanager
def _readable(path: Path) -> Iterator[Path]:
    """A file with a byte-order mark is given to Ansible as a private copy without it, beside the same variables."""
    if path.is_dir() or not _is_misread(path, content := read_bytes(path)):
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        for name in _VARIABLE_FOLDERS:
            Path(folder, name).symlink_to(path.absolute().with_name(name))
        (copy := Path(folder, path.name)).write_bytes(content.removeprefix(codecs.BOM_UTF8))
        yield copy


def _is_misread(file: Path, content: bytes) -> bool:
    """Ansible takes the mark for a part of an INI file's first line."""
    return content.startswith(codecs.BOM_UTF8) and file.suffix not in YAML_SUFFIXES


def _run(path: Path) -> tuple[int, str, str]:
    # In a virtual environment that is not activated, it is beside the interpreter and not on PATH.
    if not (program := shutil.which(PROGRAM) or shutil.which(PROGRAM, path=Path(sys.executable).parent)):
        raise Mistake(f"taken for an Ansible inventory, but {PROGRAM} is not installed: pip install ansible-core")
    try:
        # In a session of its own it cannot prompt, and the scripts that it starts can be ended with it.
        process = subprocess.Popen(
            [program, "--inventory", str(path.absolute()), "--list"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            env=os.environ | _ENVIRONMENT,
            start_new_session=True,
        )
    except OSError as error:
        raise Mistake(f"cannot run {program}: {error.strerror}") from None
    with process:
        try:
            output, errors = process.communicate(timeout=TIMEOUT)
        except subprocess.TimeoutExpired:
            raise Mistake(f"{PROGRAM} gave no answer in {duration(TIMEOUT)}") from None
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
    return process.returncode, output, errors


def _cause(message: str) -> str:
    """The first paragraph, up to where it begins to quote the file, which may hold a password."""
    sentence = _PREAMBLE.sub("", " ".join(message.strip().partition("\n\n")[0].split()))
    return _QUOTATION.split(sentence)[0].strip(" ,:.(")


def _static_files(path: Path) -> Iterator[Path]:
    """The files that may list hosts."""
    for folder, subfolders, names in os.walk(path) if path.is_dir() else [(str(path.parent), [], [path.name])]:
        subfolders[:] = [name for name in subfolders if name not in _VARIABLE_FOLDERS and name[0] != "."]
        for file in (Path(folder, name) for name in names if name[0] != "."):
            if file.exists() and not file.is_file():
                raise Mistake(f"{file.name} is not a plain file, which Ansible needs")
            if file.is_file() and file.suffix in ("", ".ini", *YAML_SUFFIXES, path.suffix):
                yield file


def _check_file(file: Path, *, is_alone: bool) -> None:
    """Refuse what Ansible would silently misread, or would take hours to expand."""
    content = read_bytes(file)
    if content.startswith((b"#!", b"\x7fELF", b"$ANSIBLE_VAULT")):
        return
    if _is_misread(file, content) and not is_alone:
        raise Mistake("Ansible misreads a byte-order mark; save the file without one, or name it with -i", 1)
    lines = decoded(content).splitlines()
    _refuse_second_addresses(lines)
    sizes: dict[str, int] = {}
    total = 0
    for number, line in enumerate(lines, start=1):
        pattern = "".join(line.split()[:1]).partition("=")[0]
        if pattern not in sizes and pattern[:1] not in "#;" and (ranges := _RANGE.findall(pattern)):
            sizes[pattern] = math.prod(_length(*each) for each in ranges)
            if (total := total + sizes[pattern]) > values.MOST_DEVICES:
                raise Mistake(f"the ranges make too many devices: the limit is {values.MOST_DEVICES:,}", number)
            if not sizes[pattern]:
                raise Mistake("a range runs backwards, so Ansible would make no host of it", number)


def _refuse_second_addresses(lines: list[str]) -> None:
    """A line that was copied and not renamed. Ansible keeps the last address, and so loses a device."""
    firsts: dict[str, tuple[str, int]] = {}
    for number, line in enumerate(lines, start=1):
        if host := _ADDRESSED.match(line):
            address, first = firsts.setdefault(host[1], (host[2], number))
            if address != host[2]:
                raise Mistake(f"{host[1]!r} appears twice, first on line {first} with another address", number)


def _length(first: str, last: str, step: str) -> int:
    if first.isalpha() or last.isalpha():
        return abs(ord(last[0].swapcase()) - ord((first or "a")[0].swapcase())) + 1
    return len(range(int(first or 0), int(last) + 1, int(step or 1)))
