"""The IPv4 and IPv6 routing tables of every VRF."""

from collections.abc import Iterator
from functools import lru_cache
from ipaddress import IPv6Address

import msgspec
from msgspec import Struct

from snapval.platforms.commands import Command
from snapval.platforms.frr.vtysh import documents, vtysh
from snapval.platforms.frr.zebra_interfaces import zebra_interfaces
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import NextHop, Route
from snapval.state.routing import DEFAULT_VRF
from snapval.words import listing

IPV4_ROUTES = vtysh("show ip route vrf all json")
IPV6_ROUTES = vtysh("show ipv6 route vrf all json")


class _NextHop(Struct, rename="camel", frozen=True, gc=False):
    ip: str = ""
    interface_name: str = ""
    active: bool = False
    recursive: bool = False


class _Entry(Struct, rename="camel", frozen=True, gc=False):
    protocol: str
    vrf_name: str = ""
    selected: bool = False
    installed: bool = False
    offloaded: bool | None = None
    """False if the kernel has the route and the switching hardware refused it."""
    distance: int = 0
    nexthops: tuple[_NextHop, ...] = ()


# Up to FRR 10.0 there is a document of prefixes for each VRF; from 10.1, one document of VRFs.
_TABLE = msgspec.json.Decoder(dict[str, tuple[_Entry, ...] | dict[str, tuple[_Entry, ...]]])


def parse_routes(command: Command, outputs: Outputs) -> Iterator[Route]:
    listed: set[str] = set()
    for document in documents(outputs.stdout(command)):
        for key, value in _TABLE.decode(document).items():
            vrf, prefixes = (key, value.items()) if isinstance(value, dict) else (DEFAULT_VRF, ((key, value),))
            for prefix, entries in prefixes:
                if entries:
                    listed.add(entries[0].vrf_name or vrf)
                    if (chosen := _choose(entries)) and not prefix.startswith("fe80:"):
                        named, protocol, installed, hops = chosen
                        yield Route(named or vrf, prefix, protocol, installed, hops)
    # Output that stops between two documents is well formed, and has no total to give it away.
    if missing := _connected_vrfs(outputs, ipv6=command == IPV6_ROUTES) - listed:
        raise Unreadable(f"'{command.text}' lists nothing for VRF {listing(missing)}, which has connected networks")


def _connected_vrfs(outputs: Outputs, *, ipv6: bool) -> set[str]:
    try:
        # Only a cross-check, so the routes lack nothing where zebra cannot be asked.
        interfaces = outputs.watching(zebra_interfaces)[0].values()
    except (Unreadable, msgspec.DecodeError):  # That is the interfaces table's failure, and not this one's.
        return set()
    return {each.vrf_name for each in interfaces if each.up and any((":" in ip) == ipv6 for ip in each.addresses)}


def _precedence(entry: _Entry) -> tuple[bool, int, str]:
    return not entry.selected, entry.distance, entry.protocol


@lru_cache(maxsize=8192)
def _choose(entries: tuple[_Entry, ...]) -> tuple[str, str, bool, tuple[NextHop, ...]] | None:
    """The VRF's name and a Route's fields from `protocol` on. Many prefixes have equal entries."""
    # New releases add a `local` route for each address, which the interfaces table already has.
    entry = min((each for each in entries if each.protocol != "local"), key=_precedence, default=None)
    if entry is None:
        return None
    # A recursive next hop is followed in the list by those that it resolves to.
    hops = {
        NextHop(hop.interface_name, _unmapped(hop.ip)) for hop in entry.nexthops if hop.active and not hop.recursive
    }
    in_kernel = entry.installed or (entry.selected and entry.protocol in ("connected", "kernel"))
    installed = in_kernel and entry.offloaded is not False
    return entry.vrf_name, entry.protocol, installed, tuple(sorted(hops))


def _unmapped(address: str) -> str:
    """An IPv6 route reaches an IPv4 VTEP through ::ffff:a.b.c.d."""
    return str(IPv6Address(address).ipv4_mapped or address) if address.startswith("::ffff:") else address
