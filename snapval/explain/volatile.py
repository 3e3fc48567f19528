"""The inventory's `volatile` list: what changes by itself in this network."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from ipaddress import IPv4Network, IPv6Network, ip_network

from snapval.errors import InputError
from snapval.fabric import Fabric, Subject
from snapval.state import EVPN_ROUTES, ROUTES, ROUTES6
from snapval.state.evpn import PREFIX_ROUTE

_FORMS = "'prefixes PREFIX [vrf VRF]', 'ports DEVICE:PORT' or 'peers PEER [on DEVICE]'"


@dataclass(frozen=True)
class VolatilePrefixes:
    text: str
    network: IPv4Network | IPv6Network
    vrf: str | None

    def covers(self, vrfs: Iterable[str], prefix: str) -> bool:
        try:
            inner = _network(prefix)
        except ValueError:  # A value that cannot be parsed is never volatile.
            return False
        inside = inner.prefixlen >= self.network.prefixlen and inner.network_address in self.network
        return inside and (self.vrf is None or self.vrf in vrfs)

    def anything_in(self, fabric: Fabric) -> bool:
        snapshot = fabric.snapshot
        routes = (row for table in (ROUTES, ROUTES6) for row in snapshot.distinct_rows(table))
        if any(self.covers([row.vrf], row.prefix) for row in routes):
            return True
        # An EVPN route does not say which VRF it is for, so it counts only where the entry names none.
        return any(row.type == PREFIX_ROUTE and self.covers([], row.ip) for row in snapshot.distinct_rows(EVPN_ROUTES))


@dataclass(frozen=True)
class VolatileSubjects:
    text: str
    kind: str
    device: str
    name: str

    def covers(self, subject: Subject) -> bool:
        return (
            subject.kind == self.kind
            and fnmatchcase(subject.device.lower(), self.device.lower())
            and fnmatchcase(subject.name.lower(), self.name.lower())
        )

    def anything_in(self, fabric: Fabric) -> bool:
        if self.kind == "port":
            return any(self.covers(port) and fabric.is_up(port) for port in (*fabric.interfaces, *fabric.seen_cables))
        return any(self.covers(end) and row.up for end, row in fabric.sessions.items())


VolatileEntry = VolatilePrefixes | VolatileSubjects


class Volatile:
    def __init__(self, lines: Iterable[str] = ()) -> None:
        self.entries = [_parse(" ".join(line.split())) for line in lines]
        self._prefixes = [entry for entry in self.entries if isinstance(entry, VolatilePrefixes)]
        self._subjects = [entry for entry in self.entries if isinstance(entry, VolatileSubjects)]

    def for_prefix(self, vrfs: Iterable[str], prefix: str) -> VolatileEntry | None:
        return next((entry for entry in self._prefixes if entry.covers(vrfs, prefix)), None)

    def for_subject(self, subject: Subject) -> VolatileEntry | None:
        return next((entry for entry in self._subjects if entry.covers(subject)), None)


def _parse(text: str) -> VolatileEntry:
    if match := re.fullmatch(r"prefix(?:es)? (\S+)(?: vrf (\S+))?", text, re.IGNORECASE):
        try:
            return VolatilePrefixes(text, ip_network(match[1]), match[2])
        except ValueError as error:
            raise InputError(f"volatile entry '{text}': {error}") from None
    if match := re.fullmatch(r"ports? ([^\s:,]+):([^\s,]+)", text, re.IGNORECASE):
        return VolatileSubjects(text, "port", match[1], match[2])
    if match := re.fullmatch(r"peers? ([^\s,]+)(?: on ([^\s,]+))?", text, re.IGNORECASE):
        return VolatileSubjects(text, "session", match[2] or "*", match[1])
    raise InputError(f"volatile entry '{text}' is not one of {_FORMS}")


@lru_cache(maxsize=65536)
def _network(prefix: str) -> IPv4Network | IPv6Network:
    return ip_network(prefix, strict=False)
