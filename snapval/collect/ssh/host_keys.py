"""Checking a device's host key against known_hosts files, which are only ever read or added to.

paramiko's own reader takes quadratic time on every connection, fails on `@cert-authority`, ignores wildcards and
`@revoked`, and accepts only one key of each type for a host.
"""

import base64
import fcntl
import hmac
import os
import re
import shlex
import threading
from collections import defaultdict
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import paramiko

from snapval.collect.faults import Fault, NoAccess
from snapval.collect.ssh.config import in_home, is_plain
from snapval.collect.ssh.endpoint import Endpoint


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


class HostKeyCheck:
    """Checks one host's key."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._trust = endpoint.trust
        self._paths = [in_home(file) for file in self._trust.files] if self._trust.check else []
        self._host = (self._trust.alias or endpoint.host).lower()
        self._name = self._host if endpoint.port == 22 or self._trust.alias else f"[{self._host}]:{endpoint.port}"
        self.added: str | None = None
        """Says which key was accepted as new, if one was."""
        self._look_up()

    def prefer_trusted_kinds(self, transport: paramiko.Transport) -> None:
        """A device has keys of several kinds, and must be asked for one that the file lists."""
        kinds = {key.kind for key in self._trusted}
        if "ssh-rsa" in kinds:
            kinds |= {"rsa-sha2-256", "rsa-sha2-512"}
        options = transport.get_security_options()
        options.key_types = sorted(options.key_types, key=lambda kind: kind not in kinds)

    def verify(self, key: paramiko.PKey) -> None:
        if not self._trust.check or self._is_trusted(key):
            return
        # A name such as * would make the key good for every host.
        if self._trust.accept_new and is_plain(self._host):
            self._add(key)
            return
        endpoint = self._endpoint
        add = f"ssh-keyscan -p {endpoint.port} {shlex.quote(endpoint.host)} >> {shlex.quote(str(self._paths[0]))}"
        if endpoint.via or endpoint.proxy_command or self._trust.alias:
            add = "snapval doctor --accept-new"
        raise NoAccess(Fault.HOST_KEY_UNKNOWN, f"host key unknown; if {key.fingerprint} is right, add it: {add}")

    def _look_up(self) -> None:
        self._known = {path: _read(path) for path in self._paths}
        self._own_keys = {key: path for path, known in self._known.items() for key in known.keys_of(self._name)}
        # As in OpenSSH, a port with no entry of its own may use the host's.
        self._trusted = set(self._own_keys) or {
            key for each in self._known.values() for key in each.keys_of(self._host)
        }

    def _is_trusted(self, key: paramiko.PKey) -> bool:
        """False for a host that is not listed. Raises for a key that must never be accepted."""
        offered = HostKey(key.get_name(), key.get_base64())
        for path, known in self._known.items():
            if offered in known.revoked:
                raise NoAccess(Fault.HOST_KEY_REVOKED, f"host key {key.fingerprint} is revoked in {path}")
        if self._own_keys and offered not in self._trusted:
            forget = f"ssh-keygen -R {shlex.quote(self._name)} -f {shlex.quote(str(min(self._own_keys.values())))}"
            reason = f"host key CHANGED to {key.fingerprint}; if you know why, drop the old one: {forget}"
            raise NoAccess(Fault.HOST_KEY_CHANGED, reason)
        return offered in self._trusted

    def _add(self, key: paramiko.PKey) -> None:
        path = self._paths[0]
        try:
            path.parent.mkdir(mode=0o700, exist_ok=True)
            with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                self._look_up()  # Another thread or process may have listed the host meanwhile, even with another key.
                if self._is_trusted(key):
                    return
                file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
                start = "" if file.read() in (b"", b"\n") else "\n"
                file.write(f"{start}{self._name} {key.get_name()} {key.get_base64()}\n".encode())
        except OSError as error:
            raise NoAccess(Fault.SETTINGS, f"cannot add a host key to {path}: {error.strerror}") from None
        self.added = f"Added the host key of {self._name} to {path}: {key.fingerprint}"


_parsing = threading.Lock()


def _read(path: Path) -> KnownHosts:
    try:
        status = path.stat()
        with _parsing:
            return _parse(path, (status.st_mtime_ns, status.st_size))
    except FileNotFoundError:
        return KnownHosts("")
    except OSError as error:
        raise NoAccess(Fault.SETTINGS, f"cannot read the host keys in {path}: {error.strerror}") from None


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
