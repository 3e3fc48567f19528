"""What can happen to a subject. An event is declared once, so that a misspelt one fails when its module loads.

These are the events that one check reports and another check or a statement waits for. An event that only one check
knows is declared in that check. The words are part of findings' ids, so changing one drops its waivers.
"""

from typing import Any

from snapval.state import BGP, INTERFACES, SYSTEM, VNIS, Table


class Event(str):
    """An event that is `past` is over when the snapshot is taken, so waiting will not clear it."""

    name: str
    past: bool

    def __new__(cls, name: str, *, past: bool = False) -> "Event":
        event = super().__new__(cls, name)
        event.name, event.past = name, past
        return event

    def of(self, *particulars: object, past: bool = False) -> "Event":
        """The same event for one of several things: `LOST.of(vtep)`."""
        event = Event(" ".join(map(str, (self, *particulars))), past=self.past or past)
        event.name = self.name
        return event

    @property
    def ended(self) -> "Event":
        """That this fault is over."""
        event = Event(f"no longer {self}")
        event.name = f"no longer {self.name}"
        return event


def changed(table: Table[Any], field: str) -> Event:
    """That a field of a row took another value."""
    if field not in table.compared:
        raise TypeError(f"table {table.name} compares no field '{field}'")
    return Event(field)


def name_of(what: str) -> str:
    """The event's name without its arguments. A plugin's event may be any text."""
    return what.name if isinstance(what, Event) else what


# Of any row
ADDED, REMOVED = Event("added"), Event("removed")

# Of adjacencies and their ends
DOWN, UP = Event("down"), Event("up")
BOUNCED = Event("bounced", past=True)
"""It went down and came back. Of a device: any of its links and sessions may have."""
UNSTABLE = Event("unstable", past=True)
"""It bounced more often than one piece of work accounts for."""
RECABLED = Event("recabled")
"""Another device or port is now at the other end."""
VACATED = Event("vacated")
"""Its cable was moved to another port, as planned."""
HELD, RELEASED = Event("held down"), Event("released")
"""Its own switch started or stopped keeping it down, as MLAG does."""
SLOWER, FASTER = Event("slower"), Event("faster")
RENEGOTIATED = Event("renegotiated")
"""A setting of a session changed, which takes a reset."""
ERRORS = Event("errors", past=True)
WEAKER, BIT_ERRORS = Event("weaker"), Event("bit errors")
"""Of a port: it has less light than before, or FEC shows that its link is poor."""
MODULE_SWAPPED = Event("another module")
"""Of a port: its optic or cable has another serial number."""
PAUSE_STORM = Event("pause storm")
PATH_PROBLEM = Event("path problem")
"""Of EVPN routes on a device: one of their paths cannot be used as it should."""
MISADDRESSED = Event("misaddressed")
"""Of a port: a permanent neighbour entry sends its packets to the wrong MAC."""
COST = Event("cost")
"""Of a port: its cost in an IGP changed."""
IGP_DISABLED = Event("IGP disabled")
"""Of a port, and `of` a protocol: it no longer runs there."""
MISMATCHED = Event("mismatched")
"""An IGP adjacency is up, but its ends have settings that must agree and do not."""

# Of what an established BGP session carries
NOTHING_ACCEPTED, NOTHING_SENT = Event("accepts nothing"), Event("sends nothing")
"""In one address family."""
MUTE, FEWER_SENT, MORE_SENT = Event("mute"), Event("sends fewer"), Event("sends more")
"""A peer outside the inventory is sent no prefixes at all, fewer or more."""
ADVERTISED, UNADVERTISED = Event("advertises"), Event("no longer advertises")
READVERTISED = Event("advertises otherwise")
"""Each `of` a route: such a peer is now sent it, is not, or is sent it with other attributes."""

# Of devices
RESTARTED = Event("restarted", past=True)
GONE, JOINED, REPLACED = Event("gone"), Event("joined"), Event("replaced")
STOPPED, DRAINED, RETURNED = Event("stopped"), Event("drained"), Event("returned")
DARK, LIT = Event("dark"), Event("lit")
"""All of its links to the fabric went down, or came up."""
ISOLATED, CONNECTED = Event("isolated"), Event("connected")
"""All of its sessions went down, or came up."""
CONFIGURED = Event("config")
UNDONE = Event("undone")
"""Of a saved configuration: a restart loaded it, and so undid lines that were not saved."""
NOT_COMPARED = Event("not compared")
"""Of what would be in force after a restart or a failover: it could not be read, so `ready` cannot tell."""
NOT_READY = Event("not ready")
"""Of a Kubernetes node, or of a part of the Network Operator."""
NODE_SOFTWARE = Event("node software")
"""Kubernetes reports another operating system, kernel, kubelet or container runtime."""
DRIVER_STALLED = Event("driver upgrade not done")
"""Kubernetes' Network Operator began to replace the server's RDMA driver, and has not finished."""
DRIVER_LOADED = Event("another driver loaded")
RENUMBERED = Event("router id")
IGP_ISOLATED, IGP_CONNECTED = Event("isolated in the IGP"), Event("connected in the IGP")
"""All of its adjacencies in one IGP went down, or came up."""
PROTOCOL_STOPPED, PROTOCOL_STARTED = Event("stopped running"), Event("started running")
OVERLOADED, NOT_OVERLOADED = Event("overloaded in"), Event("no longer overloaded in")
"""These four are each `of` a protocol."""
LEFT_SERVICE = (GONE, STOPPED, DRAINED, DARK, ISOLATED, IGP_ISOLATED)
ENTERED_SERVICE = (JOINED, RETURNED, LIT, CONNECTED, IGP_CONNECTED)

# Of routes
WITHDRAWN, ANNOUNCED = Event("withdrawn"), Event("announced")
"""By the device that originates them."""
LOST, GAINED = Event("lost"), Event("gained")
"""By a device that learns them."""
REROUTED = Event("rerouted")
"""A device has the routes both times, with no path in common."""
ALTERED = Event("altered")
"""The routes lead to another VTEP, router MAC or gateway."""
PREFERENCE = Event("preference")
"""The routes came over the same paths with another metric, AS path length, local preference or weight."""
MOVED_TO_PORT = Event("moved to port")
"""A host is on another port of the same device."""
NOT_INSTALLED = Event("not installed")
DROPS = Event("drops")
"""Traffic to them is dropped or looped on its way."""
UNDELIVERED = Event("undelivered")
"""New routes did not reach a device that needs them."""
NOT_JOINED_UP = Event("not joined up")
"""A new VNI and the other VTEPs in it do not flood to each other."""
NOT_ADVERTISING = Event("not advertising VNIs")
"""Of a device whose BGP is not set to advertise them."""
UNLIKE_SIBLINGS = Event("unlike its siblings")
"""A device that entered service lacks routes that its siblings have."""

# Of a word in the configuration
NAMED = Event("named")
"""An observation lists it in `words`."""

# What only the plan can say
STILL_TO_COME = Event("still to come")
"""Of whatever a later step of a rolling change is to work on."""
TO_BE_UPGRADED = Event("to be upgraded")
"""Of a device whose step is still to come, so that its pair may differ in version until then."""
REJOINED = Event("rejoined")
"""A device that was out of service at the baseline is no newcomer, and may bring back what it had."""
WORKED_ON = Event("worked on")
"""A device is drained for part of the window, so any of its links may be taken down meanwhile."""
ABSENT, UNSEEN = Event("may be absent"), Event("may be unseen")
"""A device need not answer: if its neighbours confirm that it is gone, or if none has ever heard of it."""

# Changed fields
VERSION, KERNEL = changed(SYSTEM, "version"), changed(SYSTEM, "kernel")
ADMIN, MTU, SPEED, MAC, MASTER, ADDRESSES, DESCRIPTION = (
    changed(INTERFACES, field) for field in ("admin", "mtu", "speed", "mac", "master", "addresses", "description")
)
HOLD_TIME = changed(BGP, "hold_time")
VTEP, VRF, SVI, VNI_TYPE, IMPORT_TARGETS, EXPORT_TARGETS = (
    changed(VNIS, field) for field in ("vtep", "vrf", "svi", "type", "import_targets", "export_targets")
)
