"""All that a check or a statement may look at: the fabric before and after, and what differs."""

from collections.abc import Sequence
from functools import cached_property

from snapval.compare import Comparison, RowChange
from snapval.explain.paths import GAIN, LOSS, Dependencies, Direction
from snapval.explain.restarts import Restarts
from snapval.explain.route_changes import RouteChanges
from snapval.explain.volatile import Volatile
from snapval.fabric import Fabric
from snapval.state import Snapshot
from snapval.state.table import Row, Table
from snapval.thresholds import Tolerances


class Window:
    def __init__(self, before: Snapshot, after: Snapshot, inventory: Tolerances) -> None:
        self.comparison = Comparison(before, after)
        self.before, self.after = Fabric.pair(self.comparison.before, self.comparison.after)
        self.restarts = Restarts(self.before, self.after)
        self.thresholds = inventory.thresholds
        self.volatile = Volatile(inventory.volatile)

    def changes(self, table: Table[Row]) -> Sequence[RowChange[Row]]:
        """The rows that were added, removed or changed, on the devices that gave the table both times."""
        return self.comparison.changes(table)

    def upgraded(self, device: str) -> bool:
        """Whether the device is known to run another version than before."""
        old, new = self.before.systems.get(device), self.after.systems.get(device)
        return bool(old and new and old.version and new.version and old.version != new.version)

    @cached_property
    def routes(self) -> RouteChanges:
        return RouteChanges(self.before, self.after, self.comparison, self.volatile)

    @cached_property
    def dependencies(self) -> dict[Direction, Dependencies]:
        return {LOSS: Dependencies(self.routes, self.before, LOSS), GAIN: Dependencies(self.routes, self.after, GAIN)}
