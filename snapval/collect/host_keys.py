"""Checking a device's host key against a known_hosts file, which is only ever read.

paramiko's own reader takes quadratic time on every connection, fails on `@cert-authority`, ignores wildcards and
`@revoked`, and accepts only one key of each type for a host.
"""

import base64
import hmac
import re
import shlex
import threading
from collections import defaultdict
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import paramiko

from snapval.inventory import Device
from snapval.platforms.commands import Unreachable


class HostKey(NamedTuple):
    kind: str
    base64: str


class KnownHosts:
    def __init__(self, text: str) -> None:
        self.revoked: set[HostKey] = set()
        self._by_name: defaultdict[str, set[HostKey]] = defaultdict(set)
        self._hashed: list[tuple[bytes, bytes, HostKey]] = []
        self._by_patterns: list[tuple[list[str], HostKey]] = []
        for line in text.splitlines():
            match line.split():
                case ["@revoked", _, kind, key, *_]:
                    self.revoked.add(HostKey(kind, key))
                case [names, kind, key, *_] if not names.startswith(("#", "@")):
                    self._add(names, HostKey(kind, key))

    def keys_of(self, name: str) -> set[HostKey]:
        return {
            *self._by_name.get(name, ()),
            *(key for salt, digest, key in self._hashed if hmac.digest(salt, name.encode(), "sha1") == digest),
            *(key for patterns, key in self._by_patterns if _listed(name, patterns)),
        }

    def _add(self, names: str, key: HostKey) -> None:
        if names.startswith("|1|"):
            try:
                salt, digest = map(base64.b64decode, names.split("|")[2:])
            except ValueError:
                return  # OpenSSH skips a damaged line too.
            self._hashed.append((salt, digest, key))
        elif re.search(r"[*?!]", names):
            self._by_patterns.append((names.lower().split(","), key))
        else:
            for name in names.lower().split(","):
                self._by_name[name].add(key)


class HostKeyCheck(paramiko.MissingHostKeyPolicy):
    """Judges one device's key. paramiko is given no keys of its own, so it asks this about every one."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._path = Path(device.known_hosts or "~/.ssh/known_hosts").expanduser()
        self._known = _read(self._path) if device.check_host_key else KnownHosts("")
        host = device.host.lower()
        self._name = host if device.port in (22, None) else f"[{host}]:{device.port}"
        self._own_keys = self._known.keys_of(self._name)
        # As in OpenSSH, a port with no entry of its own may use the host's.
        self._trusted = self._own_keys or self._known.keys_of(host)

    def prefer_trusted_kinds(self, transport: paramiko.Transport) -> None:
        """A device has keys of several kinds, and must be asked for one that the file lists."""
        kinds = {key.kind for key in self._trusted}
        if "ssh-rsa" in kinds:
            kinds |= {"rsa-sha2-256", "rsa-sha2-512"}
        options = transport.get_security_options()
        options.key_types = sorted(options.key_types, key=lambda kind: kind not in kinds)

    def missing_host_key(self, client: paramiko.SSHClient, hostname: str, key: paramiko.PKey) -> None:
        if not self._device.check_host_key:
            return
        offered = HostKey(key.get_name(), key.get_base64())
        if offered in self._known.revoked:
            raise Unreachable(f"host key {key.fingerprint} is revoked in {self._path}")
        if offered in self._trusted:
            return
        file = shlex.quote(str(self._path))
        if self._own_keys:
            forget = f"ssh-keygen -R {shlex.quote(self._name)} -f {file}"
            raise Unreachable(f"host key CHANGED to {key.fingerprint}; if you know why, drop the old one: {forget}")
        add = f"ssh-keyscan -p {self._device.port or 22} {shlex.quote(self._device.host)} >> {file}"
        raise Unreachable(f"host key unknown; if {key.fingerprint} is right, add it: {add}")


_parsing = threading.Lock()


def _read(path: Path) -> KnownHosts:
    try:
        status = path.stat()
        with _parsing:
            return _parse(path, (status.st_mtime_ns, status.st_size))
    except FileNotFoundError:
        return KnownHosts("")
    except OSError as error:
        raise Unreachable(f"cannot read the host keys in {path}: {error.strerror}") from None


@lru_cache(maxsize=64)
def _parse(path: Path, version: tuple[int, int]) -> KnownHosts:
    """`version` only keys the cache, so that a long-lived process sees a key that was added."""
    return KnownHosts(path.read_text(encoding="utf-8-sig", errors="replace"))


def _listed(name: str, patterns: list[str]) -> bool:
    """Whether some pattern matches the name, and no negated one does."""
    matching = [pattern for pattern in patterns if re.fullmatch(_regex(pattern.removeprefix("!")), name)]
    return bool(matching) and not any(pattern.startswith("!") for pattern in matching)


def _regex(pattern: str) -> str:
    # Not fnmatch, to which the brackets of [host]:port are special.
    return re.escape(pattern).replace(r"\*", ".*").replace(r"\?", ".")
