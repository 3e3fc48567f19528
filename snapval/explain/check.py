"""What a check is. The built-in ones are declared, found and run as a plugin's are."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

from msgspec import Struct

from snapval.explain.layers import Layer
from snapval.explain.observation import Observation
from snapval.explain.rules import Rule, refuse_unknown
from snapval.explain.window import Window
from snapval.fabric import Fabric
from snapval.state import Table


class TextFile(Struct, frozen=True):
    """A setting that names a file. The text is stored with the change, so `post` sees what `pre` saw."""

    path: str
    text: str


class PlatformName(str):
    """A setting that names a platform. An alias becomes snapval's own name, and an unknown name is refused."""


class Check(Struct, kw_only=True, forbid_unknown_fields=True, dict=True):
    """Subclass it and override any of its methods. The first paragraph of its docstring is its line in the catalogue.

    Annotated attributes with defaults are its settings. `__post_init__` may refuse them by raising ValueError.
    """

    tables: ClassVar[tuple[Table[Any], ...]] = ()
    """What it reads. The first is the table that its findings point the user to."""
    readers: ClassVar[Mapping[str, Sequence[Any]]] = {}
    """By platform, a `Reader` for each of the tables that the check brings with it."""
    rules: ClassVar[Sequence[Rule]] = ()
    """How to report changes in single fields."""
    layers: ClassVar[Sequence[type[Layer]]] = ()
    """The layers whose adjacencies it reports as down, up or flapped."""
    covers: ClassVar[Mapping[Table[Any], tuple[str, ...]]] = {}
    """The fields whose changes its own code reports, with `ADDED` and `REMOVED` for whole rows. A change in a field
    that no check covers, and that has no rule, is reported by default."""

    def __init_subclass__(cls) -> None:
        for table, fields in cls.covers.items():
            refuse_unknown(table, fields)

    def changes(self, window: Window) -> Iterable[Observation]:
        """What happened between the two snapshots."""
        return ()

    def faults(self, fabric: Fabric) -> Iterable[Observation]:
        """What is wrong in one snapshot. It is asked of both, which sorts faults into new, old and resolved."""
        return ()

    def objections(self, fabric: Fabric, devices: Sequence[str], hitless: bool) -> Iterable[Observation]:
        """Why these devices must not be taken out now. What will only be down meanwhile is classed `intended`."""
        return ()

    def idle(self, fabric: Fabric) -> str | None:
        """Why the check has nothing to look at, though its table was read. It then cannot pass."""
        return None

    @classmethod
    def defines(cls, method: str) -> bool:
        return getattr(cls, method) is not getattr(Check, method)

    @classmethod
    def judges(cls) -> bool:
        """Whether it can report a change or a fault, and not only object in `ready`."""
        return bool(cls.rules or cls.layers or cls.readers) or cls.defines("changes") or cls.defines("faults")

    @classmethod
    def reads(cls) -> list[Table[Any]]:
        brought = (reader.table for readers in cls.readers.values() for reader in readers)
        return list(dict.fromkeys((*cls.tables, *brought, *(rule.table for rule in cls.rules))))
