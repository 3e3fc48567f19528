"""The kernel's next-hop objects, which routes and MACs name by id."""

from collections.abc import Mapping

import msgspec
from msgspec import Struct

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields
from snapval.platforms.kernel.iproute2 import json_of
from snapval.platforms.platform import Outputs, Unsupported
from snapval.state import KernelNextHop, NextHop

NEXT_HOPS = Command(
    "ip -j nexthop show",
    bulky=True,
    added=True,
    fields=Fields(
        columns="id gateway dev flags group.id blackhole",
        noise={
            "follows from what uses it": "scope fdb protocol",
            "shown by FRR's routes": "group.weight encap dst ttl tos",
            "how a group spreads its flows": "type resilient_args hw_stats",
        },
    ),
)
BLACKHOLE = NextHop()

Hops = dict[NextHop, bool]
"""Next hops, each with whether it carries traffic."""


class _Member(Struct, gc=False):
    id: int


class _Object(Struct, gc=False):
    id: int
    gateway: str = ""
    dev: str = ""
    flags: tuple[str, ...] = ()
    group: tuple[_Member, ...] = ()
    blackhole: bool | None = False
    """A flag that is set is printed as null."""


def next_hop(dev: str, gateway: str) -> NextHop:
    """An IPv6 route reaches an IPv4 VTEP through ::ffff:a.b.c.d."""
    return NextHop(dev, gateway.removeprefix("::ffff:") if "." in gateway else gateway)


def is_alive(flags: tuple[str, ...]) -> bool:
    return "dead" not in flags and "linkdown" not in flags


def parse_next_hops(outputs: Outputs) -> list[KernelNextHop]:
    found = {hop: alive for hops in outputs.once(_by_id).values() for hop, alive in hops.items()}
    return [KernelNextHop(hop.interface, hop.address, not found[hop]) for hop in sorted(found)]


def next_hops_by_id(outputs: Outputs) -> Mapping[int, Hops] | None:
    """None if the device cannot list them."""
    try:
        return outputs.once(_by_id)
    except Unsupported:
        outputs.do_without(NEXT_HOPS)
        return None


def _by_id(outputs: Outputs) -> dict[int, Hops]:
    objects = msgspec.json.decode(json_of(outputs, NEXT_HOPS), type=list[_Object])
    single = {
        each.id: {next_hop(each.dev, each.gateway) if each.blackhole is False else BLACKHOLE: is_alive(each.flags)}
        for each in objects
        if not each.group
    }
    return single | {
        each.id: {hop: alive for member in each.group for hop, alive in single.get(member.id, {}).items()}
        for each in objects
        if each.group
    }
