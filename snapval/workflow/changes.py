"""The list of changes."""

from snapval.rows import Rows
from snapval.store import Store
from snapval.workflow.common import PathLike, database_path
from snapval.workflow.steps import stored_verdict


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
    return Rows.of(("change", "baseline", "devices", "posts", "verdict", "title", "plan"), rows)
