"""Wording many like observations as one line."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar

from snapval.fabric import Subject
from snapval.state import EVPN_ROUTES, ROUTES, ROUTES6
from snapval.words import count, listing


class Member(Protocol):
    """What a batch reads of an observation."""

    @property
    def subject(self) -> Subject: ...
    @property
    def items(self) -> Collection[str]: ...
    @property
    def others(self) -> Sequence[str]: ...
    @property
    def vrfs(self) -> Collection[str]: ...
    @property
    def table(self) -> str: ...


Split = Callable[[Sequence[Any]], Mapping[str, Sequence[Any]]]
M = TypeVar("M", bound=Member)
T = TypeVar("T")

MOST_NAMED = 3
_ROUTES_OF = {ROUTES.name: "IP route", ROUTES6.name: "IP route", EVPN_ROUTES.name: "EVPN route"}


def union(collections: Iterable[Collection[T]]) -> set[T]:
    """Observations of one group of routes share one collection, which need be read only once."""
    listed = list(collections)
    return set().union(*dict(zip(map(id, listed), listed, strict=True)).values())


def group_by(observations: Iterable[M], key: Callable[[M], str]) -> dict[str, list[M]]:
    groups = defaultdict(list)
    for observation in observations:
        groups[key(observation)].append(observation)
    return groups


def literal(text: object) -> str:
    """Escape text from a device for use in a template."""
    return str(text).replace("{", "{{").replace("}", "}}")


def together(observations: Sequence[M]) -> Mapping[str, Sequence[M]]:
    return {"": observations}


def by_device(observations: Sequence[M]) -> Mapping[str, Sequence[M]]:
    return group_by(observations, lambda each: each.subject.device)


def by_other(observations: Sequence[M]) -> Mapping[str, Sequence[M]]:
    return group_by(observations, lambda each: each.others[0])


def by_culprit(observations: Sequence[M]) -> Mapping[str, Sequence[M]]:
    """A neighbour through which several devices lost paths, or else each device that lost them."""
    receivers, neighbors = defaultdict(set), defaultdict(set)
    for each in observations:
        receivers[each.others[0]].add(each.subject.device)
        neighbors[each.subject.device].add(each.others[0])

    def culprit(each: M) -> str:
        device, neighbor = each.subject.device, each.others[0]
        return f"via {neighbor}" if len(receivers[neighbor]) > len(neighbors[device]) else device

    return group_by(observations, culprit)


def by_place(observations: Sequence[M]) -> Mapping[str, Sequence[M]]:
    """One thing on many devices is one finding, and so are many things on the same devices."""
    places: dict[str, set[str]] = defaultdict(set)
    for each in observations:
        places[min(each.items)].add(each.subject.device)
    keys = {item: ",".join(sorted(devices)) for item, devices in places.items()}
    return group_by(observations, lambda each: keys[min(each.items)])


@dataclass(frozen=True)
class Batch:
    """Observations with the same batch are one effect under a cause; without a cause, one finding per `split`.

    The template may use {what} (the items by name if they are few, or else their number), {count} (always their
    number), {was}, {is} and {has} (to agree with them), {devices}, {holders} (their number if they are many), {others}
    and {vrfs}.
    """

    template: str
    noun: str = ""
    split: Split = together
    limit: int | None = None
    """Above this many items, it no longer counts as background."""
    anywhere: bool = False
    """A waiver covers the same items on other devices too."""
    as_effect: str | None = None
    """A plainer template for under a cause, where the detail would only repeat it."""
    reword: Callable[[Sequence[Any]], str | None] | None = None
    """May return another template for a group that the usual one would word badly."""
    values: tuple[tuple[str, str], ...] = ()

    def __hash__(self) -> int:
        return hash((self.template, self.values))

    def about(self, **values: object) -> Batch:
        """With more names for the template. Other values make another finding, which the same waiver does not cover."""
        return replace(self, values=tuple((name, str(value)) for name, value in values.items()))

    def title(self, observations: Sequence[Member], *, effect: bool = False) -> str:
        template = (effect and self.as_effect) or (self.reword and self.reword(observations)) or self.template
        devices = {each.subject.device for each in observations}
        kinds = self.counted(observations)
        total = sum(map(len, kinds.values()))
        counts = " and ".join(count(len(items), noun) for noun, items in kinds.items())
        vrfs = union([each.vrfs for each in observations])
        words = {
            "what": _what(kinds, counts),
            "count": counts,
            "was": "was" if total == 1 else "were",
            "is": "is" if total == 1 else "are",
            "has": "has" if total == 1 else "have",
            "devices": listing(devices) if "{devices" in template else "",
            "holders": listing(devices) if len(devices) <= MOST_NAMED else count(len(devices), "device"),
            "others": listing(union([each.others for each in observations])) if "{others" in template else "",
            "vrfs": f" in vrf {listing(vrfs, 2)}" if vrfs - {"default"} else "",
        }
        title = template.format_map(words | dict(self.values))
        if self.limit is not None and not effect and total > self.limit:
            title += f", over the threshold of {self.limit:,}"
        # A title may begin with a device's name, which must keep its spelling.
        return title[0].upper() + title[1:] if template.startswith("{what}") else title

    def counted(self, observations: Sequence[Member]) -> dict[str, set[str]]:
        """The items by noun. Routes are counted by table, since one prefix may be both an EVPN and an IP route."""
        if self.noun != "route":
            return {self.noun: union(each.items for each in observations)}
        nouns = {table: _ROUTES_OF.get(table, self.noun) for table in {each.table for each in observations}}
        return {
            noun: union([each.items for each in observations if nouns[each.table] == noun])
            for noun in sorted({*nouns.values()})
        }


def _what(kinds: Mapping[str, Collection[str]], counts: str) -> str:
    items = union(kinds.values())
    if len(items) > MOST_NAMED:
        return f"{counts} ({min(items)}, ...)"
    if len(kinds) > 1:
        return f"{counts} ({listing(items)})"
    return f"{counts.partition(' ')[2]} {listing(items)}"
