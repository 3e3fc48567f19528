"""For the type5 check: where the configuration shows that EVPN routes are filtered on purpose."""

import re
from functools import cache

from snapval.api import Fabric
from snapval.state import CONFIG
from snapval.state.routing import EVPN

_APPLIED = re.compile(r"(?:route-map|import map|export map) (\S+)")
_DEFINED = re.compile(r"route-map (\S+) (permit|deny) \d+")


class Filters:
    def __init__(self, fabric: Fabric) -> None:
        self._fabric = fabric
        self._filters = cache(self._has_filter)
        self.is_filtered = cache(self._is_filtered)

    def _is_filtered(self, device: str) -> bool:
        """Whether the device filters, or all its EVPN peers do."""
        fabric = self._fabric
        peers = {fabric.neighbor(end) for end in fabric.sessions_of(device) if EVPN in fabric.sessions[end].families}
        return self._filters(device) or (bool(peers) and all(map(self._filters, peers)))

    def _has_filter(self, device: str) -> bool:
        """A route map that only sets attributes, as one that keeps the next hop does, lets everything through."""
        applied, filtering = set(), set()
        for entry in self._fabric.snapshot.rows(device, CONFIG):
            if defined := _DEFINED.fullmatch(entry.block[0] if entry.block else entry.line):
                if defined[2] == "deny" or entry.line.startswith("match "):
                    filtering.add(defined[1])
            elif (used := _APPLIED.search(entry.line)) and any(EVPN in line for line in (*entry.block, entry.line)):
                applied.add(used[1])
        return not applied.isdisjoint(filtering)
