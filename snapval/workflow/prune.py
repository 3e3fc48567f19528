"""Deleting old changes."""

from collections.abc import Iterable

from snapval.errors import InputError
from snapval.store import Store
from snapval.workflow.common import PathLike, database_path, now


def prune(
    changes: str | Iterable[str] = (),
    *,
    older_than: float | None = None,
    keep: int | None = None,
    dry_run: bool = False,
    db: PathLike | None = None,
) -> list[str]:
    """Delete the named changes, or those beyond both limits. Returns their names; `older_than` is seconds."""
    named = [changes] if isinstance(changes, str) else list(dict.fromkeys(changes))
    if bool(named) == (older_than is not None or keep is not None):
        raise InputError("name the changes to delete, or else give --older-than or --keep")
    if not ((older_than or 0) >= 0 and (keep or 0) >= 0):
        raise InputError("--older-than and --keep cannot be negative")
    with Store.open(database_path(db)) as store:
        for name in named:
            store.change(name)
        # Age counts from the latest snapshot, so a long rolling change that is still going is not old.
        by_age = sorted(store.changes(), key=lambda entry: entry.last_at, reverse=True)
        old = [each.name for each in by_age[keep or 0 :] if (now() - each.last_at).total_seconds() >= (older_than or 0)]
        if (chosen := named or old) and not dry_run:
            store.delete(chosen)
        return chosen
