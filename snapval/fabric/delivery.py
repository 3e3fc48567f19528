"""Whether a prefix that a device advertises outside EVPN has reached every device that should have it."""

from collections import Counter
from heapq import nlargest
from ipaddress import ip_network

from snapval.fabric.fabric import Fabric
from snapval.fabric.hops import Held, Hops, is_own
from snapval.fabric.prefixes import route_table
from snapval.fabric.service import Service, service
from snapval.state.routing import DEFAULT_VRF, IPV4, IPV6

MOST_REFERENCES = 20
"""How many of the advertiser's other prefixes are sampled to learn where its prefixes go."""

Paths = dict[str, Counter[str]]
"""For each device, the neighbours that it has a route through, once for each link."""


def not_reached(fabric: Fabric, prefix: str, vrf: str, advertiser: str, advertisers: set[str]) -> Paths:
    """The paths to the prefix that devices in service lack. It should go wherever the advertiser's other prefixes do.

    With several `advertisers` (anycast), devices may prefer another one, so beyond the first hop any path will do.
    """
    if vrf != DEFAULT_VRF and any(vni.vrf == vrf for vni in fabric.vnis.get(advertiser, {}).values()):
        return {}  # The `evpn` check verifies that every VTEP of the VNI has it.
    hops = Hops(fabric)
    held = _holders(fabric, hops, prefix, vrf)
    expected = _usual_paths(fabric, hops, prefix, vrf, advertiser) or _first_hops(fabric, prefix, vrf, advertiser)
    lacking = {}
    for device, paths in expected.items():
        has = held.get(device, Held())
        if has.originated or device in advertisers or service(fabric, device) is not Service.SERVING:
            continue
        if advertiser in paths:
            # A neighbour that sends the prefix to the advertiser does not need it back.
            feeds = device in held.get(advertiser, Held()).via
            missing = Counter[str]() if feeds else Counter({advertiser: paths[advertiser]}) - Counter(has.via)
        elif has and len(advertisers) > 1:
            continue
        else:
            missing = paths - Counter(has.via)
        if missing:
            lacking[device] = missing
    if lacking:
        aggregates = _holders_of_aggregates(fabric, hops, prefix, vrf)
        lacking = {
            device: paths
            for device, paths in lacking.items()
            if advertiser in paths or device in held or device not in aggregates
        }
    return lacking


def _holders(fabric: Fabric, hops: Hops, prefix: str, vrf: str) -> dict[str, Held]:
    rows = fabric.snapshot.rows_where(route_table(prefix), "prefix", prefix)
    return {device: held for device, row in rows if row.vrf == vrf and (held := hops.held(device, [row]))}


def _usual_paths(fabric: Fabric, hops: Hops, prefix: str, vrf: str, advertiser: str) -> Paths:
    """The paths that all the advertiser's other prefixes take, of those that it alone originates."""
    rows = fabric.snapshot.rows(advertiser, route_table(prefix))
    own = (row.prefix for row in rows if row.vrf == vrf and row.prefix != prefix and is_own(row))
    # Loopbacks come first: they are advertised, and most links' subnets are not.
    longest = nlargest(MOST_REFERENCES, own, key=lambda each: int(each.partition("/")[2]))
    others = (_holders(fabric, hops, each, vrf) for each in longest)
    references = [
        {device: Counter(each.via) for device, each in held.items() if each.via}
        for held in others
        if len(held) > 1 and sum(each.originated for each in held.values()) == 1
    ]
    usual = references[0] if references else {}
    for paths in references[1:]:
        usual = {device: usual[device] & paths[device] for device in usual if device in paths}
    return usual


def _first_hops(fabric: Fabric, prefix: str, vrf: str, advertiser: str) -> Paths:
    """Every neighbour with a session that can carry the prefix."""
    family = IPV6 if ":" in prefix else IPV4
    return {
        neighbor: Counter([advertiser])
        for neighbor in fabric.neighbors(advertiser)
        if fabric.has(neighbor, route_table(prefix))
        and any(all(end.scope == vrf for end in each.ends) for each in fabric.carrying(advertiser, neighbor, family))
    }


def _holders_of_aggregates(fabric: Fabric, hops: Hops, prefix: str, vrf: str) -> set[str]:
    """The devices that learn a shorter prefix which covers this one, other than the default route."""
    network = ip_network(prefix)
    shorter = (str(network.supernet(new_prefix=length)) for length in range(1, network.prefixlen))
    return {device for each in shorter for device, held in _holders(fabric, hops, each, vrf).items() if held.via}
