"""The line of plan that would have accounted for a harmless finding. Each is tried before it is offered."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from snapval.explain import Observation, Window
from snapval.fabric import Fact, Subject, events
from snapval.fabric.events import name_of
from snapval.fabric.infiniband.managers import DEMOTED, MEMBERSHIP, PRIORITY, PROMOTED
from snapval.forwarding.capacity import uplinks_in_use
from snapval.judge.findings import Draft
from snapval.result import Finding, FindingClass, Severity
from snapval.state.routing import DEFAULT_VRF
from snapval.words import natural

MOST_TRIES, FEWEST_TRIES = 60, 1
WORK = 60_000
"""A try folds every observation again, so a window gets as many tries as fit in this many observations."""
PER_DEVICE = 10
"""It also tests the plan's promises and the watches again. That counts as this many observations for a device."""
LONGEST_LINE = 400

_WRONG = (FindingClass.UNINTENDED, FindingClass.MISSING, FindingClass.UNVERIFIED)
_OF_DEVICES: dict[str, str] = {
    events.VERSION: "upgrade",
    events.REPLACED: "replace",
    events.RESTARTED: "restart",
    events.JOINED: "add device",
    events.DRAINED: "drain",
    events.OVERLOADED: "drain",
    events.RETURNED: "undrain",
    events.NOT_OVERLOADED: "undrain",
    events.GONE: "remove device",
    events.CONFIGURED: "configure",
}
_OF_PORTS: dict[str, str] = {
    events.DOWN: "shut",
    events.UP: "unshut",
    events.BOUNCED: "bounce",
    events.MODULE_SWAPPED: "replace",
    events.REPLACED: "replace",
}
_OF_SESSIONS: dict[str, str] = {events.ADDED: "add peer", events.REMOVED: "remove peer", events.BOUNCED: "reset peer"}
_OF_VNIS: dict[str, str] = {events.ADDED: "add vni", events.REMOVED: "remove vni"}
_OF_PREFIXES: dict[str, str] = {events.ANNOUNCED: "announce", events.WITHDRAWN: "withdraw"}


def offers(
    window: Window,
    drafts: Sequence[Draft],
    findings: Sequence[Finding],
    statements: int,
    judge_with: Callable[[str], Sequence[Draft]],
) -> dict[str, str]:
    """By the id of the finding. `judge_with` judges the window again with one more, late, statement."""
    outages = {each.id for each in findings if each.severity is Severity.OUTAGE and each.class_ in _WRONG}
    wrong = {each.id for each in findings if each.class_ in _WRONG}
    size = statements + PER_DEVICE * len(window.after.snapshot.devices)
    size += sum(len(draft.causes) + len(draft.effects) for draft in drafts)
    tries = max(FEWEST_TRIES, min(MOST_TRIES, WORK // max(size, 1)))

    def accounts_for(line: str, draft: Draft) -> bool:
        try:
            then_drafts = judge_with(line)
        except Exception:  # the line is a guess, and a guess must never cost the verdict
            return False
        still_wrong = {each.id for each in then_drafts if each.class_ in _WRONG}
        # It must bring no finding of its own, and excuse no outage along the way.
        if not outages <= still_wrong <= wrong - {draft.id}:
            return False
        under_it = (each for each in then_drafts if each.class_ is FindingClass.INTENDED and each.statement == line)
        intended = {each.facts[0] for intended in under_it for each in intended.observations}
        # A cause that was inferred from its effects is not reported once they have another.
        seen = [each for each in draft.causes if not each.gathers]
        if not seen:
            return any(each.facts[0] in intended for each in draft.observations)
        return all(each.facts[0] in intended for each in seen)

    found: dict[str, str] = {}
    pairs = sorted(
        zip(drafts, findings, strict=True), key=lambda pair: (-pair[1].severity.rank, natural(pair[1].title))
    )
    for draft, finding in pairs:
        harmless = finding.id not in outages and outages.isdisjoint(finding.related)
        for line in _lines(window, draft, finding) if harmless and finding.class_ is FindingClass.UNINTENDED else ():
            if (tries := tries - 1) < 0:
                return found
            if len(line) <= LONGEST_LINE and accounts_for(line, draft):
                found[finding.id] = line
                break
    return found


def _lines(window: Window, draft: Draft, finding: Finding) -> Iterator[str]:
    """Statements that name the work, and only then `allow`, which is not offered for lost redundancy."""
    targets: dict[str, set[str]] = defaultdict(set)
    for cause in draft.causes:
        # A link or a session has a fact for each end, and one end is enough.
        for form, target in dict(reversed(list(_forms(window, cause)))).items():
            targets[form].add(target)
    yield from (form.replace("{}", _joined(names)) for form, names in reversed(targets.items()))
    if idle := _idle_uplinks(window, finding):
        yield f"drain {_joined(idle)}"
    if finding.severity is Severity.NOTICE and (devices := {name for each in draft.causes for name in each.devices}):
        yield f"allow {draft.check} on {_joined(devices)} because REASON"


def _idle_uplinks(window: Window, finding: Finding) -> list[str]:
    """Those of its devices that are up and no longer carry traffic, as a drain leaves them."""
    old, new = uplinks_in_use(window.before), uplinks_in_use(window.after)
    ports = (port for name in finding.devices for port in old.get(name, {}) if port not in new.get(name, {}))
    return [str(port) for port in ports if window.after.is_up(port)]


def _joined(names: Iterable[str]) -> str:
    return ",".join(sorted(names, key=natural))


def _forms(window: Window, cause: Observation) -> Iterator[tuple[str, str]]:
    """Each statement with `{}` for its devices or ports, and the one that this cause adds to those."""
    # The end that somebody shut is the one that the plan would name.
    for fact in sorted(cause.facts, key=lambda fact: not _is_shut(window, fact.subject)):
        subject, event = fact.subject, name_of(fact.what)
        if subject.kind == "device" and event in _OF_DEVICES:
            yield f"{_OF_DEVICES[event]} {{}}", subject.device
        elif subject.kind == "port" and subject.name:
            yield from ((form, str(subject)) for form in _of_port(window, fact))
        elif subject.kind == "vni" and event in _OF_VNIS:
            yield f"{_OF_VNIS[event]} {subject.name} on {{}}", subject.device
        elif subject.kind == "session" and event in _OF_SESSIONS and subject == cause.subject:
            yield f"{_OF_SESSIONS[event]} {subject.name}{_in_vrf(subject.scope)} on {{}}", subject.device
        elif event in _OF_PREFIXES and len(cause.prefixes) == 1 and subject.device:
            vrf = _in_vrf(min(cause.vrfs, default=subject.scope))
            yield f"{_OF_PREFIXES[event]} {min(cause.prefixes)}{vrf} on {{}}", subject.device
        if event in (PROMOTED, DEMOTED, PRIORITY):
            yield "failover sm", ""
        elif event == events.RESTARTED and subject.kind != "device":
            yield "restart {}", subject.device
        elif event == events.DOWN and subject in window.before.infiniband.managers.alive:
            yield "stop sm on {}", subject.device


def _of_port(window: Window, fact: Fact) -> Iterator[str]:
    port, event = fact.subject, name_of(fact.what)
    if event in _OF_PORTS:
        yield f"{_OF_PORTS[event]} {{}}"
    elif event in (events.MTU, events.SPEED) and (row := window.after.interfaces.get(port)):
        yield f"set {{}} {event} {getattr(row, event)}"
    elif event == MEMBERSHIP and len(words := fact.what.split()) == 3:
        _, key, membership = words
        yield f"{'remove' if membership == 'None' else 'add'} pkey {key} on {{}}"
    elif event == events.RECABLED and port in window.after.cables:
        was = window.before.cables.get(window.after.cables[port], port)
        if was != port:
            yield f"move {was} to {{}}"


def _is_shut(window: Window, port: Subject) -> bool:
    return port in window.after.interfaces and window.after.interfaces[port].admin == "down"


def _in_vrf(vrf: str) -> str:
    return f" vrf {vrf}" if vrf and vrf != DEFAULT_VRF else ""
