"""The proof that FRR's route tables have not changed.

BGP's `tableVersion` is no such proof: it is 0 for EVPN, and stays the same when a path that is not the best changes.
But bgpd and zebra each put a route on a work queue whenever anything about it changes, and count the queues' runs.
The few changes that pass by the queues are counted elsewhere, or rule the proof out:

- Paths become stale, or wait for their selection, because of a session's messages or its end.
- Zebra marks a route as installed when its data plane answers. Hardware may answer again later, unasked.
- Zebra marks next hops when their interface goes down or comes up, and prints the interface's current name.
- A new process, or a new BGP instance, starts its counters again. Its sessions then have other TCP ports.
"""

import re
from typing import Any

import msgspec
from msgspec import Struct

from snapval import state
from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields
from snapval.platforms.frr import bgp, device, zebra_interfaces
from snapval.platforms.frr.vtysh import MEMBERS, objects, vtysh
from snapval.platforms.platform import Counters, Outputs

_RELEASES = ((8, 4), (10, 7))
"""The first and last whose source we have read for this."""

_AS_A_WHOLE = Fields(counters="text", document=lambda output: {"text": output.decode(errors="replace")})
BOOT = Command("cat /proc/sys/kernel/random/boot_id", fields=_AS_A_WHOLE)
PROCESSES = Command("ps -C bgpd,zebra -o comm=,pid=,lstart=", fields=_AS_A_WHOLE)
QUEUES = vtysh("show work-queues", fields=_AS_A_WHOLE)
ZEBRA = vtysh("show zebra", fields=_AS_A_WHOLE)
DATA_PLANE = vtysh("show zebra dplane providers", fields=_AS_A_WHOLE)
_WHOLE_TEXTS = (BOOT, PROCESSES, QUEUES, ZEBRA, DATA_PLANE, device.VERSION, device.CONFIG)

_RELEASE = re.compile(r"^FRRouting (\d+)\.(\d+)", re.MULTILINE)
_QUEUE = re.compile(r"^[ P] +(\d+)(?: +\d+){7} (\S+)", re.MULTILINE)
"""Its waiting items, and the first word of its name."""
_PROVIDER = re.compile(r"^ *(.+) \(\d+\): in: \d+, q: (\d+)", re.MULTILINE)


class _Messages(Struct, rename="camel"):
    """Without the keepalives."""

    updates_sent: int
    updates_recv: int
    route_refresh_recv: int
    capability_recv: int


class _Session(Struct, rename="camel"):
    bgp_state: str
    connections_established: int
    connections_dropped: int
    message_stats: _Messages
    port_local: int = 0
    port_foreign: int = 0


class _Interface(Struct, rename="camel"):
    flags: str = ""
    vrf_name: str = ""
    index: int = 0
    link_ups: int = 0
    link_downs: int = 0


_SESSION, _INTERFACES = msgspec.json.Decoder(_Session), msgspec.json.Decoder(dict[str, _Interface])


def _read(outputs: Outputs) -> Any:
    texts = {command: outputs.text(command) for command in _WHOLE_TEXTS}
    sessions = {
        f"{vrf} {peer}": session
        for vrf, peers in objects(MEMBERS.decode(outputs.stdout(bgp.NEIGHBORS)), MEMBERS)
        for peer, session in objects(peers, _SESSION)
    }
    up = {name: each for name, each in sessions.items() if each.bgp_state == "Established"}
    # The paths of a session that has ended are marked and removed by timers.
    if any(each.connections_established for name, each in sessions.items() if name not in up) or not _is_idle(texts):
        return None
    return [*texts.values()], up, _INTERFACES.decode(outputs.stdout(zebra_interfaces.INTERFACES))


def _is_idle(texts: dict[Command, str]) -> bool:
    """Whether both daemons answer as we know them to, with no work waiting and only the kernel below them."""
    release, queues = _RELEASE.search(texts[device.VERSION]), _QUEUE.findall(texts[QUEUES])
    return bool(
        release
        and _RELEASES[0] <= (int(release[1]), int(release[2])) <= _RELEASES[1]
        and texts[BOOT].strip()
        and {"bgpd", "zebra"} <= set(texts[PROCESSES].split())
        and {"process_queue", "route_node"} <= {name for _, name in queues}
        and all(waiting == "0" for waiting, _ in queues)
        and re.search(r"ASIC offload +Unavailable", texts[ZEBRA])
        and _PROVIDER.findall(texts[DATA_PLANE]) == [("Kernel", "0")]
    )


COUNTERS = Counters(
    (state.EVPN_ROUTES, state.ROUTES, state.ROUTES6),
    (*_WHOLE_TEXTS, bgp.NEIGHBORS, zebra_interfaces.INTERFACES),
    _read,
)
