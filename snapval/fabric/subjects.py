"""The things in a fabric that something can happen to.

Those of which a large verdict makes millions come from `tuple.__new__`, which takes half the time of calling the class.
"""

from typing import NamedTuple

# The plugin API has these here.
from snapval.fabric.events import ADDED as ADDED
from snapval.fabric.events import BOUNCED as BOUNCED
from snapval.fabric.events import DOWN as DOWN
from snapval.fabric.events import DRAINED as DRAINED
from snapval.fabric.events import GONE as GONE
from snapval.fabric.events import REMOVED as REMOVED
from snapval.fabric.events import RESTARTED as RESTARTED
from snapval.fabric.events import UP as UP
from snapval.state.routing import DEFAULT_VRF

ANY = ""
"""In place of a prefix's device or VRF: wherever it is."""


class Subject(NamedTuple):
    kind: str
    device: str
    name: str = ""
    scope: str = ""
    """The VRF of a session or a prefix."""

    def fact(self, what: str) -> "Fact":
        return tuple.__new__(Fact, (self, what))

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
    return tuple.__new__(Subject, ("port", device, name, ""))


def gpu_driver(server: str) -> Subject:
    return Subject("gpu driver", server)


def adapter(device: str, name: str) -> Subject:
    """A server's RDMA adapter, such as `mlx5_0`."""
    return Subject("adapter", device, name)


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


def words(device: str, *names: object) -> list[Subject]:
    """Without those that are empty or None."""
    return [word(device, str(name)) for name in names if name]


def saved_config(device: str) -> Subject:
    return Subject("saved config", device)
