"""What `snapval trace` gives, and the shape of its JSON."""

from typing import Literal

from msgspec import Struct

Ending = Literal["delivered", "dropped", "looped", "outside", "unknown"]
Outcome = Ending | Literal["partial"]


class TracedHop(Struct, frozen=True):
    device: str
    vrf: str | None
    """None where a frame is bridged."""
    port: str | None
    """By which it leaves the device."""
    vtep: str | None
    """The far end of the tunnel that it is in."""
    vni: int | None


class Branch(Struct, frozen=True):
    """One ECMP path."""

    hops: list[TracedHop]
    ending: Ending
    reason: str
    """Where and why it ends, in words."""


class Paths(Struct, frozen=True):
    outcome: Outcome
    """`partial` if some branches lose the traffic and others do not."""
    paths: list[list[str]]
    """The devices of each branch. Branches that differ only in their ports are listed once."""
    branches: list[Branch]


class Trace(Struct, frozen=True):
    change: str
    device: str
    address: str
    vrf: str | None
    vni: int | None
    before: Paths
    after: Paths | None
    """None until there is a post."""
