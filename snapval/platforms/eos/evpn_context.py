"""What the EVPN table leaves to the device's other tables: its own VTEP, and who sent a path."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TypeVar

from snapval.platforms.eos.bgp import parse_sessions
from snapval.platforms.eos.interfaces import ports
from snapval.platforms.platform import Outputs, Unreadable
from snapval.port_names import full_name
from snapval.state import BgpSession
from snapval.state.routing import EVPN

T = TypeVar("T")


class RouteContext:
    def __init__(self, outputs: Outputs) -> None:
        self._outputs = outputs
        self._peers_in: dict[tuple[int | None, str], list[str]] = {}

    @cached_property
    def vtep(self) -> str:
        """The next hop of the device's own routes."""
        tunnels = (port for port in (self._needed(ports, "interfaces") or {}).values() if port.hardware == "vxlan")
        return next((port.src_ip_addr for port in tunnels), "")

    def senders(self, sources: Iterable[str | int | None], originator: str) -> tuple[str, ...]:
        """The peer of each path to a route, given its address, or else only its AS: None for the device's own."""
        peers: list[str] = []
        for source, paths in Counter(sources).items():
            if isinstance(source, str):
                peers += [self._named(source)] * paths
            else:
                # A route must come from somebody, or its loss would not be seen.
                peers += self._likeliest(source, originator)[:paths] or [originator]
        return tuple(sorted(peers))

    def is_refused_by_all(self, as_path: Iterable[int | None]) -> bool:
        """Whether a path of the device's own has already been through the AS of every EVPN peer."""
        return bool(self._peer_ases) and self._peer_ases.issubset(as_path)

    @cached_property
    def _peer_ases(self) -> set[int | None]:
        sessions = self._needed(parse_sessions, "BGP sessions") or ()
        return {row.remote_as for row in sessions if EVPN in (*row.families, *row.configured_families)}

    def _named(self, address: str) -> str:
        port = full_name(address.partition("%")[2])
        return port if port and any(row.peer == port for row in self._sessions) else address

    def _likeliest(self, number: int | None, originator: str) -> list[str]:
        """The EVPN peers in an AS: first the route's originator, then whoever sent most."""
        if (number, originator) not in self._peers_in:
            peers = [row for row in self._sessions if row.remote_as == (number or row.local_as)]
            peers.sort(key=lambda row: (row.router_id != originator, -(row.prefixes_received or 0), row.peer))
            self._peers_in[number, originator] = [row.peer for row in peers]
        return self._peers_in[number, originator]

    @cached_property
    def _sessions(self) -> list[BgpSession]:
        return [row for row in self._needed(parse_sessions, "BGP sessions") or () if EVPN in row.families]

    def _needed(self, parse: Callable[[Outputs], T], what: str) -> T | None:
        """Going on without it would make every route read as changed. Only a file of this one table must."""
        if self._outputs.device is None:
            return None
        try:
            return self._outputs.once(parse)
        except (Unreadable, ValueError) as error:
            raise Unreadable(f"its EVPN routes cannot be read without its {what}") from error
