"""Adjacencies in layers: links, the sessions that run over them, and so on. Each layer lists its adjacencies."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, NamedTuple

from snapval.explain.observation import Observation
from snapval.explain.reasons import Reason
from snapval.explain.rules import subject_of
from snapval.explain.window import Window
from snapval.fabric import Fabric, Subject, subjects
from snapval.fabric.events import Event
from snapval.result import Evidence
from snapval.state import Table


@dataclass(frozen=True)
class Adjacency:
    ends: tuple[Subject, ...]
    """Two, or one if the far end is not known."""
    nodes: tuple[str, ...]
    name: str


class EndState(NamedTuple):
    up: bool
    text: str | None
    """The device's word for it. None if it does not list the end at all."""
    shut: bool = False


ABSENT_END = EndState(False, None)


class Wording(NamedTuple):
    flapped: str = "went down and came back"
    unstable: str = "is unstable: it went down and came back"
    flap_counter: str = "flaps"
    all_down: str = "lost all its {}"
    all_up: str = "brought up all its {}"
    all_flapped: str = "had all its {} go down and come back"


class Layer(ABC):
    """One kind of adjacency over one window. `adjacencies.py` reports them all by the same rules."""

    noun: ClassVar[str]
    wording: ClassVar[Wording] = Wording()
    all_down: ClassVar[Event] = Event("lost all adjacencies")
    all_up: ClassVar[Event] = Event("gained all adjacencies")
    """Events of a device all of whose adjacencies in this layer did the same."""
    counts_per_flap: ClassVar[int] = 1

    def __init__(self, window: Window) -> None:
        self.window, self.before, self.after = window, window.before, window.after

    @abstractmethod
    def ends(self, fabric: Fabric) -> Iterable[Subject]:
        """Those that the snapshot lists."""

    @abstractmethod
    def state(self, fabric: Fabric, end: Subject) -> EndState | None:
        """None if it cannot be seen."""

    @abstractmethod
    def adjacency(self, fabric: Fabric, end: Subject) -> Adjacency: ...

    @abstractmethod
    def working_at(self, fabric: Fabric, node: str) -> Iterator[tuple[str, Collection[Subject]]]:
        """Sets of adjacencies that the node can take down together: a noun for each set, and one end of each member."""

    def flaps(self, adjacency: Adjacency) -> int:
        """How often one that is up at both times went down between them."""
        counts = ((self.flap_count(self.before, end), self.flap_count(self.after, end)) for end in adjacency.ends)
        # A counter that fell was reset, so the adjacency restarted.
        return max(
            (new - old if new >= old else 1 for old, new in counts if old is not None and new is not None), default=0
        )

    @abstractmethod
    def flap_count(self, fabric: Fabric, end: Subject) -> int | None:
        """The device's own counter of flaps. None if it has none."""

    def other_signs_of_a_flap(self, end: Subject) -> list[Evidence]:
        """For a layer whose `flaps` reads more than the counter: the values that showed one at this end."""
        return []

    def rides_on(self, fabric: Fabric, adjacency: Adjacency, what: Event) -> list[Subject]:
        """The ends in lower layers that take it down, up or through a flap with them."""
        return []

    def other_causes(self, adjacency: Adjacency, what: Event, by_hand: bool) -> Reason | None:
        """What else predicts `DOWN`, `UP` or `BOUNCED`. `by_hand` is whether an end was shut or enabled."""
        return None

    def outlasts_restart(self, adjacency: Adjacency, node: str) -> bool:
        """Whether the node's restart was of a kind that does not reset it."""
        return False

    def why_down(self, adjacency: Adjacency) -> str | None:
        """What keeps it down, if the layer can tell."""
        return None

    def amend(self, adjacency: Adjacency, what: Event, observation: Observation) -> None:
        """For a layer that knows a better severity or title, or more of the impact."""
        return

    def is_up(self, fabric: Fabric, end: Subject) -> bool | None:
        state = self.state(fabric, end)
        return state.up if state else None

    def title(self, adjacency: Adjacency) -> str:
        return f"{self.noun[0].upper()}{self.noun[1:]} {adjacency.name}"


class TableLayer(Layer):
    """A protocol with a row for each neighbour. Two rows are one adjacency if their ports are cabled together.

    The row needs the fields or properties `up`, `state`, `port` (None if it runs over no one port) and `flaps`.
    """

    table: ClassVar[Table[Any]]

    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self._rows, self._by_port = cache(self._find_rows), cache(self._find_by_port)
        self._working = cache(self._find_working)

    def ends(self, fabric: Fabric) -> Iterable[Subject]:
        return self._rows(fabric)

    def state(self, fabric: Fabric, end: Subject) -> EndState | None:
        if not fabric.has(end.device, self.table):
            return None
        row = self._rows(fabric).get(end)
        return EndState(row.up, row.state) if row else ABSENT_END

    def adjacency(self, fabric: Fabric, end: Subject) -> Adjacency:
        link = [port for own in self._ports(fabric, [end]) for port in fabric.link(own)]
        facing = [self._by_port(fabric).get(port, []) for port in link]
        ends = (
            tuple(sorted(each for (each,) in facing)) if facing and all(len(each) == 1 for each in facing) else (end,)
        )
        nodes = tuple(sorted({end.device, *(port.device for port in link)}))
        return Adjacency(ends, nodes, " - ".join(map(str, ends)))

    def working_at(self, fabric: Fabric, node: str) -> Iterator[tuple[str, Collection[Subject]]]:
        yield self.noun, self._working(fabric).get(node, [])

    def flap_count(self, fabric: Fabric, end: Subject) -> int | None:
        return getattr(self._rows(fabric).get(end), "flaps", None)

    def rides_on(self, fabric: Fabric, adjacency: Adjacency, what: Event) -> list[Subject]:
        return [port for own in self._ports(fabric, adjacency.ends) for port in (own, *fabric.beneath(own))]

    def _ports(self, fabric: Fabric, ends: Iterable[Subject]) -> list[Subject]:
        rows = ((end, self._rows(fabric).get(end)) for end in ends)
        return [subjects.port(end.device, row.port) for end, row in rows if row and row.port]

    def _find_rows(self, fabric: Fabric) -> Mapping[Subject, Any]:
        return {subject_of(self.table, device, row): row for device, row in fabric.snapshot.all_rows(self.table)}

    def _find_working(self, fabric: Fabric) -> Mapping[str, list[Subject]]:
        by_device: dict[str, list[Subject]] = {}
        for end, row in self._rows(fabric).items():
            if row.up:
                by_device.setdefault(end.device, []).append(end)
        return by_device

    def _find_by_port(self, fabric: Fabric) -> Mapping[Subject, list[Subject]]:
        by_port: dict[Subject, list[Subject]] = {}
        for end in self._rows(fabric):
            for port in self._ports(fabric, [end]):
                by_port.setdefault(port, []).append(end)
        return by_port
