"""Interfaces: which exist, how they are set, and what their links did."""

from collections.abc import Iterator
from ipaddress import ip_interface

from snapval.checks import links
from snapval.compare import Difference, RowChange
from snapval.explain import Batch, Check, Observation, Planned, Reason, Window, all_of, any_of, evidence, happened
from snapval.explain.batch import by_device, literal
from snapval.explain.observation import shown
from snapval.explain.paths import GAIN, LOSS
from snapval.fabric import Fabric, Subject, subjects
from snapval.fabric.subjects import (
    ADDED,
    ANY,
    DOWN,
    DRAINED,
    GONE,
    JOINED,
    LIT,
    REMOVED,
    REPLACED,
    RETURNED,
    STOPPED,
    UP,
)
from snapval.result import Severity
from snapval.state import INTERFACES, Interface
from snapval.state.ports import PHYSICAL

_EXISTENCE = {what: Batch(f"{{what}} {{was}} {what}", "interface", by_device) for what in (ADDED, REMOVED)}
_NEW_MACS = Batch("{what} {is} on new hardware: the MAC changed", "port", by_device)
_WITHOUT_LINK = Batch("{what} {is} enabled with no link", "port")
_PEERED_WITHOUT_LINK = Batch("{what} {is} enabled for BGP with no link", "port")
_LABELS = {"mtu": "MTU", "admin": "Administrative state", "master": "Bridge, bond or VRF", "speed": "Speed (Mbit/s)"}


class Interfaces(Check):
    """A link went down, came up or flapped, or an interface came, went or changed its MTU, speed or addresses. As a
    fault: a port that BGP needs is enabled and has no link.
    """

    tables = (INTERFACES,)

    def changes(self, window: Window) -> Iterator[Observation]:
        of_links = [*links.state_changes(window), *links.flaps(window)]
        yield from of_links
        yield from links.whole_devices(window, of_links)
        for change in window.changes(INTERFACES):
            port = subjects.port(change.device, change.row.name)
            if change.before is None or change.after is None:
                yield _came_or_went(window, port, change.row, REMOVED if change.before else ADDED)
            for field, difference in change.fields.items():
                if _is_news(change, field, difference):
                    yield _setting(window, port, field, difference)
        for device in sorted({change.device for change in window.changes(INTERFACES) if "mac" in change.fields}):
            ports = [port for port in window.before.ports_of(device) if window.before.interfaces[port].mac]
            title = f"{device} is new hardware: all its MACs changed"
            yield Observation(
                [subjects.device(device).fact(REPLACED)], title, gathers=[each.fact("mac") for each in ports]
            )

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        peered = {
            port: subjects.device(fabric.neighbor(end))
            for end, under in fabric.wiring.session_port.items()
            if not fabric.sessions[end].shut
            for port in (under, *fabric.beneath(under))
        }
        for port, row in fabric.interfaces.items():
            if row.kind in (PHYSICAL, "bond") and row.admin == "up" and row.oper == "down":
                yield Observation(
                    [port.fact(DOWN)],
                    _PEERED_WITHOUT_LINK if port in peered else _WITHOUT_LINK,
                    Severity.DEGRADED if port in peered else Severity.NOTICE,
                    because=any_of(
                        subjects.device(port.device).fact(JOINED),
                        happened(port, ADDED, "admin"),
                        peered[port].fact(GONE) if port in peered else None,
                    ),
                    only_if_new=port not in peered,
                    items=[str(port)],
                )


def _is_news(change: RowChange[Interface], field: str, difference: Difference) -> bool:
    # Neither is given for an EOS port channel that is down.
    if field == "speed" or (field == "mtu" and "oper" in change.fields):
        return None not in (difference.before, difference.after)
    return field != "oper" and not (field == "admin" and "oper" in change.fields)


def _came_or_went(window: Window, port: Subject, row: Interface, what: str) -> Observation:
    fabric = window.after if what == ADDED else window.before
    master = subjects.port(port.device, row.master or "")
    neighbors = [subjects.device(far.device) for far in fabric.link(port)[1:]]
    return Observation(
        [port.fact(what)],
        _EXISTENCE[what],
        Severity.NOTICE if what == ADDED or row.oper == "down" else Severity.DEGRADED,
        because=any_of(
            happened(links.vnis_of(fabric, port), what),
            happened(_gateway_vnis(fabric, master), what),
            links.for_planned_peers(fabric, port, what),
            subjects.port(port.device, row.parent).fact(what) if row.parent else None,
            happened(neighbors, JOINED if what == ADDED else REMOVED),
            *(Planned(neighbor.fact(LIT)) for neighbor in neighbors if what == ADDED),
            all_of(Planned(_prefix_fact(port, address, what == ADDED)) for address in row.addresses),
            # The routing daemon alone may know of an interface, and then it has no counters.
            happened(subjects.device(port.device), STOPPED, RETURNED) if row.carrier_changes is None else None,
        ),
        words=[subjects.word(port.device, port.name)],
        items=[str(port)],
        evidence=[evidence(port, "kind", *((None, row.kind) if what == ADDED else (row.kind, None)))],
    )


def _setting(window: Window, port: Subject, field: str, difference: Difference) -> Observation:
    old, new = difference.before, difference.after
    label = _LABELS.get(field, field.capitalize())
    values = f"from {literal(shown(old) or 'none')} to {literal(shown(new) or 'none')}"
    harmful = field == "master" or bool(difference.removed) or (field in ("mtu", "speed") and (new or 0) < (old or 0))
    return Observation(
        [port.fact(field)],
        _NEW_MACS if field == "mac" else Batch(f"{label} of {{what}} changed {values}", "interface"),
        Severity.DEGRADED if harmful else Severity.NOTICE,
        because=_why_set(window, port, field, difference),
        words=[] if field == "mac" else [subjects.word(port.device, port.name)],
        items=[str(port)],
        evidence=[evidence(port, field, old, new)],
    )


def _why_set(window: Window, port: Subject, field: str, difference: Difference) -> Reason | None:
    device, after = subjects.device(port.device), window.after
    members = [*window.before.members(port), *after.members(port)]
    parent = after.interfaces[port].parent
    match field:
        case "mac":
            return happened([device, port], REPLACED)
        case "admin":
            return happened(device, DRAINED, RETURNED, REMOVED)
        case "description":
            return Planned(device.fact("config"))
        case "mtu":
            return happened([*members, *([subjects.port(port.device, parent)] if parent else [])], "mtu")
        case "speed":
            negotiated = (Planned(far.fact("speed")) for far in after.link(port)[1:])
            return any_of(happened(members, DOWN, UP, "speed"), *negotiated)
        case "master" if difference.before is None or difference.after is None:
            bridge = subjects.port(port.device, difference.before or difference.after)
            return happened(_gateway_vnis(after, bridge), REMOVED if difference.before else ADDED)
        case "addresses":
            # An address belongs to its connected prefix.
            gained = [_prefix_fact(port, address, True) for address in difference.added]
            return all_of([*gained, *(_prefix_fact(port, address, False) for address in difference.removed)])
    return None


def _gateway_vnis(fabric: Fabric, bridge: Subject) -> list[Subject]:
    """The VNIs that have this bridge to themselves, so that its ports are theirs."""
    vnis = fabric.known_vnis(bridge.device).values()
    return [subjects.vni(bridge.device, vni.vni) for vni in vnis if vni.svi == bridge.name]


def _prefix_fact(port: Subject, address: str, gained: bool) -> subjects.Fact:
    prefix = subjects.prefix(port.device, ANY, str(ip_interface(address).network))
    return prefix.fact((GAIN if gained else LOSS).at_origin)
