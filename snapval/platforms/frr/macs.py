"""zebra's tables of host MACs, router MACs and EVPN next hops."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import msgspec
from msgspec import Struct

from snapval.platforms.fields import Fields
from snapval.platforms.frr.ip_routes import unmapped
from snapval.platforms.frr.vtysh import MEMBERS, objects, vtysh
from snapval.platforms.platform import Outputs
from snapval.state import EvpnNextHop, LocalMac, RemoteMac, RouterMac
from snapval.state.alike import Alike, keys_by
from snapval.state.routing import IPV4, IPV6

MACS = vtysh(
    "show evpn mac vni all json",
    fields=Fields(
        entries="*.macs.*",
        columns="type intf vlan remoteVtep remoteEs isDuplicate",
        counters="*.numMacs localSequence remoteSequence detectionCount",
    ),
)
ROUTER_MACS = vtysh(
    "show evpn rmac vni all json",
    fields=Fields(entries="*.*:*", columns="vtepIp", counters="*.numRmacs", noise={"repeats the key": "routerMac"}),
)
NEXT_HOPS = replace(
    vtysh("show evpn next-hops vni all json"),
    added=True,
    fields=Fields(
        entries="*.[0-9a-f:]*[0-9a-f:]",
        columns="routerMac",
        counters="*.numNextHops refCount",
        noise={"repeats the key": "nexthopIp"},
    ),
)


class _Mac(Struct, rename="camel", gc=False, omit_defaults=True):
    type: str = ""
    intf: str = ""
    vlan: int | None = None
    remote_vtep: str = ""
    remote_es: str = ""
    is_duplicate: bool = False
    detection_count: int = 0
    local_sequence: int = 0
    remote_sequence: int = 0


class _Macs(Struct):
    macs: dict[str, _Mac] = {}


class _Hosts(NamedTuple):
    local: Alike[LocalMac]
    remote: Alike[RemoteMac]


_MOST_DETECTIONS = 2
"""Moves within three minutes, by default: a host that is migrated, and back."""
_TABLES = msgspec.json.Decoder(dict[int, _Macs])


def parse_macs(outputs: Outputs) -> Alike[LocalMac]:
    return outputs.once(_hosts).local


def parse_remote_macs(outputs: Outputs) -> Alike[RemoteMac]:
    return outputs.once(_hosts).remote


def _hosts(outputs: Outputs) -> _Hosts:
    hosts = _Hosts(Alike("mac"), Alike("mac"))
    for vni, table in _TABLES.decode(outputs.stdout(MACS)).items():
        for model, macs in keys_by(partial(_host, vni), table.macs).items():
            if isinstance(model, LocalMac):
                hosts.local.add(model, macs)
            elif model:
                hosts.remote.add(model, macs)
    return hosts


def _host(vni: int, entry: _Mac) -> LocalMac | RemoteMac | None:
    if entry.type == "remote":
        flapping = entry.detection_count > _MOST_DETECTIONS
        return RemoteMac(vni, "", entry.remote_vtep, entry.remote_es, entry.is_duplicate, flapping)
    if entry.type == "local":
        sequence = max(entry.local_sequence, entry.remote_sequence)
        return LocalMac(vni, "", entry.intf, entry.vlan or None, entry.is_duplicate, "", sequence)
    return None


class _RouterMac(Struct, rename="camel"):
    vtep_ip: str


def parse_router_macs(outputs: Outputs) -> Iterator[RouterMac]:
    decoder = msgspec.json.Decoder(_RouterMac)
    for vni, members in objects(MEMBERS.decode(outputs.stdout(ROUTER_MACS)), MEMBERS):
        yield from (RouterMac(int(vni), mac, entry.vtep_ip) for mac, entry in objects(members, decoder))


class _NextHop(Struct, rename="camel", gc=False):
    router_mac: str


_NEXT_HOPS = msgspec.json.Decoder(dict[int, dict[str, _NextHop | int]])


def parse_next_hops(outputs: Outputs) -> Iterator[EvpnNextHop]:
    for vni, members in _NEXT_HOPS.decode(outputs.stdout(NEXT_HOPS)).items():
        for address, entry in members.items():
            if isinstance(entry, _NextHop):
                yield EvpnNextHop(vni, unmapped(address), IPV6 if ":" in address else IPV4, entry.router_mac)
