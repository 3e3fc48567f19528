"""For `snapval ready`: what taking nodes out would do to a subnet and its managers."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache

from snapval.checks.infiniband.wording import CUT_OFF
from snapval.explain import Batch, Observation
from snapval.explain.observation import observed
from snapval.fabric import Subject, subjects
from snapval.fabric.events import Event
from snapval.fabric.infiniband import InfiniBand
from snapval.fabric.infiniband.managers import NO_MASTER, Subnet, port_of
from snapval.fabric.infiniband.survey import islands
from snapval.fabric.infiniband.ufm_pairs import pair_of, ufm_pairs
from snapval.fabric.infiniband.ufm_views import ufms
from snapval.result import FindingClass, Severity
from snapval.state.infiniband import ACTIVE, MASTER, STANDBY
from snapval.words import listing

WILL_BE_DOWN, UNCONFIRMED = Event("will be down"), Event("unconfirmed standby")
_ADAPTERS = Batch("{what} {is} on {others} alone, and will be down", "adapter")


def cut_off(network: InfiniBand, out: set[str]) -> Iterator[Observation]:
    if not out & network.switches:
        return
    stranded = sorted(unit.device for unit in _stranded(network, frozenset(out)) if unit.kind == "device")
    if stranded:
        yield Observation(
            [subjects.device(switch).fact(CUT_OFF) for switch in stranded],
            f"Taking out {listing(out & network.switches)} would cut off {listing(stranded)}: no other path works",
            Severity.OUTAGE,
        )
    for port, far in network.cables.items():
        if far.device in out and port.device not in out and network.kind(port) == "adapter":
            yield observed(
                port,
                WILL_BE_DOWN,
                _ADAPTERS,
                Severity.OUTAGE,
                unexplained=FindingClass.INTENDED,
                others=[far.device],
                hosts=[str(port)],
            )


def unmanaged(network: InfiniBand, out: set[str]) -> Iterator[Observation]:
    gone = _with_ufm_servers(network, out)
    affected = [subnet for subnet in network.managers.subnets.values() if any(u.device in gone for u in subnet.units)]
    stays = _staying(network, out)
    in_a_pair = {name for pair in ufm_pairs(network.survey.snapshot) for name in pair.members} & out
    # A private subnet goes down with its server, and serves nothing else.
    for subnet in (subnet for subnet in affected if not subnet.is_private):
        able = [manager for manager, row in subnet.alive.items() if row.state in (MASTER, STANDBY)]
        if any(each.device in in_a_pair for each in able):
            continue  # The other member would start one. `ufm-ha` says whether it can.
        if left := list(filter(stays, able)):
            yield from _unconfirmed(subnet, left)
        if left or not (able or subnet.has_no_master):
            continue
        lost = f"{listing(manager.device for manager in able)} would be lost" if able else "none answers now"
        silent = f", and {listing(each.device for each in subnet.silent)} does not answer" if subnet.silent else ""
        title = f"Taking out {listing(out)} would leave the subnet without a subnet manager: {lost}{silent}"
        yield Observation([each.fact(NO_MASTER) for each in able or [subnet.subject]], title, Severity.OUTAGE)


def _unconfirmed(subnet: Subnet, left: list[Subject]) -> Iterator[Observation]:
    """A manager that was asked gives its priority. UFM says only that a server has one, and not that it is ready."""
    if all(subnet.alive[each].state == STANDBY and subnet.alive[each].priority is None for each in left):
        title = f"Only UFM says that {listing(each.device for each in left)} has a subnet manager that could take over"
        facts = [each.fact(UNCONFIRMED) for each in left]
        yield Observation(facts, f"{title}; add its host to the inventory", unexplained=FindingClass.UNVERIFIED)


def successors(network: InfiniBand, out: set[str]) -> Iterator[tuple[Subject, Subject]]:
    """Each master that would be lost, with the standby that would take over: by priority, then by lowest GUID."""
    stays = _staying(network, out)
    for subnet in network.managers.subnets.values():
        standbys = {each: row for each, row in subnet.alive.items() if row.state == STANDBY and stays(each)}
        if standbys and subnet.masters and not stays(subnet.masters[0]):
            ranks = ((row.priority is None, -(row.priority or 0), row.guid, each) for each, row in standbys.items())
            yield subnet.masters[0], min(ranks)[-1]


def _with_ufm_servers(network: InfiniBand, out: set[str]) -> set[str]:
    """A UFM runs its subnet's master, on a server that may have another name. A pair has its own check."""
    survey = network.survey
    alone = (name for name in out.intersection(ufms(survey.snapshot)) if not pair_of(survey.snapshot, name))
    seen = {guid for name in alone for guid in survey.seen_by(name)}
    masters = (each for subnet in network.managers.subnets.values() for each in subnet.masters)
    return out | {
        each.device
        for each in masters
        if (end := survey.ends.get(network.managers.alive[each].guid)) and end.node in seen
    }


def _staying(network: InfiniBand, out: set[str]) -> Callable[[Subject], bool]:
    stranded = _stranded(network, frozenset(out)) if out & network.switches else set()
    gone = _with_ufm_servers(network, out)

    def stays(manager: Subject) -> bool:
        unit = port_of(manager) if manager.name else subjects.device(manager.device)
        return manager.device not in gone and unit not in stranded

    return stays


@lru_cache(maxsize=1)
def _working_links(network: InfiniBand) -> tuple[list[tuple[Subject, Subject]], dict[Subject, Subject]]:
    """Between switches and adapters, and the island that each of those is on."""
    unit = network.unit_of
    active = (ends for ends in network.cables.items() if all(network.ports[end].state == ACTIVE for end in ends))
    edges = {(unit[port], unit[far]) for port, far in active}
    return [(one, other) for one, other in edges if one < other], islands(sorted({each for each, _ in edges}), edges)


@lru_cache(maxsize=1)
def _stranded(network: InfiniBand, out: frozenset[str]) -> set[Subject]:
    """The switches and adapters that would no longer reach the largest part of what they reach now."""
    edges, now = _working_links(network)
    then = islands((each for each in sorted(now) if each.device not in out), edges)
    parts: dict[Subject, Counter[Subject]] = defaultdict(Counter)
    for each, part in then.items():
        parts[now[each]][part] += 1
    largest = {sizes.most_common(1)[0][0] for sizes in parts.values()}
    # An adapter left on its own has no switch to forward for it, however little else remains.
    alone = {each for each, part in then.items() if each.kind == "port" and parts[now[each]][part] == 1}
    return {each for each, part in then.items() if part not in largest} | alone
