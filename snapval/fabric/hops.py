"""How a device holds a route, in terms of the fabric's nodes and not of addresses, which a new card changes."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

from snapval.fabric import subjects
from snapval.fabric.fabric import Fabric
from snapval.state import EvpnRoute, NextHop, Route
from snapval.state.bitsets import of_runs
from snapval.state.holdings import Holdings
from snapval.state.pool import Run

_LOCAL_PROTOCOLS = {"connected", "static", "kernel"}


class Held(NamedTuple):
    originated: bool = False
    via: tuple[str, ...] = ()
    """A neighbour for each path, so twice for two links to it."""
    vteps: tuple[str, ...] = ()
    """The remote VTEPs of a tenant route."""

    def __bool__(self) -> bool:
        return bool(self.originated or self.via or self.vteps)


def is_own(row: EvpnRoute | Route) -> bool:
    """Whether the holder originates the route."""
    if isinstance(row, EvpnRoute):
        return row.originated
    # A BGP route with no gateway is an aggregate, or was leaked from a connected one.
    return row.installed and (row.protocol in _LOCAL_PROTOCOLS or not any(hop.address for hop in row.next_hops))


@lru_cache(maxsize=2)
def _peers_by_address(fabric: Fabric) -> dict[str, dict[str, str]]:
    """For each device. Kept, since each prefix of a plan asks for it."""
    peers: dict[str, dict[str, str]] = defaultdict(dict)
    # Established sessions come last and win: a dead one may remember an address that has since moved.
    for side in (fabric.other, fabric):
        for end, row in sorted(side.sessions.items(), key=lambda item: item[1].up):
            for key in filter(None, (row.peer, row.address)):
                peers[end.device][key] = side.neighbor(end)
    return peers


class Hops:
    def __init__(self, fabric: Fabric) -> None:
        self._fabric = fabric
        self._peers = _peers_by_address(fabric)
        self._of_evpn = cache(self._evpn)
        self._tunnels = cache(self._find_tunnels)

    def held(self, device: str, rows: Sequence[EvpnRoute] | Sequence[Route]) -> Held:
        each = [
            self._of_evpn(device, row.originated, row.via) if isinstance(row, EvpnRoute) else self._of_ip(device, row)
            for row in rows
        ]
        if len(each) == 1:
            return each[0]
        return Held(
            any(held.originated for held in each),
            tuple(sorted(node for held in each for node in held.via)),
            tuple(sorted(vtep for held in each for vtep in held.vteps)),
        )

    def relayed(self, holdings: Holdings[Any]) -> int:
        """The rows that any device holds through a neighbour, as a bit set."""
        # Only its tunnels tell whether a device's next hop is a neighbour, so one device answers for all like it.
        speakers = {self._tunnels(device): device for device in holdings.blocks}
        has_via = cache(lambda tunnels, local: bool(self.held(speakers[tunnels], [holdings.pool.row(0, local)]).via))
        distinct = {(self._tunnels(device), block) for device, blocks in holdings.blocks.items() for block in blocks}
        spans = {run[:2] for tunnels, block in distinct for run in block.runs if has_via(tunnels, run.local)}
        return of_runs(Run(start, stop, 0) for start, stop in spans)

    def peer(self, device: str, address: str) -> str:
        return self._peers[device].get(address, address)

    def _evpn(self, device: str, originated: bool, via: tuple[str, ...]) -> Held:
        return Held(originated, tuple(sorted(self.peer(device, address) for address in via)))

    def _find_tunnels(self, device: str) -> frozenset[str | None]:
        return frozenset(vni.svi for vni in self._fabric.known_vnis(device).values() if vni.type == "l3")

    def _of_ip(self, device: str, row: Route) -> Held:
        if not row.installed or is_own(row):
            return Held(originated=row.installed)
        next_hops, tunnels = row.next_hops, self._tunnels(device)
        overlay = [
            hop
            for hop in next_hops
            if hop.interface in tunnels or (None in tunnels and hop.address in self._fabric.vtep_owners)
        ]
        return Held(
            via=tuple(sorted(self.neighbor(device, hop) for hop in next_hops if hop not in overlay)),
            vteps=tuple(sorted(hop.address for hop in overlay)),
        )

    def neighbor(self, device: str, hop: NextHop) -> str:
        peers, cable = self._peers[device], self._fabric.cables.get(subjects.port(device, hop.interface))
        return (
            peers.get(hop.interface)
            or peers.get(hop.address)
            or self._fabric.directory.owner(hop.address)
            or (cable.device if cable else hop.address)
        )
