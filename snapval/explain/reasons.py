"""What would predict an observation, declared without knowing whether it happened."""

from collections.abc import Iterable
from dataclasses import dataclass

from msgspec import Struct

from snapval.fabric import Fact, Subject
from snapval.fabric.subjects import device


class AtLeast(Struct, frozen=True, eq=False):
    """Holds if at least `count` of its options hold. With no options it never holds."""

    count: int
    options: tuple["Reason", ...]


@dataclass(frozen=True, slots=True)
class Planned:
    """Holds only if the plan accounts for the fact. For two things of which either may be the cause of the other."""

    fact: Fact


Reason = Fact | AtLeast | Planned

NOTHING = AtLeast(1, ())


def at_least(count: int, options: Iterable[Reason | None]) -> Reason:
    return AtLeast(max(count, 1), tuple([option for option in options if option is not None]))


def any_of(*options: Reason | None) -> Reason:
    """List the deepest cause first: it is the one that the observation is folded under."""
    return AtLeast(1, tuple([option for option in options if option is not None]))


def all_of(options: Iterable[Reason]) -> Reason:
    listed = tuple(options)
    return at_least(len(listed), listed)


def happened(subjects: Subject | Iterable[Subject], *whats: str) -> Reason:
    """Any of these things happened to any of these subjects."""
    listed = [subjects] if isinstance(subjects, Subject) else subjects
    return AtLeast(1, tuple([subject.fact(what) for subject in listed for what in whats]))


def device_did(names: str | Iterable[str], *whats: str) -> Reason:
    """Any of these things happened to any of these devices."""
    return happened(map(device, [names] if isinstance(names, str) else names), *whats)
