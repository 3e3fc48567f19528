"""Taking devices out of service and putting them in: drain, undrain, add device, remove device."""

from collections.abc import Callable
from functools import partial

from snapval.explain import Window
from snapval.fabric import Fabric, Fact, Service, service, subjects
from snapval.fabric.events import (
    ABSENT,
    BOUNCED,
    CONNECTED,
    ENTERED_SERVICE,
    JOINED,
    LEFT_SERVICE,
    LIT,
    REJOINED,
    REMOVED,
    UNSEEN,
)
from snapval.fabric.hops import Hops
from snapval.fabric.service import OUT_OF_SERVICE, WORKING, drained_by
from snapval.plan.grammar import statement
from snapval.plan.scope import Scope
from snapval.plan.statements.completeness import part_still_out
from snapval.plan.statements.devices import attachments, named
from snapval.plan.terms import Allowance, Outcome, Promise, Terms, in_part, unseen
from snapval.result import Severity
from snapval.state import BGP, ROUTES, ROUTES6
from snapval.words import listing


def facts(devices: list[str], *whats: str) -> list[Fact]:
    return [subjects.device(device).fact(what) for device in devices for what in whats]


def _promises(devices: list[str], test: Callable[[str, Window], Outcome]) -> list[Promise]:
    return [Promise(subjects.device(device), "service", partial(test, device)) for device in devices]


def _already(scope: Scope, devices: list[str], states: tuple[Service, ...]) -> str:
    so = [device for device in devices if service(scope.baseline, device) in states]
    return f"; already so for {listing(so)}" if so else ""


@statement("drain DEVICES")
def drain(scope: Scope, devices: str) -> Terms:
    names = scope.devices(devices)
    return Terms(
        f"{named(scope, devices, names)}{attachments(scope.baseline, names)} may go down; "
        f"no other switch may be cut off{_already(scope, names, OUT_OF_SERVICE)}",
        _promises(names, _drained),
        facts(names, BOUNCED, ABSENT),
        names_a_loss=True,
    )


def _drained(name: str, window: Window) -> Outcome:
    after = window.after
    state = service(after, name)
    if state is Service.SERVING:
        return Outcome(False, f"{name} is still in service")
    if state not in OUT_OF_SERVICE:
        return unseen(f"whether {name} is drained")
    if state is Service.DRAINED and (senders := _still_sending(after, name)):
        return Outcome(
            False, f"{listing(senders)} would still send traffic through {name}, though there are other paths"
        )
    how = f"drained: {drained_by(after, name)}" if state is Service.DRAINED else state
    return Outcome(True, f"{name} is {how}", facts([name], *LEFT_SERVICE))


def _still_sending(fabric: Fabric, drained: str) -> list[str]:
    """Neighbours that ignore the drain: they share traffic between it and a device that is in service."""
    hops = Hops(fabric)

    def shares(neighbor: str) -> bool:
        rows = (row for table in (ROUTES, ROUTES6) for row, _ in fabric.snapshot.run_samples(neighbor, table))
        paths = {hops.held(neighbor, [row]).via for row in rows}
        others = {node for via in paths if drained in via for node in via}
        return any(service(fabric, node) is Service.SERVING for node in others)

    return [each for each in fabric.neighbors(drained) if service(fabric, each) is Service.SERVING and shares(each)]


@statement("undrain DEVICES")
def undrain(scope: Scope, devices: str) -> Terms:
    names = scope.devices(devices)
    return Terms(
        f"{named(scope, devices, names)}must carry traffic at the end, with every session up",
        _promises(names, _undrained),
        facts(names, BOUNCED, ABSENT, UNSEEN),
    )


def _undrained(name: str, window: Window) -> Outcome:
    if (failure := _not_serving(window.after, name)) is not None:
        return failure
    if part := part_still_out(name, window):
        return in_part(f"{name} is back only in part: {part}", facts([name], *ENTERED_SERVICE))
    return Outcome(True, f"{name} is in service", facts([name], *ENTERED_SERVICE), implies=facts([name], REJOINED))


def _not_serving(fabric: Fabric, name: str) -> Outcome | None:
    state = service(fabric, name)
    if state is Service.SERVING or (state is Service.WITNESSED and not fabric.in_inventory(name)):
        return None
    if state in (Service.WITNESSED, Service.UNKNOWN):
        return Outcome(None, f"{name} could not be read", facts([name], *ENTERED_SERVICE))
    return Outcome(False, f"{name} is still drained" if state is Service.DRAINED else f"{name} is {state}")


@statement("add device DEVICES")
def add_device(scope: Scope, devices: str) -> Terms:
    names = scope.devices(devices, may_be_new=True)
    baseline = scope.baseline
    unattached = [
        name
        for name in filter(baseline.snapshot.reached, names)
        if baseline.has(name, BGP) and not any(map(baseline.established, baseline.peerings_of(name)))
    ]
    return Terms(
        f"{named(scope, devices, names)}must join, and may bring links, sessions and routes"
        + _already(scope, names, WORKING),
        _promises(names, _added),
        facts(names, ABSENT, UNSEEN),
        # One that already answers, unattached, is set up in the window.
        [Allowance(frozenset(unattached), at_most=Severity.NOTICE)] if unattached else [],
    )


def _added(name: str, window: Window) -> Outcome:
    after = window.after
    if (failure := _not_serving(after, name)) is not None:
        return failure
    peerings = after.peerings_of(name)
    if not (any(map(after.established, peerings)) if peerings else any(map(after.is_up, after.ports_facing(name)))):
        return Outcome(False, f"{name} answers, but has no session or link to the fabric")
    if part := part_still_out(name, window):
        return in_part(f"{name} has joined only in part: {part}", facts([name], JOINED, LIT, CONNECTED))
    return Outcome(True, f"{name} is part of the fabric", facts([name], JOINED, LIT, CONNECTED))


@statement("remove device DEVICES")
def remove_device(scope: Scope, devices: str) -> Terms:
    names = scope.devices(devices)
    return Terms(
        f"{named(scope, devices, names)}{attachments(scope.baseline, names)} must go, and what hangs on them alone; "
        "no other switch may be cut off",
        _promises(names, _removed),
        facts(names, ABSENT),
        [Allowance(frozenset(names), at_most=Severity.OUTAGE)],
        names_a_loss=True,
    )


def _removed(name: str, window: Window) -> Outcome:
    after = window.after
    state = service(after, name)
    if state in (Service.UNKNOWN, Service.UNSEEN):
        return unseen(f"whether {name} has left")
    peerings = after.peerings_of(name)
    cabled = any(map(after.is_up, after.ports_facing(name)))
    expected = any(end in after.sessions for peering in peerings for end in peering.ends if end.device != name)
    if state is not Service.GONE and (any(map(after.established, peerings)) or (cabled and (expected or not peerings))):
        return Outcome(False, f"{name} is still attached to the fabric")
    return Outcome(True, f"{name} has left the fabric", facts([name], *LEFT_SERVICE), implies=facts([name], REMOVED))
