"""Translating ssh's command-line options into device keys."""

import getopt
import re
import shlex
from collections.abc import Iterator

from snapval.errors import InputError

_FLAGS = "1246AaCfGgKkMNnqsTtVvXxYyB:b:c:D:E:e:F:I:i:J:L:l:m:O:o:P:p:Q:R:S:W:w:"
_KEYS = {
    "-J": "jump", "proxyjump": "jump",
    "-i": "key_file", "identityfile": "key_file",
    "-l": "username", "user": "username",
    "-p": "port", "port": "port",
    "-F": "ssh_config", "userknownhostsfile": "known_hosts",
}  # fmt: skip


def device_keys(arguments: str, *, has_jump: bool) -> Iterator[tuple[str, str]]:
    """With `has_jump` the way to the device is already known, so no ProxyCommand needs to be understood."""
    for option, text in _options(_words(arguments))[0]:
        if option in _KEYS:
            yield _KEYS[option], text
        elif option == "stricthostkeychecking" and text.lower() in ("no", "off", "false"):
            yield "check_host_key", "false"
        elif option == "stricthostkeychecking" and text.lower() == "accept-new":
            yield "accept_new_host_key", "true"
        elif option == "proxycommand" and not has_jump:
            yield from _jump(text)


def _jump(command: str) -> Iterator[tuple[str, str]]:
    """`ssh -W %h:%p bastion` is the older way to write a jump host. No other command is ever run."""
    if command.lower() == "none":
        yield "jump", "none"
        return
    program, *arguments = _words(command) or [""]
    pairs, hosts = _options(arguments)
    options = {_KEYS.get(option, option): text for option, text in reversed(pairs)}
    is_forward = program.rpartition("/")[2] == "ssh" and options.get("-W") in ("%h:%p", "[%h]:%p")
    if not is_forward or len(hosts) != 1 or options.keys() & {"proxycommand", "jump", "ssh_config"}:
        raise InputError("snapval follows no ProxyCommand but `ssh -W %h:%p HOST`")
    user = f"{options['username']}@" if "username" in options and "@" not in hosts[0] else ""
    yield "jump", user + hosts[0] + (f":{options['port']}" if "port" in options else "")
    if "key_file" in options:
        yield "jump_key_file", options["key_file"]


def _options(words: list[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """`-o Name=value` comes back as ("name", "value")."""
    try:
        flags, rest = getopt.gnu_getopt(words, _FLAGS)
    except getopt.GetoptError:
        raise InputError("these are not options of ssh") from None
    options = []
    for flag, text in flags:
        named = re.fullmatch(r"\s*(\w+)[\s=]+(.*)", text) if flag == "-o" else None
        options.append((named[1].lower(), named[2].strip()) if named else (flag, text))
    return options, rest


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        raise InputError("a quote is not closed") from None
