"""Who is at the other end of each InfiniBand cable, and on which rail that puts an adapter."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from snapval.checks.infiniband.wording import link_facts
from snapval.explain import Batch, Check, Observation, Window, evidence
from snapval.explain.batch import group_by
from snapval.fabric.events import RECABLED
from snapval.fabric.infiniband import InfiniBand
from snapval.fabric.infiniband.topology import Link
from snapval.result import Severity
from snapval.state import IB_LINKS


def _by_swap(observations: Sequence[Observation]) -> Mapping[str, Sequence[Observation]]:
    return group_by(observations, lambda each: " ".join(each.others))


_MOVED = Batch("{what} {was} moved", "cable", _by_swap)
_OFF_RAIL = Batch("{what} {is} on another rail", "adapter", _by_swap)


class Cabling(Check):
    """A cable leads to another port than before. It is worse if that takes an adapter to another rail."""

    tables = (IB_LINKS,)
    covers = {IB_LINKS: ("peer_guid", "peer_port")}

    def changes(self, window: Window) -> Iterator[Observation]:
        before, after = window.before.infiniband, window.after.infiniband
        moved = [
            link
            for link in (after.links if before.cables != after.cables else ())
            if link[0] in after.cables and any(before.cables.get(end, far) != far for end, far in (link, link[::-1]))
        ]
        rails = _rails(before) if moved else {}
        for link in moved:
            yield _moved(before, link, rails)


def _rails(network: InfiniBand) -> dict[str, str]:
    """A leaf of a rail-optimised fabric takes the same adapter of each host, and its rail goes by that name."""
    names: dict[str, Counter[str]] = defaultdict(Counter)
    for port, far in network.cables.items():
        if network.kind(port) == "adapter":
            names[far.device][port.name] += 1
    commonest = {switch: (*counts.most_common(1)[0], counts.total()) for switch, counts in names.items()}
    return {switch: name for switch, (name, number, total) in commonest.items() if number > max(1, total / 2)}


def _moved(before: InfiniBand, link: Link, rails: dict[str, str]) -> Observation:
    # Report it from the end that stayed: an adapter, or the one that still faces the same switch.
    stayed, new = min(
        ((end, far) for end, far in (link, link[::-1]) if end in before.cables),
        key=lambda each: (before.kind(each[0]) == "switch", before.cables[each[0]].device != each[1].device, each[0]),
    )
    old = before.cables[stayed]
    old_rail, new_rail = rails.get(old.device), rails.get(new.device)
    off_rail = before.kind(stayed) == "adapter" and None not in (old_rail, new_rail) and old_rail != new_rail
    return Observation(
        link_facts((stayed, new), RECABLED),
        _OFF_RAIL if off_rail else _MOVED,
        Severity.DEGRADED if off_rail else Severity.NOTICE,
        items=[f"{stayed} - {new} (was {old})"],
        others=sorted({stayed.device, before.cables.get(new, stayed).device}),
        evidence=[evidence(stayed, "leads to", str(old), str(new))],
    )
