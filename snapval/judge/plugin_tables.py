"""A plugin's table is compared like any other. Unless a check words its changes itself, they are worded here."""

from collections.abc import Iterator
from typing import Any

from snapval.compare import RowChange
from snapval.explain import Batch, Observation, Window, evidence
from snapval.explain.batch import by_place
from snapval.fabric import Subject, subjects
from snapval.fabric.subjects import ADDED, REMOVED
from snapval.inventory.model import CheckSettings
from snapval.plugins import Broken, checks
from snapval.state import BUILT_IN, TABLES, Table

CHECK = "tables"


def unworded_changes(window: Window, settings: CheckSettings) -> Iterator[Observation]:
    sound = {name: check for name, check in checks(settings.folders).items() if not isinstance(check, Broken)}
    for table in (table for name, table in TABLES.items() if name not in BUILT_IN):
        reading = {name: check for name, check in sound.items() if table in check.reads()}
        if not any(check.defines("changes") for check in reading.values()):
            for change in window.changes(table):
                yield _observation(table, change, min(reading, default=CHECK))


def _observation(table: Table[Any], change: RowChange[Any], check: str) -> Observation:
    key = [str(getattr(change.row, field)) for field in table.key]
    row = Subject(table.name, change.device, " ".join(key))
    what = ADDED if change.before is None else REMOVED if change.after is None else "changed"
    if table.key:
        title = Batch(f"{{what}} of the {table.name} table {{was}} {what} on {{devices}}", "row", by_place)
    else:
        title = Batch(f"The row of the {table.name} table was {what} on {{devices}}", "row", by_place)
    fields = change.fields or [field for field in table.compared if field not in table.key] or table.key
    return Observation(
        [row.fact(what)],
        title,
        words=[subjects.word(change.device, word) for word in key],
        items=[row.name],
        evidence=[
            evidence(row, field, *(getattr(each, field, None) for each in (change.before, change.after)))
            for field in fields
        ],
        table=table.name,
        check=check,
    )
