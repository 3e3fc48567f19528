"""What became of the traffic between the adapters of InfiniBand leaves."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from snapval.explain import Window
from snapval.fabric import Service, Subject, service
from snapval.fabric.infiniband import InfiniBand
from snapval.forwarding.infiniband import Routing, routings
from snapval.forwarding.infiniband_trace import to_adapter
from snapval.judge.impact.matrix import Example, Network, Row
from snapval.result import Bandwidth
from snapval.state.bitsets import members, of_numbers, union
from snapval.words import natural

_ALL = -1


def subnet(window: Window, subnets: Sequence[Bandwidth]) -> Iterator[Network]:
    """A path counts as kept only if forwarding tables show it. Cables alone can show that it is lost."""
    before, after = window.before.infiniband, window.after.infiniband
    old, new = _adapters(before), _adapters(after)
    leaves = sorted(old, key=natural)
    numbers = {name: number for number, name in enumerate(leaves)}
    seen = {unit.device for unit in after.discovered if unit.kind == "device"}
    gone = {name for name in leaves if name not in seen and service(window.after, name) is Service.GONE}
    attached = {end for ports in new.values() for port in ports for end in (port, after.cables[port])}
    unplugged = {
        name: [port for port in old[name] if attached.isdisjoint((port, before.cables[port]))]
        for name in leaves
        if name in seen
    }
    ratios = (leaf for each in subnets for leaf in each.leaves if leaf.device in numbers)
    ends = Row(
        of_numbers([numbers[name] for name in leaves if name in gone or unplugged.get(name) == old[name]]),
        of_numbers([numbers[name] for name, ports in unplugged.items() if ports]),
        of_numbers([numbers[name] for name in leaves if name not in seen]),
        of_numbers([numbers[each.device] for each in ratios if each.before and (each.after or 0) > each.before]),
    )
    parts = [_parts(side, numbers) for side in (before, after)]
    in_sight = of_numbers([numbers[name] for name in seen & numbers.keys()])
    routed = [dict(_by_tables(side, numbers)) for side in (before, after)]
    unread = Row(unknown=_ALL)

    def row(source: int) -> Row:
        own = Row(*(_ALL if part >> source & 1 else part for part in ends))
        was, now = (side.get(source, unread) for side in routed)
        apart = parts[0].get(source, 0) & in_sight & ~parts[1].get(source, _ALL)
        # What was lost at the baseline already is no loss of this window.
        return own.joined(Row(now.lost & ~was.lost | apart, now.partly & ~was.partly, now.unknown))

    def example(source: int, target: int) -> Example | None:
        senders = new.get(leaves[source])
        wanted = unplugged.get(leaves[target]) or _not_reached(after, leaves[source], leaves[target])
        port = (wanted or old[leaves[target]])[0]
        if not senders or senders[0] not in before.cables or port not in before.cables:
            return None
        return str(port), to_adapter(before, senders[0], port), to_adapter(after, senders[0], port)

    # Subnets that were apart at the baseline have no traffic between them.
    for part in dict.fromkeys(parts[0].values()):
        name = (
            "InfiniBand" if part.bit_count() == len(leaves) else f"InfiniBand subnet of {leaves[next(members(part))]}"
        )
        yield Network([name], leaves, {source: row(source) for source in members(part)}, part, example)


def _adapters(network: InfiniBand) -> dict[str, list[Subject]]:
    """By switch, the adapters' ports that work."""
    found = defaultdict(list)
    for port in sorted(port for port in network.cables if port.device not in network.switches):
        if (switch := network.cables[port].device) in network.switches and port in network.working:
            found[switch].append(port)
    return dict(found)


def _parts(network: InfiniBand, numbers: dict[str, int]) -> dict[int, int]:
    """For each leaf that was discovered, the leaves that cables join it to."""
    first = network.joined_switches
    joined: dict[object, int] = defaultdict(int)
    for name in first.keys() & numbers.keys():
        joined[first[name]] |= 1 << numbers[name]
    return {number: joined[first[name]] for name, number in numbers.items() if name in first}


def _by_tables(network: InfiniBand, numbers: dict[str, int]) -> Iterator[tuple[int, Row]]:
    for routing in routings(network):
        yield from _of_routing(routing, numbers)


def _of_routing(routing: Routing, numbers: dict[str, int]) -> Iterator[tuple[int, Row]]:
    lids: dict[int, int] = defaultdict(int)
    for lid, destination in routing.destinations.items():
        if destination.switch in numbers:
            lids[numbers[destination.switch]] |= 1 << lid

    @cache
    def leaves(lost: int, unknown: int) -> Row:
        return Row(
            union(1 << leaf for leaf, own in lids.items() if not own & ~lost),
            *(union(1 << leaf for leaf, own in lids.items() if own & part) for part in (lost, unknown)),
        )

    for name in routing.sources.keys() & numbers.keys():
        yield numbers[name], leaves(routing.lost.get(name, 0), routing.unknown[name])


def _not_reached(network: InfiniBand, source: str, target: str) -> list[Subject]:
    lost = (each.destinations[lid] for each in routings(network) for lid in members(each.lost.get(source, 0)))
    return [each.port for each in lost if each.switch == target]
