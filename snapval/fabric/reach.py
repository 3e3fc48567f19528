"""Which switches would lose their way to the others if some nodes were taken out."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache, reduce
from operator import or_

Joins = dict[str, set[str]]
"""For each node, the neighbours with which it can exchange traffic."""


def stranded(
    switches: Collection[str], out: set[str], tier: Mapping[str, int], joins: Joins, transit: set[str]
) -> set[str]:
    """The switches that taking `out` away cuts off, where only the `transit` nodes pass traffic on."""
    transit = {node for node in transit if tier[node] >= 0}
    staying = [switch for switch in switches if switch not in out]
    alone = {switch for switch in staying if (ways := joins[switch] & transit) and ways <= out}
    leaves = [switch for switch in staying if tier[switch] == 0]
    now, then = (_reached(leaves, tier, joins, nodes) for nodes in (transit, transit - out))
    left = {leaf: then[leaf].bit_count() for leaf in leaves if now[leaf] & ~then[leaf]}
    # The others only lose the way to those that are left with the fewest.
    fewest = min(left.values(), default=0)
    return alone | {leaf for leaf, reached in left.items() if reached == fewest}


def _reached(leaves: Sequence[str], tier: Mapping[str, int], joins: Joins, transit: set[str]) -> dict[str, int]:
    """For each leaf, the leaves that it reaches: a bit for each, since sets are too slow for thousands.

    Traffic in a Clos goes up and then down, never up again, so two leaves need a node that both can climb to.
    At each tier it may take one step sideways, as over an MLAG peer link.
    """

    @cache
    def straight_up(node: str) -> frozenset[str]:
        return frozenset([node]).union(*(climb(each) for each in joins[node] & transit if tier[each] > tier[node]))

    @cache
    def climb(node: str) -> frozenset[str]:
        beside = (each for each in joins[node] & transit if tier[each] == tier[node])
        return straight_up(node).union(*map(straight_up, beside))

    below: dict[str, int] = defaultdict(int)
    for position, leaf in enumerate(leaves):
        for node in climb(leaf):
            below[node] |= 1 << position
    return {leaf: reduce(or_, (below[node] for node in climb(leaf))) for leaf in leaves}
