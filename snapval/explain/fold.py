"""Folding effects under causes. It knows facts and reasons, and nothing about networks."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from snapval.explain.observation import Observation
from snapval.explain.reasons import AtLeast, Planned, Reason
from snapval.fabric import Fact
from snapval.fabric.events import NAMED
from snapval.result import FindingClass

_MOST_CANDIDATES = 8
"""Causes kept per reason. One is enough to fold under; the others help to break a cycle."""
_LONGEST_CHAIN = 100
"""Only absurd output from a device makes a longer chain of causes. It is cut, so that it cannot exhaust the stack."""


@dataclass(frozen=True, eq=False)
class Intent:
    """A statement of the plan, as a cause."""

    statement: str


Cause = Observation | Intent


@dataclass
class Folded:
    """Each observation once: as a cause, or as an effect of one."""

    unplanned: dict[Observation, list[Observation]] = field(default_factory=dict)
    planned: dict[Intent, list[Observation]] = field(default_factory=lambda: defaultdict(list))


def fold(
    observations: Sequence[Observation], expected: Mapping[Fact, Intent], permitted: Mapping[Fact, Intent]
) -> Folded:
    return Foldable(observations).fold(expected, permitted)


class Foldable:
    """Observations, indexed once by their facts however many plans they are folded under."""

    def __init__(self, observations: Sequence[Observation]) -> None:
        self.observations = observations
        self._seen = [each for each in observations if not each.gathers]
        self._candidates = [each for each in observations if each.gathers]
        self._observers = _by_fact(self._seen)

    def fold(self, expected: Mapping[Fact, Intent], permitted: Mapping[Fact, Intent]) -> Folded:
        """An `expected` fact is intended if observed. A `permitted` one also predicts its effects though unobserved."""
        expected, permitted = (
            {fact: intent for fact, intent in each.items() if _is_definite(fact)} for each in (expected, permitted)
        )
        planned, observers = {**expected, **permitted}, self._observers
        inferred, adopted = _infer(_Forest(observers, planned, permitted), self._candidates)
        if inferred:
            observers = observers | {fact: own + observers.get(fact, []) for fact, own in _by_fact(inferred).items()}
        forest, folded = _Forest(observers, planned, permitted, adopted), Folded()
        # An inferred cause that the plan accounts for is not reported if it explains nothing.
        adopting = set(adopted.values())
        for observation in (*(each for each in inferred if each in adopting), *self._seen):
            root = forest.root(observation)
            if isinstance(root, Intent):
                folded.planned[root].append(observation)
            else:
                effects = folded.unplanned.setdefault(root, [])
                if observation is not root:
                    effects.append(observation)
        return folded


def _by_fact(observations: Iterable[Observation]) -> dict[Fact, list[Observation]]:
    observers: dict[Fact, list[Observation]] = {}
    gap, background = FindingClass.UNVERIFIED, FindingClass.BACKGROUND
    for observation in observations:
        # A gap is no event, so it predicts nothing.
        facts = observation.facts if observation.unexplained is not gap else ()
        # A background change is not caused by an edit, so it explains no configuration line.
        if observation.words and observation.unexplained not in (gap, background):
            facts = [*facts, *(word.fact(NAMED) for word in observation.words)]
        for fact in facts:
            if _is_definite(fact):
                observers.setdefault(fact, []).append(observation)
    return observers


def _infer(
    forest: "_Forest", candidates: Iterable[Observation]
) -> tuple[list[Observation], dict[Observation, Observation]]:
    """The inferred causes that hold, widest first, and the one that each of their members goes under."""
    orphans = {
        candidate: {member for fact in candidate.gathers for member in forest.observers(fact) if forest.is_root(member)}
        for candidate in candidates
        if all(map(forest.observers, candidate.gathers))
    }
    standing: list[Observation] = []
    adopted: dict[Observation, Observation] = {}
    for candidate in sorted(orphans, key=lambda each: (not forest.intent(each), -len(orphans[each]))):
        members = orphans[candidate] - adopted.keys()
        if len(members) >= 2 or forest.intent(candidate):
            standing.append(candidate)
            adopted |= dict.fromkeys(members, candidate)
    return standing, adopted


class _Forest:
    def __init__(
        self,
        observers: Mapping[Fact, Sequence[Observation]],
        planned: Mapping[Fact, Intent],
        permitted: Mapping[Fact, Intent],
        adopted: Mapping[Observation, Observation] | None = None,
    ) -> None:
        self._observers, self._planned, self._permitted, self._adopted = observers, planned, permitted, adopted or {}
        self._firsts: dict[AtLeast, Cause | None] = {}
        self._satisfied: dict[AtLeast, Sequence[Cause]] = {}
        self._roots: dict[Observation, Cause] = {}

    def observers(self, fact: Fact) -> Sequence[Observation]:
        return self._observers.get(fact, ())

    def intent(self, observation: Observation) -> Intent | None:
        for fact in observation.facts if self._planned else ():
            if intent := self._planned.get(fact):
                return intent
        return None

    def is_root(self, observation: Observation) -> bool:
        return self.root(observation) is observation

    def root(self, observation: Observation) -> Cause:
        # Observations that only explain each other have no root, so the first of them becomes one.
        return self._find_root(observation, set()) or self._roots.setdefault(observation, observation)

    def _find_root(self, observation: Observation, following: set[Observation]) -> Cause | None:
        """None if every chain of causes leads back into `following`."""
        if root := self._roots.get(observation):
            return root
        if observation in following:
            return None
        if len(following) >= _LONGEST_CHAIN:
            return observation
        following.add(observation)
        root = self.intent(observation) or self._root_of_causes(observation, following)
        following.remove(observation)
        if root is not None:
            self._roots[observation] = root
        return root

    def _root_of_causes(self, observation: Observation, following: set[Observation]) -> Cause | None:
        is_harm = observation.harm_unless is not None and not self._first_cause(observation.harm_unless)
        has_cause, roots = False, []
        for cause in self._causes_in_turn(observation):
            if cause is not observation:
                has_cause = True
                if root := cause if isinstance(cause, Intent) else self._find_root(cause, following):
                    if not is_harm:
                        return root
                    roots.append(root)
        # Harm goes under whatever went wrong. If only harmless things led to it, it is a finding of its own.
        return next(filter(_went_wrong, roots), observation if roots or not has_cause else None)

    def _causes_in_turn(self, observation: Observation) -> Iterator[Cause]:
        """The first nearly always leads to a root, and the rest of the reason then need not be weighed."""
        if observation in self._adopted:
            yield self._adopted[observation]
        elif observation.because is not None and (first := self._first_cause(observation.because)):
            yield first
            yield from self._causes(observation.because)[1:]

    def _first_cause(self, reason: Reason) -> Cause | None:
        if not isinstance(reason, AtLeast):
            return causes[0] if (causes := self._causes(reason)) else None
        if reason not in self._firsts:
            first, lacking = None, reason.count
            for option in reason.options:
                if cause := self._first_cause(option):
                    first, lacking = first or cause, lacking - 1
                    if not lacking:
                        break
            self._firsts[reason] = None if lacking else first
        return self._firsts[reason]

    def _causes(self, reason: Reason) -> Sequence[Cause]:
        """The causes that make the reason hold. Empty if it does not hold."""
        if isinstance(reason, Fact):
            observers = self.observers(reason)[:_MOST_CANDIDATES]
            return [self._permitted[reason], *observers] if reason in self._permitted else observers
        if isinstance(reason, Planned):
            fact = reason.fact
            return [self._planned[fact]] if fact in self._planned and self._causes(fact) else ()
        if reason not in self._satisfied:
            held = [causes for causes in map(self._causes, reason.options) if causes]
            self._satisfied[reason] = _first_of_each(held) if len(held) >= reason.count else ()
        return self._satisfied[reason]


def _is_definite(fact: Fact) -> bool:
    """A far end with an unknown port could be any port of its device, so it cannot be a cause."""
    return fact.subject.kind != "port" or bool(fact.subject.name)


def _first_of_each(lists: Collection[Sequence[Cause]]) -> Sequence[Cause]:
    ordered = [*(causes[0] for causes in lists), *(cause for causes in lists for cause in causes[1:])]
    return list(dict.fromkeys(ordered))[:_MOST_CANDIDATES]


def _went_wrong(root: Cause) -> bool:
    return isinstance(root, Observation) and root.unexplained is FindingClass.UNINTENDED
