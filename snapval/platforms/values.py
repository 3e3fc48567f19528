"""Values that several platforms print in the same way."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from snapval.state.routing import EVPN, IPV4, IPV6

_FAMILIES = {"ipv4unicast": IPV4, "ipv6unicast": IPV6, "l2vpnevpn": EVPN}


@cache
def family_name(name: str) -> str:
    """snapval's name for an address family, from a spelling such as `L2VPN EVPN` or `l2VpnEvpn`."""
    plain = re.sub(r"\W", "", name).lower()
    return _FAMILIES.get(plain, plain)


def as_number(value: int | str | None) -> int | None:
    """An AS number, plain or dotted. 0 stands for one that is not known yet."""
    high, _, low = str(value or 0).rpartition(".")
    return (int(high or 0) << 16) + int(low) or None


def total(counts: Iterable[object]) -> int | None:
    """The sum of the counters that the device gave as numbers. None if it gave none."""
    given = [count for count in counts if isinstance(count, int)]
    return sum(given) if given else None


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
