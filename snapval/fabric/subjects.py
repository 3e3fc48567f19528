"""The things in a fabric that something can happen to, and the words for what happens."""

from typing import NamedTuple

from snapval.state.routing import DEFAULT_VRF

ANY = ""
"""In place of a prefix's device or VRF: wherever it is."""

# What happens to ports, sessions, VNIs and prefixes. A changed field goes by the field's name.
DOWN, UP, ADDED, REMOVED = "down", "up", "added", "removed"
BOUNCED = "bounced"
"""It went down and came back. Of a device: any of its links and sessions may have."""
UNSTABLE = "unstable"
"""It bounced more often than one piece of work accounts for."""
RECABLED = "recabled"
"""Somebody else is now at the other end."""
VACATED = "vacated"
"""Its cable was moved to another port, as planned."""
HELD, RELEASED = "held down", "released"
"""Its own switch began, or ceased, to keep it down, as MLAG does."""
STILL_TO_COME = "still to come"
"""Said of whatever a later step of a rolling change is to work on."""

# What happens to devices.
RESTARTED, GONE, JOINED, STOPPED, DRAINED, RETURNED = "restarted", "gone", "joined", "stopped", "drained", "returned"
REPLACED = "replaced"
DARK, LIT = "dark", "lit"
"""All of its links to the fabric went down, or came up."""
ISOLATED, CONNECTED = "isolated", "connected"
"""All of its sessions went down, or came up."""
LEFT_SERVICE = (GONE, STOPPED, DRAINED, DARK, ISOLATED)
ENTERED_SERVICE = (JOINED, RETURNED, LIT, CONNECTED)


class Subject(NamedTuple):
    kind: str
    device: str
    name: str = ""
    scope: str = ""
    """The VRF of a session or a prefix."""

    def fact(self, what: str) -> "Fact":
        return Fact(self, what)

    def __str__(self) -> str:
        name = f"{self.device}:{self.name}" if self.device and self.name else self.device or self.name
        return name if self.scope in (ANY, DEFAULT_VRF) else f"{name} (vrf {self.scope})"


class Fact(NamedTuple):
    """That something happened to a subject."""

    subject: Subject
    what: str


def device(name: str) -> Subject:
    return Subject("device", name)


def port(device: str, name: str) -> Subject:
    """Any interface. The name is empty for the far end of a cable of which only the device is known."""
    return Subject("port", device, name)


def session(device: str, vrf: str, peer: str) -> Subject:
    """One end of a BGP session."""
    return Subject("session", device, peer, vrf)


def vni(device: str, number: int) -> Subject:
    return Subject("vni", device, str(number))


def prefix(device: str, vrf: str, network: str) -> Subject:
    """A prefix as originated by a device."""
    return Subject("prefix", device, network, vrf)


def word(device: str, text: str) -> Subject:
    """A word by which that device's configuration would name something that changed."""
    return Subject("word", device, text.lower())
