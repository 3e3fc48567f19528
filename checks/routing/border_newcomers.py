"""For the border check: what is sent to a peer that was down at the baseline, or not there."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from snapval.explain import Batch, Observation, Planned, Window, any_of, current, evidence
from snapval.explain.batch import by_device
from snapval.explain.policies import changed_policy
from snapval.fabric import Subject, events, subjects
from snapval.fabric.border import Border
from snapval.fabric.events import Event
from snapval.result import Severity
from snapval.state import ROUTES, ROUTES6, Advertisement
from snapval.state.evpn import PREFIX_ROUTE
from snapval.state.routing import EVPN, IPV6
from snapval.words import listing

_LET_OUT = Batch(
    "{devices} now advertises {what}{vrfs} to {others}, which its policy did not allow before", "prefix", by_device
)
_HELD_BACK = Batch(
    "{devices} does not advertise {what}{vrfs} to {others}, which its policy allowed before", "prefix", by_device
)
_FIRST_TIME = Batch(
    "{devices} advertises {what}{vrfs} to its new peer {others}, and to no {peers}", "prefix", by_device
)
_OTHER_SET_LINES = Batch(
    "{devices} now advertises {what}{vrfs} to {others}, and its policy sets other communities than before",
    "prefix",
    by_device,
)
_UNLIKE = Batch(
    "{devices} advertises {what}{vrfs} to its new peer {others} with other {attributes} than to the rest of AS {asn}",
    "prefix",
    by_device,
)
_DEFAULT_ROUTES = {"0.0.0.0/0", "::/0"}


def sent_to_newcomer(window: Window, end: Subject, family: str) -> Iterator[Observation]:
    if end in window.before.sessions:
        return _against_its_old_policy(window, end, family)
    return chain(_against_other_peers(window, end, family), _against_its_twins(window, end, family))


def _against_its_old_policy(window: Window, end: Subject, family: str) -> Iterator[Observation]:
    """With the same policy it is sent what it would have been, and any new route is reported at its origin."""
    if not (policies := changed_policy(window.before, window.after, end, family, "out")):
        return
    sent = _prefixes(window, end, family)
    routes = window.after.snapshot.rows(end.device, ROUTES6 if family == IPV6 else ROUTES) if family != EVPN else ()
    learned = {row.prefix for row in routes if row.vrf == end.scope and row.protocol == "bgp"}
    elsewhere = {
        row.prefix for each in _others(window, end, family) for row in Border.of(window.before).sent(each, family)
    }
    for prefix in sorted(sent | learned | elsewhere):
        was, now = (policy.treatment(prefix) for policy in policies)
        # Where a policy cannot be evaluated, other conditions may give another result.
        if was.permitted != now.permitted or (now.permitted is None and was.filtering != now.filtering):
            if prefix in sent and not was.permitted:
                yield _observe(window, end, events.ADVERTISED, prefix, _LET_OUT)
            elif prefix not in sent and was.permitted is not False:
                yield _observe(window, end, events.UNADVERTISED, prefix, _HELD_BACK)
        elif prefix in sent and was.communities != now.communities:
            observation = _observe(window, end, events.READVERTISED, prefix, _OTHER_SET_LINES)
            lines = (", ".join(each.communities) or "none" for each in (was, now))
            observation.evidence = [evidence(f"{end}: {prefix}", "policy for communities", *lines)]
            yield observation


def _against_other_peers(window: Window, end: Subject, family: str) -> Iterator[Observation]:
    """A prefix that no peer like it is sent may be a leak."""
    if not (others := _others(window, end, family)):
        return
    number = window.after.sessions[end].remote_as
    alike = [each for each in others if window.before.sessions[each].remote_as == number]
    borders = map(Border.of, (window.before, window.after))
    usual = {row.prefix for border in borders for each in alike or others for row in border.sent(each, family)}
    title = _FIRST_TIME.about(peers=f"other peer of AS {number}" if alike else "other outside peer")
    for prefix in sorted(_prefixes(window, end, family) - usual - (set() if alike else _DEFAULT_ROUTES)):
        observation = _observe(window, end, events.ADVERTISED, prefix, title)
        places = (subjects.prefix(subjects.ANY, vrf, prefix) for vrf in (end.scope, subjects.ANY))
        observation.because = any_of(*(Planned(each.fact(events.ANNOUNCED)) for each in places))
        yield observation


def _against_its_twins(window: Window, end: Subject, family: str) -> Iterator[Observation]:
    """Its twins are the device's other peers in its AS. Another device may rightly have other attributes."""
    number, border = window.after.sessions[end].remote_as, Border.of(window.after)
    usual: dict[tuple[str, str], list[dict[str, str]]] = defaultdict(list)
    for each in _others(window, end, family):
        if each.device == end.device and window.before.sessions[each].remote_as == number:
            for row in (*Border.of(window.before).sent(each, family), *border.sent(each, family)):
                usual[row.rd, row.prefix].append(_attributes(row))
    for row in border.sent(end, family):
        own, theirs = _attributes(row), usual.get((row.rd, row.prefix))
        if theirs and own not in theirs and row.evpn_type in (0, PREFIX_ROUTE):
            differing = [name for name in own if own[name] != theirs[0][name]]
            title = _UNLIKE.about(attributes=listing(differing), asn=str(number))
            observation = _observe(window, end, events.READVERTISED, row.prefix, title)
            subject = f"{end}: {row.prefix}"
            observation.evidence = [
                current(subject, name, f"{own[name]}; to the others, {theirs[0][name]}") for name in differing
            ]
            yield observation


def _attributes(row: Advertisement) -> dict[str, str]:
    """Those that steer the peer's traffic, or say where it may pass the route on."""
    return {
        "communities": ", ".join(row.communities) or "none",
        "AS path lengths": str(len(row.as_path.split())),
        "MEDs": str(row.med or 0),
    }


def _others(window: Window, end: Subject, family: str) -> list[Subject]:
    """The outside sessions in its VRF whose routes the baseline lists."""
    border = Border.of(window.before)
    return [each for each in border.ends if each.scope == end.scope and border.is_listed(each, family)]


def _prefixes(window: Window, end: Subject, family: str) -> set[str]:
    return {row.prefix for row in Border.of(window.after).sent(end, family) if row.evpn_type in (0, PREFIX_ROUTE)}


def _observe(window: Window, end: Subject, event: Event, prefix: str, title: Batch) -> Observation:
    return Observation(
        [end.fact(event.of(prefix))],
        title,
        Severity.DEGRADED,
        items=[prefix],
        others=[window.after.neighbor(end)],
        prefixes=[prefix],
        vrfs=[end.scope],
        reread=[end.device],
        evidence=[evidence(f"{end}: {prefix}", "advertised", None, event is events.ADVERTISED)],
    )
