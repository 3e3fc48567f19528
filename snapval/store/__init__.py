"""SQLite: the schema and its migrations, the public views, and what snapval keeps there."""

from snapval.store.store import BASELINE, Change, ChangeEntry, Store, already_has_baseline, label

__all__ = ["BASELINE", "Change", "ChangeEntry", "Store", "already_has_baseline", "label"]
