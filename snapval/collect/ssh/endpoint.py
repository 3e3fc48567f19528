"""Where an SSH server is and how to log in to it: from the inventory first, then from the SSH configuration."""

import getpass
import os
import socket
from dataclasses import dataclass
from functools import cache

from snapval.collect.faults import Fault, NoAccess
from snapval.collect.ssh import config
from snapval.device import Device
from snapval.errors import InputError
from snapval.inventory.values import NONE, Hop, hops

KNOWN_HOSTS = "~/.ssh/known_hosts"
MOST_HOPS = 8


@dataclass(frozen=True)
class Identity:
    """The keys to offer."""

    files: tuple[str, ...] = ()
    """If there are none, the default ones."""
    only: bool = False
    """The agent's other keys are not to be offered."""
    required: bool = False
    """The inventory names the file, so one that cannot be used is an error."""


@dataclass(frozen=True)
class Trust:
    """How to judge the host key."""

    files: tuple[str, ...]
    """New keys go into the first."""
    alias: str | None
    check: bool
    accept_new: bool


@dataclass(frozen=True)
class Endpoint:
    name: str
    """As the user wrote it."""
    host: str
    port: int
    username: str
    identity: Identity
    trust: Trust
    via: "Endpoint | None"
    proxy_command: str | None

    @property
    def place(self) -> str:
        return f"{self.host} port {self.port}"


class Endpoints:
    """Resolves devices, asking ssh about each host only once."""

    def __init__(self) -> None:
        self._config_file = cache(config.config_file)
        self._options_for = cache(config.options_for)

    def of(self, device: Device) -> Endpoint:
        return self._resolve(device, Hop(device.username, device.host, device.port), _hops(device.jump), 0)

    def _resolve(self, device: Device, hop: Hop, jumps: list[Hop] | None, depth: int) -> Endpoint:
        """The device itself at depth 0, and otherwise one of its jump hosts."""
        if depth > MOST_HOPS:
            raise NoAccess(Fault.SETTINGS, f"the jump hosts form a loop, or there are over {MOST_HOPS}")
        file = self._config_file(device.ssh_config)
        options = self._options_for(hop, file) if file else {}
        first = {key: values[0] for key, values in options.items()}
        host, port = first.get("hostname", hop.host), hop.port or int(first.get("port", 22))
        username = hop.username or first.get("user") or _local_user()
        tokens = {"%": "%", "h": host, "n": hop.host, "p": str(port), "r": username}
        tokens["k"] = first.get("hostkeyalias", hop.host)

        proxy_command = None
        if jumps is None:
            jumps = _hops(config.expand(first.get("proxyjump", NONE), tokens))
            if first.get("proxycommand", NONE) != NONE:
                proxy_command = _proxy_command(first["proxycommand"], tokens)
        # As in ssh, only the nearest hop may have jump hosts of its own.
        via = self._resolve(device, jumps[-1], jumps[:-1] or None, depth + 1) if jumps else None
        identity = _identity(device, options, tokens, is_jump=depth > 0)
        trust = _trust(device, options, is_jump=depth > 0)
        return Endpoint(hop.host, host, port, username, identity, trust, via, proxy_command)


def _hops(text: str | None) -> list[Hop] | None:
    try:
        return None if text is None else hops(text)
    except InputError as error:
        raise NoAccess(Fault.SETTINGS, f"jump hosts: {error}") from None


def _proxy_command(template: str, tokens: dict[str, str]) -> str:
    for token, text in tokens.items():
        if token != "%" and f"%{token}" in template and not config.is_plain(text):
            raise NoAccess(Fault.SETTINGS, f"{text!r} is not safe to put into a ProxyCommand")
    return config.expand(template, tokens)


def _identity(device: Device, options: config.Options, tokens: dict[str, str], *, is_jump: bool) -> Identity:
    if key_file := device.jump_key_file if is_jump else device.key_file:
        return Identity((key_file,), only=True, required=True)
    files: tuple[str, ...] = (device.key_file,) if device.key_file else ()
    if chosen := config.identity_files(options):
        local = socket.gethostname()
        tokens = tokens | {"d": "~", "u": _local_user(), "i": str(os.getuid()), "l": local, "L": local.split(".")[0]}
        files = tuple(os.path.expandvars(config.expand(file, tokens)) for file in chosen)
    return Identity(files, only=options.get("identitiesonly") == ["yes"])


def _trust(device: Device, options: config.Options, *, is_jump: bool) -> Trust:
    files = config.known_hosts_files(options) or [KNOWN_HOSTS]
    if device.known_hosts:
        # The fabric's own file may not list the jump hosts.
        files = [device.known_hosts, *(files if is_jump else ())]
    alias = next(iter(options.get("hostkeyalias", ())), None)
    return Trust(tuple(files), alias, device.check_host_key, device.accept_new_host_key)


def _local_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        raise NoAccess(Fault.SETTINGS, "the local user has no name; set username in the inventory") from None
