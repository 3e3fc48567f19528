"""The seam at which a network other than Ethernet joins the graph.

`Fabric` knows Ethernet from its own tables. For the nodes and ports that a `Network` claims, it asks that network,
so statements, events and reports work on both without knowing which they have.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from typing import ClassVar, Literal, NamedTuple

from snapval.fabric.subjects import Subject


class BlindSpot(NamedTuple):
    """Something that a snapshot does not show. It reads as "{nodes} {what} after the window: {reason}"."""

    nodes: tuple[str, ...]
    what: str
    reason: str


class Network(ABC):
    """One network in one snapshot. It knows the nodes and ports of both ends of the window."""

    name: ClassVar[Literal["infiniband"]]
    pooled_tables: ClassVar[Collection[str]]
    """Tables that describe the network and not the device that gave them, so that one device can stand in for
    another. What is missing from these is told by `blind_spots`."""

    @property
    @abstractmethod
    def nodes(self) -> Mapping[str, Collection[Subject]]:
        """Each node, with its ports."""

    @property
    @abstractmethod
    def cables(self) -> Mapping[Subject, Subject]:
        """For each port that is seen to lead to another node now, the port at the other end."""

    @abstractmethod
    def is_up(self, port: Subject) -> bool | None:
        """Whether the port has a link. None if that cannot be seen."""

    @abstractmethod
    def is_attached(self, node: str) -> bool | None:
        """Whether the node is part of the network. None if that cannot be seen."""

    @abstractmethod
    def hardware(self, port: Subject) -> str | None:
        """What tells the hardware behind the port from its replacement."""

    @abstractmethod
    def flaps(self, port: Subject) -> int | None:
        """How often the port's link went down since the baseline, by this end. None if it cannot tell."""

    @abstractmethod
    def daemon_restarted(self, node: str) -> bool | None:
        """Whether what runs the network from this node started again since the baseline. False if nothing does."""

    @abstractmethod
    def tiers(self) -> Mapping[str, int]:
        """0 for leaves, 1 for spines and so on up; -1 for hosts."""

    @abstractmethod
    def node_known_as(self, text: str) -> str | None:
        """The node for which this is another name."""

    @abstractmethod
    def port_known_as(self, text: str) -> Subject | None:
        """The port for which this is another name."""

    @abstractmethod
    def blind_spots(self) -> Iterable[BlindSpot]: ...

    def has_port(self, port: Subject) -> bool:
        return port in self.nodes.get(port.device, ())
