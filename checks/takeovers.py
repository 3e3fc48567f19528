"""For the newcomers check: a device that joins must not take another device's traffic."""

from collections.abc import Collection, Iterator
from typing import Any

from snapval.explain import Batch, Observation, Planned, Window, any_of, evidence
from snapval.explain.route_changes import RouteChange
from snapval.fabric import Fabric, subjects
from snapval.fabric.events import ANNOUNCED, REJOINED, Event
from snapval.fabric.pairs import partners
from snapval.fabric.plumbing import leaves, plumbing
from snapval.fabric.prefixes import route_table, whereabouts
from snapval.fabric.subjects import ANY
from snapval.forwarding import Forwarding, Router
from snapval.result import Severity
from snapval.words import listing

_TAKES_TRAFFIC = Event("takes traffic")

_OF_ANOTHER = Batch("{devices} joined and takes traffic for {what}{vrfs} from {others}", "prefix")
_DEFAULT = Batch("{devices} joined and announces the default route{vrfs}, which its siblings do not", "prefix")


def takeovers(window: Window, name: str, siblings: Collection[str]) -> Iterator[Observation]:
    model = Forwarding.of(window.before)
    for vrf, prefix in sorted(_announced_by(window, name)):
        is_default = prefix.endswith("/0")
        if (whole := prefix if is_default else _taken_from(model, vrf, prefix)) is None:
            continue
        owners = whereabouts(window.before, whole, vrf).advertisers - {name}
        if not (is_default or owners & leaves(window.before)):
            continue
        sharing = whereabouts(window.after, whole, vrf).advertisers
        announcers = sharing if whole == prefix else whereabouts(window.after, prefix, vrf).advertisers
        if name not in announcers or (siblings and sharing >= {*siblings}):
            continue
        if owners & partners(window.after)[name] or _shares_the_subnet(window.after, name, owners, vrf, whole):
            continue
        announced = [
            subjects.prefix(device, scope, prefix).fact(ANNOUNCED) for device in (name, ANY) for scope in (vrf, ANY)
        ]
        yield Observation(
            [subjects.prefix(name, vrf, prefix).fact(_TAKES_TRAFFIC)],
            _DEFAULT if is_default else _OF_ANOTHER,
            Severity.OUTAGE,
            because=any_of(*announced),
            harm_unless=any_of(*map(Planned, announced), subjects.device(name).fact(REJOINED)),
            items=[prefix],
            prefixes=[prefix],
            vrfs=[vrf],
            others=sorted(owners),
            evidence=[evidence(prefix, "announced by", listing(owners) or None, listing({name, *owners}))],
            table=route_table(prefix).name,
        )


def _announced_by(window: Window, name: str) -> set[tuple[str, str]]:
    both: list[RouteChange[Any]] = [*window.routes.ip, *window.routes.evpn]
    changes = (change for change in both if name in change.announced)
    found = {(vrf, prefix) for change in changes for vrf in change.vrfs for prefix in change.prefixes}
    return {(vrf, prefix) for vrf, prefix in found if prefix not in plumbing(window.before)}


def _taken_from(baseline: Forwarding, vrf: str, prefix: str) -> str | None:
    """The prefix that had this one's traffic: itself, or one around it that is no summary of other prefixes."""
    destinations, known = baseline.destinations, baseline.tables.known[vrf]
    for whole in (prefix, *destinations.enclosing(prefix)):
        if (destination := destinations.of_prefix(whole)) & known & ~destinations.default:
            inner = (inside & known & ~destinations.hosts for _, inside in destinations.inside(destination))
            # Single addresses are hosts in a subnet, but loopbacks in a summary, as a newcomer's own is.
            loopbacks = destinations.of_prefix(prefix) & destinations.hosts
            return whole if whole == prefix or not (any(inner) or loopbacks) else None
    return None


def _shares_the_subnet(fabric: Fabric, name: str, owners: set[str], vrf: str, prefix: str) -> bool:
    """Whether the prefix is on a gateway of the newcomer, in a VNI that an owner has too."""
    model = Forwarding.of(fabric)
    route = model.tables.match(Router(name, vrf), model.destinations.of_prefix(prefix)).route
    gateways = {hop.interface for hop in route.next_hops} if route and route.protocol == "connected" else set()
    bridged = [vni for vni in fabric.vnis.get(name, {}).values() if vni.type == "l2" and gateways]
    stretched = (vni.vni for vni in bridged if vni.svi is None or vni.svi in gateways)
    return any(number in fabric.vnis.get(owner, {}) for number in stretched for owner in owners)
