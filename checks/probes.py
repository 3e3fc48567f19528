"""Pings that are lost, and pings that could not be sent."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice, product

from snapval.explain import Batch, Check, Observation, Planned, Window, any_of, current, happened
from snapval.explain.reasons import NOTHING
from snapval.fabric import Fabric, Service, Subject, events, service, subjects
from snapval.fabric.events import Event
from snapval.fabric.service import OUT_OF_SERVICE
from snapval.probes.addresses import Addresses
from snapval.probes.causes import Causes
from snapval.probes.culprits import Crossed, blame
from snapval.probes.tracing import NextHops, Place, Tracing, link, ping_lost
from snapval.result import FindingClass, Severity
from snapval.state import PINGS, Ping
from snapval.state.probes import Sent, header_bytes
from snapval.state.routing import DEFAULT_VRF
from snapval.words import listing

MOST_TRACED = 300
"""Failing pings whose paths are followed through the tables. The others are placed by their ends."""

_DROPS_PINGS, _NOT_SENT = Event("drops pings"), Event("not sent")
_EXPLAINED = Batch("Pings from {devices} to {what}{vrfs} are lost", "address")
_UNSENT = Batch("'{probe}' could not run on {devices}: {error}", "device")


class Probes(Check):
    """A probe that worked now fails, or cannot run. As a fault: one fails."""

    tables = (PINGS,)
    covers = {PINGS: (events.ADDED, events.REMOVED)}

    def changes(self, window: Window) -> Iterator[Observation]:
        if not (failing := [sent for sent in _failing(window.after) if _got_worse(window.before, sent)]):
            return
        causes, unexplained = Causes(window), []
        for index, (device, ping) in enumerate(failing):
            if ping.kind != "link" and (
                _has_an_end_out(window.after, (device, ping))
                or (index < MOST_TRACED and causes.tables_changed(device, ping))
            ):
                removed = causes.end_removed(device, ping)
                observation = _lost([(device, ping)], [Subject("pings", device)], _EXPLAINED.about(vrf=ping.vrf))
                observation.because = any_of(removed, causes.in_the_tables(device, ping))
                observation.harm_unless = removed
                yield observation
            else:
                unexplained.append((device, ping))
        for observation, pings in _located(causes.after, unexplained):
            observation.harm_unless = NOTHING
            if _only_when_large(window.after, pings):
                ports = {port for sent in pings[:MOST_TRACED] for port in causes.ports(*sent)}
                observation.because = happened(sorted(ports), events.MTU)
                observation.harm_unless = any_of(*(Planned(port.fact(events.MTU)) for port in ports))
            yield observation

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        yield from _unsent(fabric)
        failing = [sent for sent in _failing(fabric) if not _got_worse(fabric.baseline, sent)]
        # One that failed at the baseline must not make a newcomer's look old.
        for is_old in (True, False):
            alike = [sent for sent in failing if bool((old := _same(fabric.baseline, sent)) and old.fails) is is_old]
            yield from (observation for observation, _ in _located(Tracing(fabric), alike))

    def objections(self, fabric: Fabric, devices: Sequence[str], hitless: bool) -> Iterator[Observation]:
        yield from _unsent(fabric)
        failing = [sent for sent in _failing(fabric) if not _has_an_end_out(fabric, sent)]
        if fabric is not fabric.baseline:
            # What the tables explain was for `post` to judge, and may have been planned.
            tracing = Tracing(fabric)
            failing = [sent for sent in failing if _got_worse(fabric.baseline, sent) and not _drop(tracing, sent)]
        yield from (observation for observation, _ in _located(Tracing(fabric), failing))


def _failing(fabric: Fabric) -> list[Sent]:
    """A link that no route uses any more carries no traffic, and other checks report why."""
    failing = [sent for sent in fabric.snapshot.all_rows(PINGS) if sent[1].fails]
    hops = NextHops(fabric)
    return [sent for sent in failing if sent[1].kind != "link" or _is_in_use(fabric, hops, *sent)]


def _is_in_use(fabric: Fabric, hops: NextHops, device: str, ping: Ping) -> bool:
    port = subjects.port(device, ping.port)
    return fabric.is_up(port) is not False and any(each.partition("%")[0] == ping.target for each in hops.on(port))


def _same(fabric: Fabric, sent: Sent) -> Ping | None:
    """The same ping in that snapshot."""
    return _by_key(fabric).get((sent[0], sent[1].label))


@lru_cache(maxsize=2)
def _by_key(fabric: Fabric) -> dict[tuple[str, str], Ping]:
    return {(device, ping.label): ping for device, ping in fabric.snapshot.all_rows(PINGS)}


def _got_worse(baseline: Fabric, sent: Sent) -> bool:
    old = _same(baseline, sent)
    return bool(old and (old.works or (old.received and not sent[1].received)))


def _has_an_end_out(fabric: Fabric, sent: Sent) -> bool:
    states = (service(fabric, end) for end in (sent[0], sent[1].peer) if end)
    return any(state in OUT_OF_SERVICE and state is not Service.DRAINED for state in states)


def _unsent(fabric: Fabric) -> Iterator[Observation]:
    """One that could not be sent at the baseline is verified if it works now."""
    unsent = [sent for sent in fabric.snapshot.all_rows(PINGS) if sent[1].error]
    earlier = Addresses(fabric.baseline)
    for device, ping in unsent:
        if fabric is fabric.baseline and (later := _same(fabric.other, (device, ping))) and not later.error:
            continue
        vnis = (vni.vni for vni in fabric.known_vnis(device).values() if vni.type == "l3" and vni.vrf == ping.vrf)
        subnets = (each.subnet for each in earlier.of(device, ping.vrf) if each.ip == ping.source)
        yield Observation(
            [subjects.device(device).fact(_NOT_SENT.of(ping.probe)), ping_lost(device, ping)],
            _UNSENT.about(probe=ping.probe, error=ping.error),
            because=any_of(
                happened((subjects.vni(device, vni) for vni in vnis), events.REMOVED),
                happened((subjects.prefix(device, ping.vrf, subnet) for subnet in subnets), events.WITHDRAWN),
            ),
            unexplained=FindingClass.UNVERIFIED,
            items=[device],
            evidence=[current(f"{device}: ping {ping.label}", "not sent", ping.error)],
        )


def _located(tracing: Tracing, failing: Sequence[Sent]) -> Iterator[tuple[Observation, list[Sent]]]:
    """One observation for each place that loses pings."""
    if not failing:
        return
    fabric, found = tracing.fabric, defaultdict[tuple[Place, ...], list[Sent]](list)
    working = [sent for sent in fabric.snapshot.all_rows(PINGS) if sent[1].works]
    # Small packets come first, so that a place that loses every packet is not also an MTU black hole.
    for is_large, is_link in product((False, True), (True, False)):
        these = [sent for sent in failing if (sent[1].kind == "link", bool(sent[1].size)) == (is_link, is_large)]
        for vrf in sorted({ping.vrf for _, ping in these}, key=lambda vrf: (vrf != DEFAULT_VRF, vrf)):
            suspects = {sent: _suspects(tracing, sent, index) for index, sent in enumerate(these) if sent[1].vrf == vrf}
            # A ping that works clears its places only for packets like its own.
            alike = (sent for sent in working if _is_like(sent[1], vrf, is_link, is_large, suspects))
            cleared = {place for sent in alike for place in tracing.certain(*sent)}
            earlier = sorted(filter(None, found), key=cleared.issuperset)
            for sent, places in list(suspects.items()):
                if known := next(filter(places.possible.issuperset, earlier), None):
                    found[known].append(sent)
                    del suspects[sent]
            for blamed, pings in blame(suspects, cleared):
                found[tuple(blamed)] += pings
    for culprits, pings in found.items():
        yield _lost(pings, _blamed(fabric, culprits, pings), _title(tracing, culprits, pings)), pings


def _is_like(ping: Ping, vrf: str, is_link: bool, is_large: bool, failing: Iterable[Sent]) -> bool:
    if (ping.vrf, ping.kind == "link") != (vrf, is_link) or (is_large and not ping.size):
        return False
    # Servers' pings may cross a tunnel that the switches' own, in the same VRF by name, do not.
    return any(ping.probe == other.probe or ping.kind == other.kind == "named" for _, other in islice(failing, 50))


def _suspects(tracing: Tracing, sent: Sent, index: int) -> Crossed:
    device, ping = sent
    certain = tracing.certain(*sent)
    if ping.kind == "link":
        certain.add(link(device, ping.peer or ping.target))
    return Crossed(certain, tracing.possible(*sent) | certain if index < MOST_TRACED else certain)


def _blamed(fabric: Fabric, culprits: Sequence[Place], pings: Sequence[Sent]) -> list[Subject]:
    if len(culprits) == 1 and len(culprits[0]) == 2:
        one, other = culprits[0]
        own = [subjects.port(device, ping.port) for device, ping in pings if ping.kind == "link"]
        ports = own or [port for port in fabric.ports_facing(other) if port.device == one]
        if ports:
            return list(dict.fromkeys(end for port in ports for end in fabric.link(port)))
    names = [name for place in culprits for name in place] or [device for device, _ in pings]
    return [Subject("pings", name) for name in dict.fromkeys(names)]


def _title(tracing: Tracing, culprits: Sequence[Place], pings: Sequence[Sent]) -> str:
    fabric = tracing.fabric
    if _only_when_large(fabric, pings):
        smallest = min(ping.size + header_bytes(ping.target) for _, ping in pings)
        what, but = f"Pings of {smallest:,} bytes", _small_ones(fabric, pings)
    else:
        what, but = "Pings", ""
    vrfs = {ping.vrf for _, ping in pings}
    tenant = f" in vrf {listing(vrfs, 2)}" if DEFAULT_VRF not in vrfs else ""
    lost = "are lost" if any(not ping.received for _, ping in pings) else "are partly lost"
    flows = f"from {listing((device for device, _ in pings), 2)} to {listing((_far(ping) for _, ping in pings), 2)}"
    if len(culprits) != 1:
        suspects = [" - ".join(place) for place in culprits]
        where = f"{flows}{tenant} {lost}" + (f" at {' or '.join(suspects)}" if 0 < len(suspects) <= 3 else "")
    elif len(culprits[0]) == 1:
        where = f"{tenant} {lost} at {culprits[0][0]}".lstrip()
    else:
        ends = _blamed(fabric, culprits, pings)
        where = f"{tenant} {lost} on the link {' - '.join(map(str, ends if len(ends) == 2 else culprits[0]))}".lstrip()
    traced = pings[:MOST_TRACED]
    if drop := next(filter(None, (_drop(tracing, sent) for sent in traced)), None):
        return f"{what} {where}: {drop}"
    endings = {branch.ending for sent in traced for branch in tracing.there(*sent)}
    delivered = endings == {"delivered"} or all(ping.kind == "link" for _, ping in pings)
    return f"{what} {where}{but or (', though the tables say that they are delivered' if delivered else '')}"


def _far(ping: Ping) -> str:
    return ping.target if ping.kind == "named" else ping.peer or ping.target


def _drop(tracing: Tracing, sent: Sent) -> str | None:
    """Why the tables lose the ping or its reply, if they do."""
    for whose, branches in (("", tracing.there(*sent)), ("the reply is ", tracing.back(*sent))):
        if reason := next((each.reason for each in branches if each.ending in ("dropped", "looped")), None):
            return whose + reason
    return None


def _only_when_large(fabric: Fabric, pings: Sequence[Sent]) -> bool:
    return all(ping.size for _, ping in pings) and all(each.works for each in _small_twins(fabric, pings))


def _small_ones(fabric: Fabric, pings: Sequence[Sent]) -> str:
    return ", and small ones are not: an MTU black hole" if _small_twins(fabric, pings) else ""


def _small_twins(fabric: Fabric, pings: Sequence[Sent]) -> list[Ping]:
    twins = (_same(fabric, (name, Ping(ping.target, ping.vrf, ping.source, ping.port))) for name, ping in pings)
    return [each for each in twins if each]


def _lost(pings: Sequence[Sent], blamed: Sequence[Subject], title: str | Batch) -> Observation:
    each_ping = (ping_lost(*sent) for sent in pings)
    # The places come first, and only name the culprit. What makes it the same fault as before is the pings.
    names = sorted(f"{device} {ping.label}" for device, ping in pings)
    return Observation(
        [*(subject.fact(_DROPS_PINGS.of(names[0])) for subject in blamed), *each_ping],
        title,
        Severity.OUTAGE if any(not ping.received for _, ping in pings) else Severity.DEGRADED,
        items=[ping.target for _, ping in pings],
        vrfs=[ping.vrf for _, ping in pings],
        reread=sorted({device for device, _ in pings}),
        evidence=[
            current(f"{device}: ping {ping.label}", "answered", f"{ping.received} of {ping.sent}")
            for device, ping in pings
        ],
    )
