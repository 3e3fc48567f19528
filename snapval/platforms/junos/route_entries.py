"""What the IP and EVPN tables of `show route` have in common."""

from collections.abc import Iterator

from snapval.platforms.junos.replies import Element, reply, show
from snapval.platforms.platform import Outputs, Unreadable

ALL_ROUTES = show("route")


def all_tables(outputs: Outputs) -> dict[str, Element]:
    return by_name(reply(outputs, ALL_ROUTES, "route-information"))


def by_name(information: Element) -> dict[str, Element]:
    return {table.required("table-name"): table for table in information.every("route-table")}


def destinations(table: Element) -> Iterator[tuple[str, list[Element]]]:
    """Each with its entries.

    Real listings can be a little shorter than the totals above them, so those are not held against them exactly.
    That the JSON closes shows that it is whole.
    """
    routes = table.every("rt")
    if not routes and (active := table.number("active-route-count")):
        raise Unreadable(f"the device counts {active} routes in {table.text('table-name')} and listed none")
    for route in routes:
        destination = route.required("rt-destination")
        # The detailed form gives an IP prefix's length apart. That of an EVPN route says nothing.
        if "/" not in destination and (length := route.number("rt-prefix-length")) is not None:
            destination += f"/{length}"
        if entries := route.every("rt-entry"):
            yield destination, entries


def protocol_of(entry: Element) -> str:
    return entry.required("protocol-name").lower()
