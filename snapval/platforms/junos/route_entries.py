"""What the IP and EVPN tables of `show route` have in common."""

from collections.abc import Iterator, Sequence
from functools import cache

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields, under
from snapval.platforms.junos.listings import Listing
from snapval.platforms.junos.replies import Element, document, show
from snapval.platforms.platform import Outputs, Unreadable

FIELDS = Fields(
    document=document,
    entries="*.route-table.rt.rt-entry",
    columns="""active-tag protocol-name preference metric med local-preference as-path learned-from gateway nh-type
        nhh.nh-type nh.to nh.via nh.nh-table protocol-nh.to communities bgp-rt-flag rt-entry-state validation-state
        route-label pmsi mac-route-esi rt-evpn-esi overlay-gateway-address"""
    + under("route-information.route-table", "table-name rt.rt-destination rt.rt-prefix-length"),
    counters="age" + under("route-information.route-table", "*-count rt.*-count"),
    noise={
        "internal to the routing daemon": """announce-* task-name thread-name nh.session nh.nh-string nhh.nh-index
            nhh.nh-address nhh.nh-*-id nhh.nh-reference-count protocol-nh.indirect-nh"""
        + under("route-information.route-table", "comment rt.rt-state"),
        "repeats another field of the entry": """current-active last-active inactive-reason preference2
            route-distinguisher bgp-path-attributes""",
        "told by the sessions": "local-as peer-as peer-id bgp-group",
        "says that a policy set the next hop": "bgp-metric-flags",
        "told by the interfaces": "nh.nh-local-interface",
        "told by the route to the next hop": "metric2",
        "chosen again at a restart": "nh.selected-next-hop nh.mpls-label",
    },
)
ALL_ROUTES = show("route", fields=FIELDS)


Entries = tuple[Element, ...]

_LISTING = Listing("route-information", "rt", "rt-destination")


def all_tables(outputs: Outputs) -> dict[str, Element]:
    return route_tables(outputs, ALL_ROUTES)


def route_tables(outputs: Outputs, commands: Sequence[Command]) -> dict[str, Element]:
    """By name."""
    return {table.required("table-name"): table for table in _LISTING.reply(outputs, commands).every("route-table")}


def destinations(table: Element) -> Iterator[tuple[str, Entries]]:
    """Each with its entries.

    Real listings can be a little shorter than their totals, so only an empty listing is refused.
    Output that is cut short is not valid JSON.
    """
    if not table.every("rt") and (active := table.number("active-route-count")):
        raise Unreadable(f"the device counts {active} routes in {table.text('table-name')} and listed none")
    return listed_destinations(table)


def listed_destinations(table: Element) -> Iterator[tuple[str, Entries]]:
    """For a command that lists only a part of the table. Routes that are alike share their entries."""
    read = cache(lambda route: (route.number("rt-prefix-length"), tuple(route.every("rt-entry"))))
    for destination, route in _LISTING.rows(table):
        if not destination:
            raise Unreadable("an entry lacks its 'rt-destination'")
        length, entries = read(route)
        if entries:
            # The detailed form gives an IP prefix's length apart. An EVPN route's length is of no use.
            yield destination if length is None or "/" in destination else f"{destination}/{length}", entries


def is_active(entry: Element) -> bool:
    """An entry marked `@` is for routing only. Another, marked `#`, is then used for forwarding."""
    return entry.text("active-tag") in ("*", "+", "@")


def next_hop_type(entry: Element) -> str:
    return (entry.text("nh-type") or entry.text("nhh", "nh-type")).lower()


def protocol_of(entry: Element) -> str:
    return entry.required("protocol-name").lower()
