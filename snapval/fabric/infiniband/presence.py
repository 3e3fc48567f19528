"""Telling a node that is gone from one that is only unseen from here."""

from collections import Counter
from collections.abc import Callable

from snapval.fabric.infiniband.survey import islands
from snapval.fabric.subjects import Subject


def detached(
    cables_then: dict[Subject, Subject],
    unit_of: dict[Subject, Subject],
    discovered: set[Subject],
    is_dead_end: Callable[[Subject], bool],
) -> set[Subject]:
    """The units (switches and adapters) that were cabled at the window's other end, and are known not to be now.

    A dead end is a discovered port that is known not to lead to anything undiscovered. Units that went missing
    together are gone only if every way to them is a dead end, and they are the smaller part: otherwise it is the
    host that looked which is cut off.
    """
    if discovered.issuperset(map(unit_of.__getitem__, cables_then)):
        return set()
    pairs = [(unit_of[port], unit_of[far]) for port, far in cables_then.items()]
    units = dict.fromkeys(unit for unit, _ in pairs)
    part = islands((unit for unit in units if unit not in discovered), pairs)
    subnet = islands(units, pairs)
    sizes = Counter(part.values())
    in_view = Counter(subnet[unit] for unit in units if unit in discovered)
    confirmed: dict[Subject, bool] = {}
    for port, far in cables_then.items():
        if unit_of[port] in discovered and (missing := part.get(unit_of[far])):
            confirmed[missing] = confirmed.get(missing, True) and is_dead_end(port)
    return {unit for unit, each in part.items() if confirmed.get(each) and sizes[each] <= in_view[subnet[unit]]}
