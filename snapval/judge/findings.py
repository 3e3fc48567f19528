"""Writing observations up as findings."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from heapq import nsmallest
from itertools import chain

from msgspec.structs import replace

from snapval.compare import Comparison
from snapval.explain import Batch, Observation
from snapval.explain.batch import union
from snapval.fabric import Fabric, Fact, Subject
from snapval.fabric.events import name_of
from snapval.judge.diff_order import Places, in_diff_order, places
from snapval.judge.gaps import CHECK as COLLECTION
from snapval.judge.next_command import NextCommands
from snapval.result import Effect, Evidence, Excused, Finding, FindingClass, Impact, Severity
from snapval.state.routing import DEFAULT_VRF
from snapval.words import natural

FIRST_EFFECTS_PER_CHECK = 12
MOST_ROWS, FEWEST_ROWS = 200_000, 1_000
"""The findings of a result share the first number for each kind of list, but each may have the second."""
MOST_ROUTES = 200
"""A fabric's routes are stored once, in their tables. A result that named them all would outgrow the snapshot."""
LONGEST_TITLE = 160

_DEPTH = {"system": -4, "interfaces": -3, "bgp": -2, "vnis": -1}
"""Among effects of one severity, those in lower layers come first, because they happened first."""


@dataclass(eq=False)
class Draft:
    """A finding that still has its observations."""

    class_: FindingClass
    check: str
    identity: str
    """What makes it the same finding from run to run."""
    title: str
    causes: Sequence[Observation] = ()
    effects: Sequence[Observation] = ()
    statement: str | None = None
    subjects: Sequence[Subject] = ()
    """What a statement's finding is about, where it has no causes to say so."""
    severity: Severity = Severity.NOTICE
    evidence: list[Evidence] = field(default_factory=list)
    advice: str | None = None
    allowed: Sequence["Draft"] = ()
    """Of an `allow` statement: the findings that there would be without it."""
    transient: bool = False
    related: Sequence["Draft"] = ()
    joined: Sequence[Observation] = ()
    """The effects that are only likely to have this cause. A waiver covers those that it saw."""
    id: str = ""

    @property
    def observations(self) -> list[Observation]:
        return [*self.causes, *self.effects]

    def excused_by(self, by: str) -> Excused:
        return Excused(_shortened(self.title), _worst(each.severity for each in self.observations), by)


def with_ids(drafts: Iterable[Draft]) -> list[Draft]:
    """Six digits of a hash of each one's identity, and more in the rare case that two share those."""
    taken: dict[str, Draft] = {}
    for draft in sorted(drafts, key=lambda each: (each.class_, each.identity)):
        digest = blake2b(f"{draft.class_} {draft.identity}".encode(errors="replace")).hexdigest()
        draft.id = next(digest[:length] for length in range(6, len(digest)) if digest[:length] not in taken)
        taken[draft.id] = draft
    return list(taken.values())


def alike(observations: Iterable[Observation], *, split: bool) -> Iterator[tuple[str, list[Observation]]]:
    """The groups of observations that make one line each, with an identity made of events and subjects."""
    for identity, lot, is_shared in _lots(observations, split=split):
        yield f"{identity} {_facts_text(each.facts[0] for each in lot)}" if is_shared else identity, lot


def _lots(observations: Iterable[Observation], *, split: bool) -> Iterator[tuple[str, list[Observation], bool]]:
    """Each with what it is about, and whether another is about the same."""
    lots: dict[tuple[object, FindingClass | None], list[Observation]] = defaultdict(list)
    for each in observations:
        kind = each.title if isinstance(each.title, Batch) else frozenset(each.facts)
        lots[kind, each.unexplained if split else None].append(each)
    named: dict[tuple[str, FindingClass | None], list[list[Observation]]] = defaultdict(list)
    for (_, class_), lot in lots.items():
        if not isinstance(batch := lot[0].title, Batch):
            yield _facts_text(lot[0].facts), lot, False
            continue
        for key, part in batch.split(lot).items() if split else [("", lot)]:
            events = {(each.check, each.facts[0].subject.kind, each.facts[0].what): each for each in part}
            identity = f"{min(map(batch_event, events.values()))} {key}"
            named[identity, class_].append(sorted(part, key=lambda each: (each.check, *each.facts[0].subject)))
    for (identity, _), parts in named.items():
        yield from ((identity, part, len(parts) > 1) for part in parts)


def batch_event(observation: Observation) -> str:
    """The event without its subject, in words that do not depend on the title."""
    values = observation.title.values if isinstance(observation.title, Batch) else ()
    what = name_of(observation.facts[0].what)
    return " ".join((observation.check, observation.subject.kind, what, *(value for _, value in values)))


def _facts_text(facts: Iterable[Fact]) -> str:
    return " ".join(sorted(f"{fact.subject.kind} {fact.subject} {fact.what}" for fact in facts))


def title_of(lot: Sequence[Observation], *, effect: bool = False) -> str:
    return lot[0].title if isinstance(lot[0].title, str) else lot[0].title.title(lot, effect=effect)


def write_up(
    drafts: Sequence[Draft], fabric: Fabric, snapshots: Sequence[str], comparison: Comparison | None = None
) -> list[Finding]:
    """`snapshots` are the labels under which the evidence is stored, if it is."""
    most = max(FEWEST_ROWS, MOST_ROWS // max(1, len(drafts)))
    commands, known = NextCommands(fabric, snapshots), places(comparison)
    return [_finding(draft, fabric, snapshots, commands, known, most) for draft in drafts]


def _finding(
    draft: Draft, fabric: Fabric, snapshots: Sequence[str], commands: NextCommands, known: Places, most: int
) -> Finding:
    everything = draft.observations
    # Lines of configuration are counted once: in the title if they are the cause, and else as an effect.
    edited = {each.title for each in draft.causes if each.config}
    lots = (lot for _, lot, _ in _lots(draft.effects, split=False) if lot[0].title not in edited)
    found = (_effect(lot, snapshots, most) for lot in lots)
    effects = sorted(
        (effect for effect in found if not _opens(draft.title, effect.title)),
        key=lambda effect: (-effect.severity.rank, _DEPTH.get(effect.check, 0), natural(effect.title)),
    )
    # Each device's paths would drown the evidence for the cause that they followed from.
    telling = (draft.causes, [each for each in draft.effects if each.facts[0].subject.kind != "routes"])
    in_order = (sorted({row for each in part for row in each.evidence}, key=_by_subject) for part in telling)
    evidence = list(dict.fromkeys(_in_time(row, draft, fabric) for row in chain(draft.evidence, *in_order)))
    config = in_diff_order((line for each in everything for line in each.config), known)
    subjects = [*draft.subjects, *(fact.subject for cause in draft.causes for fact in cause.facts)]
    devices = {subject.device for subject in subjects}
    ports = {*subjects, *(port for each in subjects if each.kind == "session" and (port := _port_of(fabric, each)))}
    touched = [fact.subject for each in everything for fact in each.facts]
    items, items_total = _items(draft.causes, most)
    hosts, prefixes = union([each.hosts for each in everything]), union([each.prefixes for each in everything])
    lists: list[tuple[bool, Iterable[Observation]]] = [
        (len(items) < items_total, draft.causes),
        (len(effects) > most, telling[1]),
        (len(evidence) > most, (each for each in chain(*telling) if each.evidence)),
        (len(config) > most, (each for each in everything if each.config)),
        (len(prefixes) > most, (each for each in everything if each.prefixes)),
        (len(hosts) > most, (each for each in everything if each.hosts)),
    ]
    left_out = next((behind for is_cut, behind in lists if is_cut), ())
    harmless = draft.class_ in (FindingClass.BACKGROUND, FindingClass.RESOLVED)
    return Finding(
        id=draft.id,
        class_=draft.class_,
        severity=Severity.NOTICE if harmless else _worst([draft.severity, *(each.severity for each in everything)]),
        check=draft.check,
        title=_shortened(_counting_all_lines(draft)),
        devices=_in_order(devices),
        ports=_port_names(ports),
        tables=_in_order(each.table for each in everything),
        statement=draft.statement,
        items=items,
        items_total=items_total,
        effects=_some_of_each_check_first(effects)[:most],
        effects_total=len(effects),
        evidence=tuple(evidence[:most]),
        evidence_total=len(evidence),
        config=tuple(config[:most]),
        config_total=len(config),
        impact=Impact(
            devices=_in_order(devices | {subject.device for subject in touched}),
            vrfs=_in_order(union([each.vrfs for each in everything]) - {DEFAULT_VRF}),
            vnis=tuple(sorted(union([each.vnis for each in everything]))),
            hosts=len(hosts),
            prefixes=len(prefixes),
            ports=_port_names(chain(ports, touched)),
            host_names=tuple(sorted(hosts)[:most]),
            prefix_names=tuple(sorted(prefixes)[:most]),
        ),
        next_command=_next_command(draft, subjects, commands),
        advice=draft.advice,
        related=tuple(each.id for each in draft.related),
        rest_command=_rest_command(left_out, snapshots),
    )


def _counting_all_lines(draft: Draft) -> str:
    """Lines that followed from other lines, such as a block's header, are in the same diff."""
    causes = [each for each in draft.causes if each.config and each.title == draft.causes[0].title]
    effects = [each for each in draft.effects if causes and each.title == causes[0].title]
    return draft.title.replace(title_of(causes), title_of([*causes, *effects]), 1) if effects else draft.title


def _in_time(row: Evidence, draft: Draft, fabric: Fabric) -> Evidence:
    """A fault is found in one snapshot, and its check cannot know which one that is."""
    if draft.class_ is FindingClass.RESOLVED and not any(each.repairs for each in draft.causes):
        return replace(row, before=row.after, after=row.before, compared=row.compared and row.before is not None)
    if row.before is None and (draft.class_ is FindingClass.PREEXISTING or fabric.other is fabric):
        return replace(row, compared=False)
    return row


def _opens(title: str, effect: str) -> bool:
    """A finding with an edit as its root cause is titled by its worst effect, and then the edit."""
    return title == effect or title.startswith((f"{effect}: ", f"{effect}; "))


def _some_of_each_check_first(effects: Iterable[Effect]) -> tuple[Effect, ...]:
    """Reports show only the first effects, and a spine's hundreds of links must not hide its routes."""
    seen: Counter[str] = Counter()
    first: list[Effect] = []
    rest: list[Effect] = []
    for effect in effects:
        seen[effect.check] += 1
        (first if seen[effect.check] <= FIRST_EFFECTS_PER_CHECK else rest).append(effect)
    return (*first, *rest)


def _by_subject(row: Evidence) -> tuple[str, list[str | int], str, str]:
    return row.field, natural(row.subject), row.before or "", row.after or ""


def _effect(lot: Sequence[Observation], snapshots: Sequence[str], most: int) -> Effect:
    title, devices = _shortened(title_of(lot, effect=True)), _in_order({each.facts[0].subject.device for each in lot})
    items, total = _items(lot, most)
    rest = _rest_command(lot, snapshots) if len(items) < total else None
    return Effect(title, _worst(each.severity for each in lot), lot[0].check, devices, items, total, rest)


def _items(lot: Sequence[Observation], most: int) -> tuple[tuple[str, ...], int]:
    """What batches count, and how many that is. Lines of configuration have a list of their own."""
    counted = [each for each in lot if isinstance(each.title, Batch) and not each.config]
    most = MOST_ROUTES if any(each.subject.kind == "routes" for each in counted) else most
    batch = counted[0].title if counted else None
    kinds = (
        batch.counted([each for each in counted if each.title is batch or each.title == batch])
        if isinstance(batch, Batch)
        else {}
    )
    names = [
        f"{noun} {item}" if len(kinds) > 1 else item for noun, items in kinds.items() for item in nsmallest(most, items)
    ]
    return tuple(names[:most]), sum(map(len, kinds.values()))


def _port_names(subjects: Iterable[Subject]) -> tuple[str, ...]:
    return _in_order(str(each) for each in subjects if each.kind in ("port", "adapter") and each.name)


def _worst(severities: Iterable[Severity]) -> Severity:
    return max(set(severities), key=lambda severity: severity.rank)


def _port_of(fabric: Fabric, session: Subject) -> Subject | None:
    known = session in fabric.sessions or session in fabric.other.sessions
    return fabric.session_port(session) if known else None


def _in_order(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(names) - {""}, key=natural))


def _shortened(title: str) -> str:
    title = " ".join(title.split())
    return title if len(title) <= LONGEST_TITLE else title[: LONGEST_TITLE - 3] + "..."


def _next_command(draft: Draft, subjects: Sequence[Subject], commands: NextCommands) -> str | None:
    if draft.check == COLLECTION and (command := commands.for_gap(subjects, draft.causes)):
        return command
    promised = () if draft.causes else draft.subjects
    if draft.statement and promised and (command := commands.for_statement(draft.statement, promised)):
        return command
    shown = draft.causes or draft.effects[:1]
    return commands.for_causes(shown) if shown else None


def _rest_command(observations: Iterable[Observation], snapshots: Sequence[str]) -> str | None:
    """One `show` for each table that the observations are of."""
    tables = sorted({each.table for each in observations} - {""})
    since = ["--changed-since", snapshots[0]] if snapshots[1:] else []
    commands = (shlex.join(["snapval", "show", label, table, *since]) for label in snapshots[-1:] for table in tables)
    return " && ".join(commands) or None
