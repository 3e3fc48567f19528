"""The plugin API for checks. Built-in checks use nothing else."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, ClassVar

from msgspec import Struct

from snapval.explain.observation import Observation
from snapval.explain.window import Window
from snapval.fabric import Fabric
from snapval.platforms.platform import Reader
from snapval.state import Table


class TextFile(Struct, frozen=True):
    """A setting that names a file. The text is stored with the change, so `post` sees what `pre` saw."""

    path: str
    text: str


class Check(Struct, kw_only=True, forbid_unknown_fields=True, dict=True):
    """Subclass it and override any of its methods. The first paragraph of its docstring is its line in the catalogue.

    Annotated attributes with defaults are its settings. `__post_init__` may refuse them by raising ValueError.
    """

    tables: ClassVar[tuple[Table[Any], ...]] = ()
    """What it reads. The first is the table that its findings point the user to."""
    readers: ClassVar[Mapping[str, Sequence[Reader[Any]]]] = {}
    """By platform, how to read the tables that the check brings with it."""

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
