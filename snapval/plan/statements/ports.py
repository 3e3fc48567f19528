"""Work on links: shut, unshut, bounce, move, set."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial

from snapval.errors import InputError
from snapval.explain import Window, evidence
from snapval.fabric import Fabric, Fact, Subject, events
from snapval.fabric.events import Event
from snapval.fabric.wiring import same_end
from snapval.plan.grammar import statement
from snapval.plan.scope import Scope
from snapval.plan.statements.completeness import not_running_over
from snapval.plan.terms import Outcome, Promise, Terms, in_part, unseen
from snapval.state import MACS
from snapval.words import count, listing

_FOLLOWS_A_CABLE = (events.MASTER, events.MTU, events.SPEED, events.ADDRESSES, events.DESCRIPTION)


def link_text(fabric: Fabric, port: Subject) -> str:
    ends = fabric.link(port)
    return f"link {ends[0]} - {ends[1]}" if ends[1:] else f"port {port}"


def link_is_up(fabric: Fabric, port: Subject) -> bool | None:
    """By the port itself or, if its device was not read, by the far end."""
    return next((up for end in fabric.link(port) if (up := fabric.is_up(end)) is not None), None)


def may_bounce(ports: Iterable[Subject]) -> list[Fact]:
    return [port.fact(events.BOUNCED) for port in ports]


def _either_end(fabric: Fabric, port: Subject) -> Subject:
    """One name for a link, whichever end a statement gives, so that a later statement overrides an earlier."""
    return min(end for end in fabric.link(port) if end.name)


def _links(fabric: Fabric, ports: list[Subject]) -> str:
    ends = {end for port in ports for end in fabric.link(port)}
    nearby = (each for device in {end.device for end in ends} for each in fabric.sessions_of(device))
    sessions = {fabric.peering(end) for end in nearby if fabric.sessions[end].up and fabric.session_port(end) in ends}
    links = link_text(fabric, ports[0]) if len(ports) == 1 else f"{count(len(ports), 'link')} ({listing(ports, 8)})"
    routed = any(fabric.network_of(port).routed for port in ports)
    return f"{links}, with {count(len(sessions), 'session')}," if routed else links


def _state_terms(scope: Scope, ports: str, up: bool) -> Terms:
    fabric, named = scope.baseline, scope.ports(ports)
    already = [port for port in named if link_is_up(fabric, port) is up]
    return Terms(
        f"{_links(fabric, named)} must be {'up' if up else 'down'} at the end"
        + (f"; already so for {listing(already)}" if already else ""),
        [
            Promise(_either_end(fabric, port), "state", partial(_in_state, fabric.link(port), up), port.device)
            for port in named
        ],
        may_bounce(named),
        names_a_loss=not up,
    )


@statement("shut PORTS")
def shut(scope: Scope, ports: str) -> Terms:
    return _state_terms(scope, ports, up=False)


@statement("unshut PORTS")
def unshut(scope: Scope, ports: str) -> Terms:
    return _state_terms(scope, ports, up=True)


def _in_state(cabled: tuple[Subject, ...], wanted: bool, window: Window) -> Outcome:
    # A poll leaves out discovery, and then knows only the end of the baseline's cable that is on a host.
    port = next((end for end in cabled if link_is_up(window.after, end) is not None), cabled[0])
    link = link_text(window.after if wanted else window.before, port)
    if (up := link_is_up(window.after, port)) is None:
        return unseen(link)
    if up is not wanted:
        return Outcome(False, f"{link} is {'still up' if up else 'down'}")
    ends = window.after.link(port)
    if wanted and (down := [each for each in _members(window.after, port) if window.after.is_up(each) is False]):
        return Outcome(False, f"{link} is up only in part, without {listing(down)}")
    accounts = [port.fact(events.UP if up else events.DOWN), *(end.fact(events.ADMIN) for end in ends)]
    if wanted and (idle := not_running_over(window.after, port)):
        return in_part(f"{link} is up, but {idle}", accounts)
    return Outcome(True, f"{link} is {'up' if up else 'down'}", accounts)


def _members(fabric: Fabric, port: Subject) -> list[Subject]:
    """The ports of a bond. Any other interface has none."""
    if port not in fabric.interfaces or fabric.interfaces[port].kind != "bond":
        return []
    return fabric.members(port)


@statement("bounce PORTS")
def bounce(scope: Scope, ports: str) -> Terms:
    fabric, named = scope.baseline, scope.ports(ports)
    return Terms(
        f"{_links(fabric, named)} must go down and come back as before",
        [
            Promise(_either_end(fabric, port), "bounce", partial(bounced, port), port.device, event=True)
            for port in named
        ],
        may_bounce(named),
    )


def bounced(port: Subject, window: Window) -> Outcome:
    link = link_text(window.after, port)
    up, flaps = link_is_up(window.after, port), window.restarts.flaps(port)
    if up is False:
        return Outcome(False, f"{link} is down")
    if up and link_is_up(window.before, port) is False:
        return Outcome(True, f"{link} was down, and is up", [port.fact(events.UP)])
    if up is None or flaps is None:
        return unseen(f"whether {link} went down")
    return Outcome(flaps > 0, f"{link} went down and came back" if flaps else f"{link} never went down")


@statement("move PORT to NEW_PORT")
def move(scope: Scope, port: str, new_port: str) -> Terms:
    fabric, source, target = scope.baseline, scope.port(port), scope.port(new_port)
    if source == target:
        raise InputError("it names one port twice")
    if not link_is_up(fabric, source):
        raise InputError(f"{source} has no link in the baseline, so there is no cable to follow")
    scope.moves[source] = target
    far = fabric.cables.get(source)
    return Terms(
        f"the cable {f'from {far}' if far else f'in {source}'} must end in {target}, and work as before",
        [Promise(source, "cable", partial(_moved, source, target, scope.moves))],
        may_bounce([target, *fabric.link(source)]),
    )


def _moved(source: Subject, target: Subject, moves: dict[Subject, Subject], window: Window) -> Outcome:
    before, after = window.before, window.after
    if (up := link_is_up(after, target)) is None:
        return unseen(target)
    if not up:
        return Outcome(False, f"{target} has no link")
    refilled = source in moves.values()
    accounts = [target.fact(what) for what in (events.RECABLED, events.UP, events.ADMIN)]
    accounts += [] if refilled else [source.fact(what) for what in (events.DOWN, events.ADMIN, *_FOLLOWS_A_CABLE)]
    # The port's settings may go along with the cable.
    if (old := before.interfaces.get(source)) and (new := after.interfaces.get(target)):
        accounts += [target.fact(field) for field in _FOLLOWS_A_CABLE if getattr(old, field) == getattr(new, field)]
        if source.device == target.device and old.master != new.master:
            return Outcome(
                False, f"{target} is in {new.master or 'no bridge or VRF'}, and {source} was in {old.master or 'none'}"
            )
    was, now = _hosts_on(before, source), _hosts_on(after, target)
    if strayed := [mac for mac in was.keys() & now.keys() if was[mac].isdisjoint(now[mac])]:
        return Outcome(False, f"host {min(strayed)} is on {target} in another VNI than it was on {source}")
    far, found = before.seen_cables.get(source), after.seen_cables.get(target)
    if far and found:
        wanted = moves.get(far, far)
        if not same_end(found, wanted):
            return Outcome(False, f"{target} leads to {found}, not {wanted}")
    elif stayed := was.keys() & _hosts_on(after, source).keys():
        return Outcome(False, f"the cable is still in {source}: it has host {min(stayed)}")
    elif was.keys().isdisjoint(now):
        if after.is_up(source) and not refilled:
            return Outcome(False, f"the cable is still in {source}")
        return Outcome(None, f"no neighbour or host shows which cable is in {target}", accounts, transient=bool(was))
    return Outcome(
        True,
        f"the cable from {source} is in {target}",
        accounts,
        implies=[target.fact(events.RECABLED), source.fact(events.VACATED)],
    )


def _hosts_on(fabric: Fabric, port: Subject) -> dict[str, set[int]]:
    """Each MAC with the VNIs that it is in."""
    hosts = defaultdict(set)
    for row in fabric.snapshot.rows(port.device, MACS):
        if row.port == port.name:
            hosts[row.mac].add(row.vni)
    return hosts


@statement("set PORTS mtu N")
def set_mtu(scope: Scope, ports: str, n: int) -> Terms:
    return _setting(scope, ports, events.MTU, n, f"MTU {n}")


@statement("set PORTS speed SPEED")
def set_speed(scope: Scope, ports: str, speed: int) -> Terms:
    return _setting(scope, ports, events.SPEED, speed, f"{speed:,} Mbit/s")


def _setting(scope: Scope, ports: str, field: Event, value: int, label: str) -> Terms:
    named = scope.ports(ports)
    return Terms(
        f"{_links(scope.baseline, named)} may reset, and must come back with {label} at both ends",
        [Promise(port, field, partial(_has_value, port, field, value)) for port in named],
        may_bounce(named),
    )


def _has_value(port: Subject, field: Event, wanted: int, window: Window) -> Outcome:
    old, new = (getattr(side.interfaces.get(port), field, None) for side in (window.before, window.after))
    if new is None:
        return unseen(f"the {field} of {port}")
    if new != wanted:
        return Outcome(False, f"{port} has {field} {new}, not {wanted}", evidence=[evidence(port, field, old, new)])
    return Outcome(True, f"{port} has {field} {new}", [port.fact(field)])
