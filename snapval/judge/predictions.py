"""Saying it beforehand: what a plan will cost, for `pre`, and what taking devices out would, for `ready`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Literal

from msgspec.structs import replace

from snapval.errors import PLUGIN_FAILURES
from snapval.explain import Observation, current
from snapval.fabric import Fabric, Service, Subject, service, subjects
from snapval.fabric.events import Event
from snapval.fabric.service import OUT_OF_SERVICE
from snapval.fabric.tiers import BELOW_LEAVES, tiers
from snapval.forwarding.critical import parse_critical
from snapval.forwarding.forecast import Forecast, Loss, VrfPrefix
from snapval.inventory import Inventory
from snapval.judge.bandwidth import fallbacks
from snapval.judge.running import unverified
from snapval.plan import Plan
from snapval.plan.stages import Stage, stages
from snapval.plugins import Broken
from snapval.result import Capacity, Evidence, FindingClass, LostRoute, Prediction, Severity
from snapval.state import BGP, EVPN_ROUTES, IB_LINKS, INTERFACES, ROUTES, ROUTES6, VNIS, Status
from snapval.state.routing import DEFAULT_VRF
from snapval.words import count, listing, natural

MOST_LISTED = 100
CHECK = "readiness"
_AT_THE_END = "Predicted at the end of the window"
_WOULD_BE_LOST, _IN_DOUBT, _UNMATCHED = Event("would be lost"), Event("backup unknown"), Event("matches no route")
_TOO_LITTLE, _CAPACITY_UNKNOWN = Event("too little capacity"), Event("capacity unknown")


def predict(fabric: Fabric, inventory: Inventory, plan: Plan) -> tuple[Prediction, ...]:
    """The step that loses the most, the step that leaves the least capacity, and the end of the window."""
    try:
        return _predict(fabric, inventory, plan)
    except PLUGIN_FAILURES as error:  # Rows that make no sense must not cost the baseline.
        unknown = (f"Unknown: the prediction failed: {Broken.by(error).cause}",)
        return (Prediction(when="end", title=_AT_THE_END, summary=unknown, unknown=unknown),)


def _predict(fabric: Fabric, inventory: Inventory, plan: Plan) -> tuple[Prediction, ...]:
    *steps, end = stages(plan, fabric)
    if not steps and not end.out:
        return ()
    critical = [parse_critical(entry) for entry in inventory.critical]
    forecast = cache(lambda returned: Forecast(fabric, critical, returned))
    now, unknown = forecast(()).capacity_now, [*_unread(fabric), *_unmatched(forecast(()))]
    # A device that is drained, upgraded and undrained is one step.
    distinct = {(frozenset(step.out), step.returned): step for step in steps}.values()
    worst: dict[str, tuple[tuple[float, ...], Stage, Loss]] = {}
    for step in distinct:
        loss = forecast(step.returned).without(step.out)
        lost, least = _size(loss), min((each.percent for each in _changed(loss, now)), default=100)
        for measure, rank in {"loss": (*lost, -least), "capacity": (-least, *lost)}.items():
            if measure not in worst or rank > worst[measure][0]:
                worst[measure] = rank, step, loss
    found = []
    for measure, (_, step, loss) in worst.items():
        if measure == "loss" or step is not worst["loss"][1]:
            which = "worst" if measure == "loss" else "least capacity"
            among = f", the {which} of {len(distinct):,} steps, one device at a time" if len(distinct) > 1 else ""
            title = f"Predicted during '{step.statement}' on {step.device}{among}"
            found.append(
                _with_fallbacks(_prediction("step", title, loss, _changed(loss, now), unknown), fabric, step.out)
            )
    loss = forecast(end.returned).without(end.out)
    return (
        *found,
        _with_fallbacks(_prediction("end", _AT_THE_END, loss, _changed(loss, now), unknown), fabric, end.out),
    )


def predict_now(
    fabric: Fabric, inventory: Inventory, parts: Sequence[Subject], min_capacity: float | None
) -> tuple[tuple[Prediction, ...], list[Observation]]:
    """With the objections that follow from it."""
    try:
        forecast = forecast_of(fabric, inventory.critical)
        loss = forecast.without(parts)
    except PLUGIN_FAILURES as error:  # As for any check that fails, the answer is "cannot tell".
        return (), [unverified(CHECK, Broken.by(error).cause)]
    least = min((each.percent for each in loss.capacity.values()), default=None)
    worst = [each for each in loss.capacity.values() if each.percent == least]
    unknown = [*_unread(fabric), *_unmatched(forecast)]
    objections = [*_last_links(loss, parts), *_lost_routes(loss, parts), *_too_little(loss, parts, min_capacity)]
    if min_capacity and not forecast.capacity_now and _has_a_switch(fabric, parts):
        title = "The capacity left is unknown: no leaf with an uplink was seen in service"
        objections.append(_cannot_tell(subjects.device(parts[0].device), _CAPACITY_UNKNOWN, title))
    for entry, title in zip(forecast.unmatched, _unmatched(forecast), strict=True):
        objections.append(_cannot_tell(Subject("critical", "", entry.text), _UNMATCHED, title))
    for objection in objections:
        objection.check = CHECK
    prediction = _prediction("now", f"Predicted without {listing(parts)}", loss, worst, unknown)
    return (_with_fallbacks(prediction, fabric, parts),), objections


@lru_cache(maxsize=1)
def forecast_of(fabric: Fabric, critical: tuple[str, ...]) -> Forecast:
    """Kept, since making waves asks about one fabric many times."""
    return Forecast(fabric, [parse_critical(entry) for entry in critical])


def _with_fallbacks(prediction: Prediction, fabric: Fabric, out: Sequence[Subject]) -> Prediction:
    return replace(prediction, summary=(*prediction.summary, *fallbacks(fabric.infiniband, out)))


def _size(loss: Loss) -> tuple[int, ...]:
    return len(loss.cut_off), len(loss.default_routes) + len(loss.critical), len(loss.prefixes) + len(loss.hosts)


def _changed(loss: Loss, now: dict[str, Capacity]) -> list[Capacity]:
    """The leaves whose capacity differs from now, or is short of what they are cabled for."""
    return [each for leaf, each in loss.capacity.items() if each.percent < 100 or each != now.get(leaf, each)]


def _prediction(
    when: Literal["end", "step", "now"], title: str, loss: Loss, shown: list[Capacity], unknown: list[str]
) -> Prediction:
    unknown = [*unknown, *(_doubt(route, standbys) for route, standbys in sorted(loss.in_doubt.items()))]
    capacity = sorted(loss.capacity.values(), key=lambda each: (each.percent, natural(each.device)))
    nothing = "No loss is seen in what was read" if unknown else "Nothing will be cut off"
    summary = [
        *(list(_losses(loss)) or [nothing]),
        *_capacities(each for each in shown if each.device not in loss.cut_off),
    ]
    return Prediction(
        when=when,
        title=title,
        summary=(*summary, *unknown),
        cut_off=tuple(loss.cut_off),
        default_routes=_routes(loss.default_routes),
        critical=_routes(loss.critical)[:MOST_LISTED],
        critical_total=len(loss.critical),
        prefixes=_routes(loss.prefixes)[:MOST_LISTED],
        prefixes_total=len(loss.prefixes),
        hosts=tuple(sorted(loss.hosts)[:MOST_LISTED]),
        hosts_total=len(loss.hosts),
        capacity=tuple(capacity[:MOST_LISTED]),
        capacity_total=len(capacity),
        unknown=tuple(unknown),
    )


def _routes(routes: Iterable[VrfPrefix]) -> tuple[LostRoute, ...]:
    return tuple(LostRoute(prefix, vrf) for vrf, prefix in sorted(routes, key=natural))


def _named(route: VrfPrefix) -> str:
    vrf, prefix = route
    return prefix if vrf == DEFAULT_VRF else f"{prefix} in vrf {vrf}"


def _losses(loss: Loss) -> Iterator[str]:
    if loss.cut_off:
        yield f"{listing(loss.cut_off)} will be cut off"
    for what, routes, devices in _watched(loss):
        yield f"{listing(devices) or 'The fabric'} will lose {what} {listing(map(_named, routes))}"
    if loss.prefixes:
        yield f"{count(len(loss.prefixes), 'prefix')} will be lost: {listing(map(_named, loss.prefixes))}"
    if loss.hosts:
        yield f"{count(len(loss.hosts), 'host')} will be lost: {listing(loss.hosts)}"


def _watched(loss: Loss) -> Iterator[tuple[str, list[VrfPrefix], tuple[str, ...]]]:
    """The default routes and the critical prefixes, grouped by the devices that lose them."""
    for one, several, lost in (
        ("the default route", "the default routes", loss.default_routes),
        ("the critical prefix", "the critical prefixes", loss.critical),
    ):
        groups = defaultdict(list)
        for route, devices in sorted(lost.items()):
            groups[tuple(sorted(devices))].append(route)
        yield from ((several if routes[1:] else one, routes, devices) for devices, routes in groups.items())


def _capacities(capacities: Iterable[Capacity]) -> Iterator[str]:
    groups = defaultdict(list)
    for each in sorted(capacities, key=lambda each: each.percent):
        groups[_share(each)].append(each.device)
    return (f"{listing(leaves)} will have {share} to the fabric" for share, leaves in groups.items())


def _share(left: Capacity) -> str:
    if left.megabits is not None and left.cabled_megabits is not None:
        return f"{left.megabits / 1000:,g} of {left.cabled_megabits / 1000:,g} Gb/s"
    if round(100 * left.uplinks / left.cabled_uplinks, 1) == left.percent:
        return f"{left.uplinks} of {left.cabled_uplinks} uplinks"
    return f"{left.percent:g}% of the links"


def _unread(fabric: Fabric) -> Iterator[str]:
    """A device that is known to be out of service carries nothing, whatever its tables hold."""
    snapshot, tables = fabric.snapshot, (INTERFACES, BGP, ROUTES, ROUTES6, VNIS, EVPN_ROUTES, IB_LINKS)
    unread = [
        device
        for device in snapshot.devices
        if not snapshot.reached(device)
        or any(snapshot.reading(device, each).status is Status.FAILED for each in tables)
        if service(fabric, device) not in OUT_OF_SERVICE or service(fabric, device) is Service.DRAINED
    ]
    if unread:
        yield f"Unknown: what depends on {listing(unread)}, which could not be read in full"


def _unmatched(forecast: Forecast) -> list[str]:
    return [f"The critical entry '{each.text}' matches no route, so its fate is unknown" for each in forecast.unmatched]


def _doubt(route: VrfPrefix, standbys: list[str]) -> str:
    return (
        f"Whether {listing(standbys)} can take over {_named(route)} is unknown: the tables do not show unused BGP paths"
    )


def _cannot_tell(subject: Subject, event: Event, title: str) -> Observation:
    return Observation([subject.fact(event)], title, unexplained=FindingClass.UNVERIFIED)


def _last_links(loss: Loss, out: Sequence[Subject]) -> Iterator[Observation]:
    """For devices, the readiness check says this."""
    if loss.cut_off and out[0].kind == "port":
        title = f"Taking out {listing(out)} would cut off {listing(loss.cut_off)}: no other path works"
        yield Observation([subjects.device(each).fact(_WOULD_BE_LOST) for each in loss.cut_off], title, Severity.OUTAGE)


def _lost_routes(loss: Loss, out: Sequence[Subject]) -> Iterator[Observation]:
    for what, routes, devices in _watched(loss):
        # A leaf that is cut off is an objection already.
        if not devices or not set(devices) <= set(loss.cut_off) or routes[0] in loss.critical:
            yield Observation(
                [subjects.prefix(out[0].device, vrf, prefix).fact(_WOULD_BE_LOST) for vrf, prefix in routes],
                f"Taking out {listing(out)} would leave {listing(devices) or 'the fabric'} without {what} "
                + listing(map(_named, routes)),
                Severity.OUTAGE,
                others=devices,
                vrfs={vrf for vrf, _ in routes},
                prefixes=[prefix for _, prefix in routes],
                evidence=[Evidence(_named(route), "held by", listing(devices, 20), None) for route in routes],
                table=ROUTES.name,
            )
    for route, standbys in sorted(loss.in_doubt.items()):
        yield _cannot_tell(subjects.prefix(standbys[0], *route), _IN_DOUBT, _doubt(route, standbys))


def _too_little(loss: Loss, out: Sequence[Subject], least: float | None) -> Iterator[Observation]:
    if not least:
        return
    # With no uplink left, speeds do not matter.
    known = {leaf: each for leaf, each in loss.capacity.items() if each.megabits is not None or not each.percent}
    if short := sorted((each for each in known.values() if each.percent < least), key=lambda each: each.percent):
        worst = [each.device for each in short if _share(each) == _share(short[0])]
        yield Observation(
            [subjects.device(each.device).fact(_TOO_LITTLE) for each in short],
            f"Taking out {listing(out)} would leave {listing(worst)} with {_share(short[0])} to the fabric: "
            f"{short[0].percent:g}% is below the minimum of {least:g}%",
            Severity.DEGRADED,
            table=INTERFACES.name,
            evidence=[current(each.device, "capacity", _share(each)) for each in short],
        )
    if unknown := loss.capacity.keys() - known.keys():
        title = f"The capacity left to {listing(unknown)} is unknown: not every link's speed was read"
        yield _cannot_tell(subjects.device(min(unknown)), _CAPACITY_UNKNOWN, title)


def _has_a_switch(fabric: Fabric, parts: Sequence[Subject]) -> bool:
    """Servers and their clusters carry no traffic between leaves."""
    tier, of_kubernetes = tiers(fabric), {*fabric.clusters.names, *fabric.clusters.nodes}
    return any(tier.get(part.device, 0) != BELOW_LEAVES for part in parts if part.device not in of_kubernetes)
