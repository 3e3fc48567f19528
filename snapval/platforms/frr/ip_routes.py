"""The IPv4 and IPv6 routing tables of every VRF."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache, partial
from ipaddress import IPv6Address
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields
from snapval.platforms.frr.vtysh import documents, vtysh
from snapval.platforms.frr.zebra_interfaces import zebra_interfaces
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import NextHop, Route
from snapval.state.alike import Alike, keys_by
from snapval.state.attributes import joined, separated
from snapval.state.routing import DEFAULT_VRF, POLICY_SOURCE
from snapval.words import listing

_MAIN_TABLE = 254


def _document(output: bytes) -> list[Any]:
    return [msgspec.json.decode(each) for each in documents(output)]


_FIELDS = Fields(
    document=_document,
    entries="*/* *.*/*",
    columns="""protocol vrfName selected installed queued offloaded trapped failed distance metric tag table
        nexthops.ip nexthops.interfaceName nexthops.active nexthops.recursive nexthops.fib nexthops.duplicate
        nexthops.linkDown nexthops.onLink nexthops.unreachable nexthops.blackhole nexthops.reject
        nexthops.adminProhibited nexthops.admin-prohibited nexthops.vrf nexthops.labels nexthops.weight
        nexthops.source nexthops.rmapSource kernelRemoved""",
    counters="uptime",
    noise={
        "repeats the key": "prefix prefixLen",
        "renumbered at a restart": "vrfId *exthopGroupId nexthops.interfaceIndex",
        "repeats the flags": "destSelected internalStatus internalFlags nexthops.flags nexthopGroupFlags",
        "repeats the next hops": """internalNextHop*Num ecmpCount fibInstalledCount nexthopGroupValid nexthops.afi
            nexthops.directlyConnected nexthops.resolver""",
        "repeats the configuration": "instance",
    },
)
IPV4_ROUTES = vtysh("show ip route vrf all json", fields=_FIELDS)
IPV6_ROUTES = vtysh("show ipv6 route vrf all json", fields=_FIELDS)


class _NextHop(Struct, rename="camel", frozen=True, gc=False, omit_defaults=True):
    ip: str = ""
    interface_name: str = ""
    active: bool = False
    recursive: bool = False
    fib: bool = False
    flags: int | None = None
    duplicate: bool = False
    link_down: bool = False
    on_link: bool = False
    unreachable: bool = False
    blackhole: bool = False
    reject: bool = False
    admin_prohibited: bool = False
    prohibited: bool = field(name="admin-prohibited", default=False)
    """Its spelling in older releases."""
    vrf: str | int = ""
    labels: tuple[int, ...] = ()
    weight: int = 1
    source: str = ""
    rmap_source: str = ""


class _Entry(Struct, rename="camel", frozen=True, gc=False, omit_defaults=True):
    protocol: str
    prefix_len: int = 0
    vrf_name: str = ""
    selected: bool = False
    installed: bool = False
    offloaded: bool | None = None
    """False if the kernel has the route and the switching hardware refused it."""
    queued: bool = False
    trapped: bool = False
    failed: bool = False
    kernel_removed: bool = False
    distance: int = 0
    metric: int = 0
    tag: int = 0
    table: int | None = None
    nexthops: tuple[_NextHop, ...] = ()


class _Chosen(NamedTuple):
    vrf: str | None
    """None if the prefix has no entries."""
    model: Route | None = None
    """The route without its prefix."""
    table: int | None = None


# Up to FRR 10.0 there is a document of prefixes for each VRF; from 10.1, one document of VRFs.
_TABLE = msgspec.json.Decoder(dict[str, tuple[_Entry, ...] | dict[str, tuple[_Entry, ...]]])


def parse_routes(command: Command, outputs: Outputs) -> Alike[Route]:
    ipv6 = command == IPV6_ROUTES
    listed: set[str | None] = set()
    groups: list[tuple[Route, int | None, list[str]]] = []
    for vrf, document in _vrfs(outputs.stdout(command)):
        for chosen, prefixes in keys_by(partial(_choose, vrf), document).items():
            listed.add(chosen.vrf)
            if chosen.model:
                groups.append((chosen.model, chosen.table, _without_link_local(prefixes) if ipv6 else prefixes))
    # Output that stops between two documents is well formed, and has no total to give it away.
    if missing := _connected_vrfs(outputs, ipv6=ipv6) - listed:
        raise Unreadable(f"'{command.text}' lists nothing for VRF {listing(missing)}, which has connected networks")
    return _with_foreign_tables(groups)


def _without_link_local(prefixes: list[str]) -> list[str]:
    return [each for each in prefixes if not each.startswith("fe80:")]


def _vrfs(output: bytes) -> Iterator[tuple[str, dict[str, tuple[_Entry, ...]]]]:
    """Each VRF's prefixes, with the name that holds for entries that do not give one."""
    for document in map(_TABLE.decode, documents(output)):
        yield from ((vrf, prefixes) for vrf, prefixes in document.items() if isinstance(prefixes, dict))
        yield DEFAULT_VRF, {prefix: entries for prefix, entries in document.items() if isinstance(entries, tuple)}


def _with_foreign_tables(groups: list[tuple[Route, int | None, list[str]]]) -> Alike[Route]:
    """A VRF's kernel table may get another number at a reboot. So only a route outside that table names its own."""
    sizes: dict[tuple[str, int | None], int] = defaultdict(int)
    for model, table, prefixes in groups:
        sizes[model.vrf, table] += len(prefixes)
    usual = {vrf: table for vrf, table in sorted(sizes, key=sizes.__getitem__) if table}
    usual[DEFAULT_VRF] = _MAIN_TABLE
    routes = Alike[Route]("prefix")
    for model, table, prefixes in groups:
        if table and table != usual[model.vrf]:
            routes.add(replace(model, attributes=joined({*separated(model.attributes), f"table {table}"})), prefixes)
        else:
            routes.add(model, prefixes)
    return routes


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
def _choose(vrf: str, entries: tuple[_Entry, ...]) -> _Chosen:
    """Many devices have equal entries."""
    # New releases add a `local` route for each address, which the interfaces table already has.
    entry = min((each for each in entries if each.protocol != "local"), key=_precedence, default=None)
    listed_in = (entries[0].vrf_name or vrf) if entries else None
    if entry is None:
        return _Chosen(listed_in)
    # A recursive next hop is followed in the list by those that it resolves to.
    active = [hop for hop in entry.nexthops if hop.active and not hop.recursive]
    # FRR 10.3 marks no next hop after a duplicate as `fib`, though the kernel has them.
    marked = next((at for at, hop in enumerate(active) if hop.duplicate), len(active))
    active[marked:] = [replace(hop, fib=True) for hop in active[marked:]]
    # Of next hops that are listed twice, one that forwards comes last and is kept.
    hops = {NextHop(hop.interface_name, unmapped(hop.ip)): hop for hop in sorted(active, key=_forwards)}
    next_hops = tuple(sorted(hops))
    in_kernel = entry.installed or (entry.selected and entry.protocol in ("connected", "kernel"))
    installed = in_kernel and entry.offloaded is not False
    # A route to a multihomed host uses a next-hop group of bgpd's, whose members zebra never marks as in the FIB.
    unmarked = entry.prefix_len in (32, 128) and all(hop.on_link and not (hop.fib or hop.link_down) for hop in active)
    heaviest = max((hop.weight for hop in active), default=1)
    vrfs = tuple(_other_vrf(entry, hops[each]) for each in next_hops)
    attributes = tuple(_hop_attributes(hops[each], heaviest) for each in next_hops)
    model = Route(
        entry.vrf_name or vrf,
        "",
        entry.protocol,
        installed,
        next_hops,
        any(hop.unreachable or hop.blackhole or _rejects(hop) for hop in active),
        vrfs if any(vrfs) else (),
        attributes if any(attributes) else (),
        tuple(each for each in next_hops if entry.installed and not unmarked and not _forwards(hops[each])),
        entry.distance,
        entry.metric,
        _attributes(entry, active),
        _hardware(entry),
    )
    return _Chosen(listed_in, model, entry.table)


def _forwards(hop: _NextHop) -> bool:
    # FRR prints `flags` for every next hop. Output without it was abridged, and a missing `fib` then says nothing.
    return (hop.fib or hop.flags is None) and not hop.link_down and not hop.duplicate


def _rejects(hop: _NextHop) -> bool:
    return hop.reject or hop.admin_prohibited or hop.prohibited


def _other_vrf(entry: _Entry, hop: _NextHop) -> str:
    return "" if hop.vrf == (entry.vrf_name or DEFAULT_VRF) else str(hop.vrf)


def _hop_attributes(hop: _NextHop, heaviest: int) -> str:
    attributes = ["onlink"] if hop.on_link else []
    if hop.labels:
        attributes.append(f"label {'/'.join(map(str, hop.labels))}")
    if hop.source:
        attributes.append(f"source {hop.source}")
    if hop.rmap_source:
        attributes.append(f"{POLICY_SOURCE} {hop.rmap_source}")
    # Releases scale weights differently, and only their ratio matters.
    if hop.weight != heaviest:
        attributes.append(f"weight {hop.weight / heaviest:.0%}")
    return joined(attributes)


def _attributes(entry: _Entry, active: list[_NextHop]) -> str:
    attributes = [f"tag {entry.tag}"] if entry.tag else []
    if any(map(_rejects, active)):
        attributes.append("reject")
    if entry.kernel_removed:
        attributes.append("removed by the kernel")
    if entry.installed and not entry.selected:
        attributes.append("not selected")
    return joined(attributes)


def _hardware(entry: _Entry) -> Literal["", "offloaded", "queued", "trapped", "failed"]:
    if entry.failed or entry.offloaded is False:
        return "failed"
    return "queued" if entry.queued else "trapped" if entry.trapped else "offloaded" if entry.offloaded else ""


def unmapped(address: str) -> str:
    """An IPv6 route reaches an IPv4 VTEP through ::ffff:a.b.c.d."""
    return str(IPv6Address(address).ipv4_mapped or address) if address.startswith("::ffff:") else address
