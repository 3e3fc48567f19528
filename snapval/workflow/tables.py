"""Rows for people and scripts: the list of changes, and a stored table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from snapval.errors import InputError, did_you_mean
from snapval.state import TABLES, THROUGHPUT, Pool, Snapshot, Table
from snapval.state.matching import mentions
from snapval.store import Store
from snapval.words import matching
from snapval.workflow.common import PathLike, database_path, find_snapshot
from snapval.workflow.steps import stored_verdict


@dataclass(frozen=True)
class Rows:
    columns: Sequence[str]
    rows: list[dict[str, Any]]
    unread: Sequence[str] = ()
    """For each device whose rows are missing, the reason."""


def list_changes(*, db: PathLike | None = None) -> Rows:
    """The stored changes, newest first."""
    rows = []
    with Store.open(database_path(db)) as store:
        for entry in store.changes():
            change = store.change(entry.name)
            rows.append(
                {
                    "change": entry.name,
                    "baseline": entry.started_at.isoformat().replace("+00:00", "Z"),
                    "devices": len(change.inventory.devices),
                    "posts": entry.posts,
                    "verdict": stored_verdict(store, entry.name, entry.posts).value if entry.posts else None,
                    "title": change.title,
                    "plan": "; ".join(change.plan),
                }
            )
    return Rows(("change", "baseline", "devices", "posts", "verdict", "title", "plan"), rows)


def show(
    snapshot: str,
    table: str,
    *,
    device: str = "*",
    match: Sequence[str] = (),
    changed_since: str | None = None,
    db: PathLike | None = None,
) -> Rows:
    """One table of a snapshot. With `changed_since`, only the rows that differ from that snapshot's, both ways.

    With `match`, only those that have each of these names as a value, or as a word of one.
    """
    match = [match] if isinstance(match, str) else match
    pool = Pool()
    with Store.open(database_path(db)) as store:
        loaded = store.snapshot(*find_snapshot(store, snapshot), pool)
        earlier = store.snapshot(*find_snapshot(store, changed_since), pool) if changed_since else None
    # Opening a snapshot loads the plugins that declare its tables, so this must come after it.
    if (declared := TABLES.get(table)) is None:
        hint = did_you_mean(table, TABLES) or f"; the tables are {', '.join(sorted(TABLES))}"
        raise InputError(f"there is no table '{table}'{hint}")
    known = {**loaded.devices, **(earlier.devices if earlier else {})}
    if not (devices := matching(device, known)):
        raise InputError(f"no device of {snapshot} matches '{device}'{did_you_mean(device, known)}")
    # Attached files and devices are not expected to have each other's tables.
    files = loaded.attached | (earlier.attached if earlier else set())
    holders = [name for name in devices if table in known[name].readings]
    if holders:
        devices = (
            holders
            if declared is THROUGHPUT or files.issuperset(holders)
            else [each for each in devices if each in holders or each not in files]
        )
    unread = {
        name: f"{name}: {each.reading(name, declared).reason}"
        for each in filter(None, (earlier, loaded))
        for name in devices
        if not each.has(name, declared)
    }
    if earlier:
        rows = list(_changed(earlier, loaded, declared, [name for name in devices if name not in unread], match))
        return Rows(("device", "side", *declared.fields), rows, list(unread.values()))
    rows = [
        {"device": name, **as_json(row)}
        for name in devices
        for row in loaded.rows(name, declared)
        if mentions(row, match)
    ]
    return Rows(("device", *declared.fields), rows, list(unread.values()))


def as_json(row: msgspec.Struct) -> dict[str, Any]:
    """As JSON has it: lists for tuples, and dictionaries for the structures inside."""
    return msgspec.json.decode(msgspec.json.encode(row), type=dict[str, Any])


def _changed(
    before: Snapshot, after: Snapshot, table: Table[Any], devices: Sequence[str], match: Sequence[str]
) -> Iterator[dict[str, Any]]:
    from snapval.compare import Comparison

    wanted = set(devices)
    for change in Comparison(before, after).changes(table):
        sides = {side: row for side, row in (("before", change.before), ("after", change.after)) if row is not None}
        if change.device in wanted and any(mentions(row, match) for row in sides.values()):
            yield from ({"device": change.device, "side": side, **as_json(row)} for side, row in sides.items())
