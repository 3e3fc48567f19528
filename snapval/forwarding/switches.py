"""Whether a device routes at all. One with forwarding off keeps its sessions and routes, and drops what it attracts."""

import re

from snapval.fabric import Fabric
from snapval.forwarding.steps import Router
from snapval.state import CONFIG
from snapval.state.routing import DEFAULT_VRF, IPV4, IPV6

_SWITCHED_OFF = re.compile(r"no (ip|ipv6) (?:(forwarding)|routing|unicast-routing)(?: vrf (\S+))?")


def families_off(fabric: Fabric, router: Router) -> dict[str, str]:
    """The address families that the router does not forward, each with the line of configuration that says so."""
    found = {}
    for row in fabric.snapshot.rows(router.device, CONFIG):
        off = None if row.block else _SWITCHED_OFF.fullmatch(row.line)
        # Linux has one switch for all VRFs.
        if off and (off[2] or (off[3] or DEFAULT_VRF) == router.vrf):
            found[IPV4 if off[1] == "ip" else IPV6] = row.line
    return found
