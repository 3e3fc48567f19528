"""What OpenSSH's configuration says about a host.

`ssh -G` is asked, because only OpenSSH reads Include, Match and the rest as the user expects.
"""

import os
import re
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

from snapval.collect.faults import Fault, NoAccess
from snapval.inventory.values import NONE, Hop

Options = dict[str, list[str]]

DEFAULT = "~/.ssh/config"
PATIENCE = 30
"""Seconds for `ssh -G`, which runs any `Match exec`."""

_PLAIN = re.compile(r"[\w:][\w.:@%-]*")


def is_plain(word: str) -> bool:
    """Whether it is safe as an argument, in a shell's command line, and as a name in known_hosts."""
    return bool(_PLAIN.fullmatch(word))


def in_home(file: str) -> Path:
    # Not Path.expanduser, which raises for a user with no home. The file is then simply not found.
    return Path(os.path.expanduser(file))  # noqa: PTH111


def config_file(setting: str | None) -> Path | None:
    """The file to read for an inventory's `ssh_config`. The default file, and ssh itself, may be absent."""
    if setting is None:
        path = in_home(DEFAULT)
        return path if os.access(path, os.F_OK) and shutil.which("ssh") else None
    return None if setting == NONE else Path(setting)


def options_for(hop: Hop, file: Path) -> Options:
    # ssh puts the host and the user into the shell commands of `Match exec`, unquoted.
    if not is_plain(hop.host):
        raise NoAccess(Fault.NAME, f"{hop.host!r} cannot be a host's name")
    command = ["ssh", "-G", "-T", "-F", str(file)]
    command += ["-l", hop.username] if hop.username and is_plain(hop.username) else []
    command += ["-p", str(hop.port)] if hop.port else []
    try:
        answer = subprocess.run(
            [*command, "--", hop.host], input="", capture_output=True, errors="replace", timeout=PATIENCE, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = error.strerror if isinstance(error, OSError) else "timed out"
        raise NoAccess(Fault.SETTINGS, f"cannot run ssh to read {file}: {cause}") from None
    if answer.returncode:
        said = next(iter(answer.stderr.strip().splitlines()), "")[:200]
        raise NoAccess(Fault.SETTINGS, f"ssh cannot use {file} ({said}); fix it, or set 'ssh_config: none'")
    options: Options = defaultdict(list)
    for line in answer.stdout.splitlines():
        key, _, value = line.partition(" ")
        options[key].append(value)
    return dict(options)


def identity_files(options: Options) -> list[str]:
    """Those that the user chose. Given none, ssh lists all its defaults."""
    files = options.get("identityfile", [])
    return [] if {"~/.ssh/id_rsa", "~/.ssh/id_ecdsa_sk", "~/.ssh/id_ed25519_sk"} <= set(files) else files


def known_hosts_files(options: Options) -> list[str]:
    """Those that the user chose. /dev/null is a way to switch checking off, which only the inventory may do."""
    files = [file for line in options.get("userknownhostsfile", []) for file in re.split(r" (?=[/~])", line)]
    if [file.rpartition("/.ssh/")[2] for file in files] == ["known_hosts", "known_hosts2"]:
        return []
    return [file for file in files if file not in (NONE, os.devnull)]


def expand(text: str, tokens: dict[str, str]) -> str:
    """Fill in the %-tokens that `ssh -G` leaves as they are."""

    def value(token: re.Match[str]) -> str:
        if token[1] not in tokens:
            raise NoAccess(Fault.SETTINGS, f"snapval cannot fill in {token[0]} in the SSH configuration")
        return tokens[token[1]]

    return re.sub(r"%(.)", value, text)
