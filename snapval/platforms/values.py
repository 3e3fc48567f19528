"""Values that several platforms print in the same way."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from ipaddress import ip_address, ip_network
from typing import NamedTuple

from snapval.state.optics import DARK
from snapval.state.routing import EVPN, IPV4, IPV6

_FEC = {"rs": "rs", "fc": "fc", "baser": "fc", "off": "none", "none": "none"}
_FAMILIES = {"ipv4unicast": IPV4, "ipv6unicast": IPV6, "l2vpnevpn": EVPN}


@cache
def family_name(name: str) -> str:
    """snapval's name for an address family, from a spelling such as `L2VPN EVPN` or `l2VpnEvpn`."""
    plain = re.sub(r"\W", "", name).lower()
    return _FAMILIES.get(plain, plain)


# The devices of a fabric hold the same prefixes, and `ipaddress` takes longer than all the rest of reading a route.
_REMEMBERED = 1 << 17


@lru_cache(maxsize=_REMEMBERED)
def usual_address(text: str) -> str:
    """In the spelling that every platform stores. Raises ValueError if it is no address."""
    return str(ip_address(text))


@lru_cache(maxsize=_REMEMBERED)
def usual_prefix(text: str, *, strict: bool = True) -> str:
    """Likewise. If not `strict`, the host bits may be set."""
    return str(ip_network(text, strict))


def as_number(value: int | str | None) -> int | None:
    """An AS number, plain or dotted. 0 stands for one that is not known yet."""
    high, _, low = str(value or 0).rpartition(".")
    return (int(high or 0) << 16) + int(low) or None


def total(counts: Iterable[object]) -> int | None:
    """The sum of the counters that the device gave as numbers. None if it gave none."""
    given = [count for count in counts if isinstance(count, int)]
    return sum(given) if given else None


def light_level(text: object) -> float | None:
    """From `-2.81dBm`, or `0.5230 mW / -2.81 dBm`."""
    match = re.search(r"(-inf|-?\d+(?:\.\d+)?) ?dBm", str(text))
    return max(round(float(match[1]), 2), DARK) if match else None


def light_levels(lanes: Iterable[object]) -> tuple[float, ...] | None:
    return tuple(level for level in map(light_level, lanes) if level is not None) or None


def fec_name(word: str) -> str | None:
    return _FEC.get(word.strip().lower())


EVPN_IDENTITY = ("type", "tag", "mac", "ip", "segment")
"""The fields that tell the routes of one RD apart."""
Identity = tuple[int, int, str, str, str]
"""Their values."""


class Advertised(NamedTuple):
    """What the origin says of an EVPN route. Every path to it should say the same."""

    vtep: str
    targets: tuple[str, ...]
    router_mac: str
    esi: str = ""
    attributes: str = ""

    def differences(self, other: "Advertised") -> Iterator[str]:
        """For a route's `path_problems`: what another path says differently."""
        labels = ("VTEP", "route targets", "router MAC", "ESI", "attributes")
        for label, expected, value in zip(labels, self, other, strict=True):
            if value != expected:
                yield f"a path has {label} {(value if isinstance(value, str) else ' '.join(value)) or 'none'}"
