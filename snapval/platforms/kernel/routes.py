"""The kernel's routing tables."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache, partial
from operator import attrgetter
from typing import Any, Literal

import msgspec
from msgspec import Struct

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields
from snapval.platforms.kernel.iproute2 import json_of, links, links_of_kind
from snapval.platforms.kernel.next_hops import BLACKHOLE, Hops, is_alive, next_hop, next_hops_by_id
from snapval.platforms.platform import Outputs
from snapval.state import KernelPolicyRoute, KernelRoute, NextHop
from snapval.state.alike import Alike
from snapval.state.pool import Memo
from snapval.state.routing import DEFAULT_VRF

_FIELDS = Fields(
    columns="""dst type table protocol metric nhid gateway via.host dev flags from tos
        nexthops.gateway nexthops.via.host nexthops.dev nexthops.flags""",
    counters="expires used users age",
    noise={
        "repeats the address or the type": "via.family nexthops.via.family scope error",
        "bears only on the device's own traffic": "prefsrc pref metrics",
        "shown by FRR's routes": "weight nexthops.weight encap nexthops.encap nexthops.dst",
        "repeats the next-hop object": "nh_info",
    },
)
ROUTES = Command("ip -j route show table all", bulky=True, added=True, fields=_FIELDS)
ROUTES6 = Command("ip -j -6 route show table all", bulky=True, added=True, fields=_FIELDS)

_DEFAULT_TABLES = ("main", "local", "254", "255")
_NOT_UNICAST = ("broadcast", "multicast", "anycast")
_Hardware = Literal["", "offloaded", "trapped", "failed"]
_HARDWARE: dict[str, _Hardware] = {
    "rt_offload_failed": "failed",
    "offload_failed": "failed",
    "rt_trap": "trapped",
    "trap": "trapped",
    "rt_offload": "offloaded",
    "offload": "offloaded",
}


class _Via(Struct, frozen=True, gc=False):
    host: str = ""


class _Hop(Struct, frozen=True, gc=False):
    gateway: str = ""
    via: _Via = _Via()
    dev: str = ""
    flags: tuple[str, ...] = ()


class _Entry(Struct, frozen=True, gc=False, rename={"source": "from"}):
    dst: str
    table: str | int = "main"
    nhid: int | None = None
    type: str = "unicast"
    protocol: str | int = "boot"
    metric: int = 0
    gateway: str = ""
    via: _Via = _Via()
    dev: str = ""
    flags: tuple[str, ...] = ()
    nexthops: tuple[_Hop, ...] = ()
    source: str = ""
    tos: str | int = ""
    pref: str | int | None = None
    """Only IPv6 routes have one."""


class _Candidate(Struct, eq=False, gc=False):
    """Compared by identity, which makes it a quick key."""

    rank: tuple[bool, bool, int]
    """Of a prefix's routes, the kernel uses the one that sorts first."""
    model: KernelRoute
    """The route without its prefix."""


_NHID = attrgetter("nhid")
_FORWARDING = attrgetter(*_Entry.__struct_fields__[1:])
"""All of an entry but its `dst`: `table`, `nhid`, and then the fields that are alike on many devices."""
_ENTRIES = msgspec.json.Decoder(list[_Entry])
# iproute2 prints an encapsulation's keys, such as its `dst`, among those of the route.
_ENCAPSULATION = re.compile(rb'"encap": ?"\w+"(?:,\s*"(?:id|src|dst|ttl|tos|tc|hoplimit)": ?(?:"[^"]*"|\d+))*')


def parse_ipv4(outputs: Outputs) -> Alike[KernelRoute]:
    """Without `-6`, iproute2 prints the tables of all families."""
    entries = [
        each
        for each in _entries(outputs, ROUTES)
        if ("." in each.dst and ":" not in each.dst) or (each.dst == "default" and each.pref is None)
    ]
    return _routes(outputs, entries, "0.0.0.0/0", "/32")


def parse_ipv6(outputs: Outputs) -> Alike[KernelRoute]:
    entries = [each for each in _entries(outputs, ROUTES6) if not each.dst.startswith(("fe80:", "ff"))]
    return _routes(outputs, entries, "::/0", "/128")


def parse_policy_routes(outputs: Outputs) -> Iterator[KernelPolicyRoute]:
    found: dict[tuple[str, str, str], KernelPolicyRoute] = {}
    for command, default, host_length in ((ROUTES, "0.0.0.0/0", "/32"), (ROUTES6, "::/0", "/128")):
        output = json_of(outputs, command)
        # Few devices have any, so a large table is not decoded a second time to find that out.
        if b'"from"' not in output and b'"tos"' not in output:
            msgspec.json.decode(output, type=msgspec.Raw)  # It must still be whole.
            continue
        entries = _entries(outputs, command)
        vrfs = _vrfs_of_tables(outputs, entries)
        for entry in entries:
            if (entry.source or entry.tos) and (entry.pref is None) is (command is ROUTES):
                key = (
                    vrfs.get(str(entry.table), f"table {entry.table}"),
                    _prefix(entry, default, host_length),
                    f"from {entry.source}" if entry.source else f"tos {entry.tos}",
                )
                via = sorted(f"{hop.address} {hop.interface}".strip() for hop in _next_hops(entry, None) or ())
                found.setdefault(key, KernelPolicyRoute(*key, entry.type, tuple(via)))
    yield from found.values()


def _prefix(entry: _Entry, default: str, host_length: str) -> str:
    return entry.dst if "/" in entry.dst else default if entry.dst == "default" else entry.dst + host_length


def _entries(outputs: Outputs, command: Command) -> list[_Entry]:
    output = json_of(outputs, command)
    return _ENTRIES.decode(_ENCAPSULATION.sub(b'"encap":""', output) if b'"encap"' in output else output)


def _routes(outputs: Outputs, entries: list[_Entry], default: str, host_length: str) -> Alike[KernelRoute]:
    objects = next_hops_by_id(outputs) if any(map(_NHID, entries)) else None
    # Many routes differ only in their prefix.
    candidates = Memo(partial(_candidate_of, _vrfs_of_tables(outputs, entries), objects))
    chosen: dict[str, dict[str, _Candidate]] = defaultdict(dict)
    for entry, new in zip(entries, map(candidates.__getitem__, map(_FORWARDING, entries)), strict=True):
        if new:
            prefix, table = _prefix(entry, default, host_length), chosen[new.model.vrf]
            if (held := table.setdefault(prefix, new)) is not new and new.rank < held.rank:
                table[prefix] = new
    routes = Alike[KernelRoute]("prefix")
    groups = Memo[_Candidate, list[str]](lambda each: routes.groups[each.model])
    for table in chosen.values():
        for prefix, each in table.items():
            groups[each].append(prefix)
    return routes


def _vrfs_of_tables(outputs: Outputs, entries: Iterable[_Entry]) -> dict[str, str]:
    """A table is printed by number, or by any name that rt_tables gives it. Its local routes then tell its VRF."""
    vrfs = links_of_kind(outputs, "vrf")
    members = {link["ifname"]: link.get("master", link["ifname"]) for link in links(outputs)}
    local = (each for each in entries if each.type == "local" and each.protocol == "kernel")
    return {
        **{name: name for name in vrfs},
        **{str(each.table): members[each.dev] for each in local if members.get(each.dev) in vrfs},
        **{str(settings.get("table")): name for name, settings in vrfs.items()},
        **dict.fromkeys(_DEFAULT_TABLES, DEFAULT_VRF),
    }


def _candidate_of(
    vrfs: Mapping[str, str], objects: Mapping[int, Hops] | None, forwarding: tuple[Any, ...]
) -> _Candidate | None:
    """Each device has its own numbers for tables and next-hop objects. Without those, many have equal routes."""
    table, nhid = forwarding[:2]
    named = None if nhid is None or objects is None else tuple(objects.get(nhid, {}).items())
    return _candidate(vrfs.get(str(table), f"table {table}"), nhid is not None, named, forwarding[2:])


@lru_cache(maxsize=8192)
def _candidate(
    vrf: str, has_nhid: bool, named: tuple[tuple[NextHop, bool], ...] | None, fields: tuple[Any, ...]
) -> _Candidate | None:
    """None for a route that ordinary unicast traffic does not match."""
    entry = _Entry("", "", 0 if has_nhid else None, *fields)
    if entry.type in _NOT_UNICAST or entry.source or entry.tos:
        return None
    hops, kind = _next_hops(entry, None if named is None else dict(named)), entry.type
    if hops and BLACKHOLE in hops:
        hops, kind = {}, "blackhole"
    dead = tuple(sorted(hop for hop, alive in (hops or {}).items() if not alive))
    hardware: _Hardware = next((state for flag, state in _HARDWARE.items() if flag in entry.flags), "")
    return _Candidate(
        (kind != "local", bool(hops) and len(dead) == len(hops or ()), entry.metric),
        KernelRoute(vrf, "", str(entry.protocol), kind, None if hops is None else tuple(sorted(hops)), dead, hardware),
    )


def _next_hops(entry: _Entry, named: Hops | None) -> Hops | None:
    """A route with an `nhid` also lists that object's next hops, unless `nexthop_compat_mode` is off.

    `named` are the object's own, if they could be read.
    """
    if entry.type != "unicast":
        return {}
    listed: Iterable[_Hop | _Entry] = entry.nexthops or ([entry] if entry.dev else [])
    hops: Hops = {}
    for each in listed:
        hop = next_hop(each.dev, each.gateway or each.via.host)
        hops[hop] = hops.get(hop, False) or is_alive(each.flags)
    if entry.nhid is None:
        return hops
    if named is None:
        return hops or None
    return {hop: hops.get(hop, False) and named.get(hop, False) for hop in hops | named} if hops else named
