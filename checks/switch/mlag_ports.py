"""For the MLAG check: interfaces that go down, and come back, because of the state of the pair."""

from collections.abc import Iterator
from ipaddress import ip_interface

from snapval.checks.switch.mlag_peers import STARTING, half, pairs
from snapval.checks.switch.ports import came_up, members, went_down
from snapval.explain import Batch, Observation, Reason, Window
from snapval.explain.batch import by_device
from snapval.explain.observation import observed
from snapval.fabric import Fabric, Subject, events
from snapval.fabric.tiers import is_point_to_point
from snapval.state import MLAG
from snapval.state.ports import PHYSICAL

_DELAY = {
    True: "{what} {is} held down by the MLAG init-delay",
    False: "{what} {is} no longer held down by the MLAG init-delay",
}
_PEER_LINK = {True: "{what} {is} down with the MLAG peer link", False: "{what} {is} up with the MLAG peer link"}


def changes(window: Window) -> Iterator[Observation]:
    for change in window.changes(MLAG):
        if change.before and change.after and (link := pairs(window.after).peer_link(change.device)):
            if "starting" in change.fields:
                yield from _of_the_delay(window, link, held=change.after.starting)
            if "peer_alive" in change.fields:
                yield from _of_the_peer_link(window, link, held=not change.after.peer_alive)


def _of_the_delay(window: Window, link: Subject, *, held: bool) -> Iterator[Observation]:
    """Where the platform does not say what its delay holds down, that may be anything but the peer link."""
    delayed = window.after if held else window.before
    if not any(row.held_down for row in pairs(delayed).bonds.get(link.device, {}).values()):
        spared = {link, *members(delayed, link)}
        rows = {port: delayed.interfaces[port] for port in delayed.ports_of(link.device)}
        # EOS err-disables the ports that it holds. Any other that is down has lost its link.
        if any(row.held_down for row in rows.values()):
            spared |= {port for port, row in rows.items() if row.kind == PHYSICAL and row.held_down is False}
        ports = [port for port in _changed_state(window, link.device, held) if port not in spared]
        yield from _observations(
            ports, held, _DELAY[held], half(link.device).fact(STARTING if held else STARTING.ended)
        )


def _of_the_peer_link(window: Window, link: Subject, *, held: bool) -> Iterator[Observation]:
    """A VLAN interface that only joins the two members has no port but the peer link to keep it up."""
    if link in _changed_state(window, link.device, held):
        ports = [port for port in _changed_state(window, link.device, held) if _joins_the_pair(window.after, port)]
        yield from _observations(ports, held, _PEER_LINK[held], (went_down if held else came_up)(window.after, link))


def _changed_state(window: Window, device: str, held: bool) -> list[Subject]:
    """The interfaces that went down or came up without being shut or enabled."""
    up, down = (window.before, window.after) if held else (window.after, window.before)
    rows = ((port, down.interfaces.get(port)) for port in up.ports_of(device) if up.is_up(port))
    return [port for port, row in rows if row and (row.oper, row.admin) == ("down", "up")]


def _joins_the_pair(fabric: Fabric, port: Subject) -> bool:
    row, peer = fabric.interfaces.get(port), pairs(fabric).peer_of(port.device)
    if row is None or row.kind != "vlan":
        return False
    subnets = (ip_interface(address).network for address in row.addresses if is_point_to_point(address))
    # Every pair of a fabric may use the same subnet.
    addresses = {f"{host}/{subnet.prefixlen}" for subnet in subnets for host in subnet} - {*row.addresses}
    return any(
        not addresses.isdisjoint(side.interfaces[far].addresses)
        for side in (fabric, fabric.other)
        for device in peer
        for far in side.ports_of(device)
    )


def _observations(ports: list[Subject], held: bool, template: str, because: Reason) -> Iterator[Observation]:
    title = Batch(template, "interface", by_device)
    for port in ports:
        yield observed(port, events.HELD if held else events.RELEASED, title, because=because)
