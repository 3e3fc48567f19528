"""The paths from one InfiniBand adapter to another: one for each LID of the destination."""

from snapval.fabric import Subject
from snapval.fabric.infiniband import InfiniBand
from snapval.forwarding.infiniband import lids_of, routings
from snapval.forwarding.paths import Hop, Path
from snapval.forwarding.steps import Drop, Fate, Step, dropped
from snapval.forwarding.trace import summary
from snapval.traced import Paths


def to_adapter(network: InfiniBand, source: Subject, target: Subject) -> Paths:
    first = Hop(source.device, "", source.name)
    return summary(
        [path.after(first) if path.hops else Path((first,), path.end) for path in _paths(network, source, target)]
    )


def _paths(network: InfiniBand, source: Subject, target: Subject) -> list[Path]:
    """From the far end of the source's cable."""
    for port in (source, target):
        if network.is_up(port) is False or (port in network.cables and port not in network.working):
            return [Path((), dropped(Drop.PORT_DOWN, str(port)))]
    if source not in network.cables or target not in network.cables:
        return [Path((), Step(Fate.UNKNOWN))]
    if (far := network.cables[source]) == target:
        return [Path((Hop(target.device, ""),), Step(Fate.DELIVERED))]
    routing = next((each for each in routings(network) if far.device in each.switches), None)
    if routing is None:
        return [Path((Hop(far.device, ""),), Step(Fate.UNKNOWN))]
    # The target's LID may be another adapter's in the source's subnet.
    if network.cables[target].device not in routing.switches or not lids_of(network, target):
        return [Path((), dropped(Drop.NO_ROUTE))]
    return [routing.path(far.device, lid) for lid in lids_of(network, target)]
