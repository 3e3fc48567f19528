"""The plugin API for checks. Built-in checks use nothing else."""

from collections.abc import Iterable, Sequence
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, ClassVar

from snapval.explain.observation import Observation
from snapval.explain.window import Window
from snapval.fabric import Fabric
from snapval.state import Table


class Check:
    """Subclass it, override any of its methods, and register it under the `snapval.checks` entry points."""

    tables: ClassVar[tuple[Table[Any], ...]] = ()
    """What it reads. The first is the table that its findings point the user to."""

    def changes(self, window: Window) -> Iterable[Observation]:
        """What happened between the two snapshots."""
        return ()

    def faults(self, fabric: Fabric) -> Iterable[Observation]:
        """What is wrong in one snapshot. It is asked of both, which sorts faults into new, old and resolved."""
        return ()

    def objections(self, fabric: Fabric, devices: Sequence[str], hitless: bool) -> Iterable[Observation]:
        """Why these devices must not be taken out now. What will only be down meanwhile is classed `intended`."""
        return ()


@cache
def installed_checks() -> dict[str, EntryPoint]:
    """By the name that findings and `allow` use. They are loaded when run, so that a broken one is a finding."""
    return {point.name: point for point in sorted(entry_points(group="snapval.checks"), key=lambda point: point.name)}
