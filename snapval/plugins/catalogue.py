"""Every check by name. One that cannot be loaded is listed too, so that it is reported as a gap.

Reading a device needs only the plugins, so the built-in checks and what they are made of are imported on demand.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from traceback import extract_tb
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from snapval.errors import PLUGIN_FAILURES, InputError
from snapval.platforms import BrokenPlatform, find_platform, load_plugin_platforms, loading, platform, platform_name
from snapval.platforms.platform import Platform, Reader
from snapval.plugins.folders import load_file, plugin_files, printing_aside
from snapval.plugins.readers import is_several, refuse_unsound
from snapval.state import Table

if TYPE_CHECKING:
    from snapval.explain import Check

_RESERVED = ("plan", "collection", "wait", "tables")
"""What findings give as their check when the engine itself made them."""


class UnknownPlatform(InputError, BrokenPlatform):
    """Bad input if it was typed. For a device of a stored inventory, whose plugin has since gone, it is a gap."""


@dataclass(frozen=True)
class Broken:
    cause: str

    @classmethod
    def by(cls, error: BaseException) -> Broken:
        """Names the plugin's line: the last in the traceback outside snapval and the import system."""
        ours = str(Path(__file__).parents[1])
        frames = [each for each in extract_tb(error.__traceback__) if not each.filename.startswith((ours, "<"))]
        place = "".join(f" ({Path(each.filename).name}, line {each.lineno})" for each in frames[-1:])
        return cls(f"{type(error).__name__}: {error}{'' if isinstance(error, SyntaxError) else place}")


Entry: TypeAlias = "type[Check] | Broken"


@cache
def checks(folders: tuple[str, ...] = ()) -> Mapping[str, Entry]:
    """By the name that findings, settings and `allow` use."""
    built_in = {name: _loaded(point) for name, point in _built_in().items()}
    return dict(sorted((built_in | _plugin_checks(folders)).items()))


@cache
def _plugin_checks(folders: tuple[str, ...]) -> dict[str, Entry]:
    found: dict[str, Entry] = {}
    with loading:
        declared = [*_installed(), *(each for folder in folders for each in _in_folder(folder))]
    for name, entry in declared:
        if name in found or name in _built_in() or name in _RESERVED:
            found[f"second {name}"] = Broken(f"the name {name} is taken; give the plugin another")
        else:
            found[name] = entry
    return found


def working_checks(folders: tuple[str, ...] = ()) -> dict[str, type[Check]]:
    return {name: each for name, each in checks(folders).items() if not isinstance(each, Broken)}


def is_present(name: str, folders: tuple[str, ...]) -> bool:
    """Whether there is a check of this name, or a plugin file of this name that declares a check or a platform."""
    if name in checks(folders) or name in _RESERVED:
        return True
    paths = (path for folder in folders if (path := Path(folder, name)).suffix == ".py" and path.is_file())
    return any(list(_in_file(path)) or find_platform(path.stem.lower()) for path in paths)


def is_built_in(entry: Entry) -> bool:
    return not isinstance(entry, Broken) and entry.__module__.startswith("snapval.")


def load_all(folders: tuple[str, ...] = ()) -> None:
    """A plugin declares its tables as it is loaded."""
    with printing_aside():
        load_plugin_platforms()
    _plugin_checks(folders)


def extended_platform(name: str, folders: tuple[str, ...] = ()) -> Platform:
    """The platform, with the readers that plugins' checks add to it."""
    known = [check for _, check in sorted(_plugin_checks(folders).items()) if not isinstance(check, Broken)]
    try:
        declared = platform(name)
    except InputError as error:
        raise UnknownPlatform(str(error)) from None
    brought = [
        reader
        for check in known
        for where, readers in check.readers.items()
        if platform_name(where) == platform_name(name)
        for reader in readers
    ]
    by_table: dict[Table[Any], Reader[Any]] = {}
    for reader in (*declared.readers, *brought):
        by_table.setdefault(reader.table, reader)
    return replace(declared, readers=tuple(by_table.values())) if brought else declared


@cache
def readers_of(name: str, folders: tuple[str, ...]) -> tuple[Reader[Any], ...]:
    """None at all if the platform of a stored snapshot is gone or broken."""
    _plugin_checks(folders)
    with printing_aside():
        return extended_platform(name, folders).readers if find_platform(name) else ()


@cache
def _points() -> tuple[EntryPoint, ...]:
    return tuple(entry_points(group="snapval.checks"))


@cache
def _built_in() -> dict[str, EntryPoint]:
    return {point.name: point for point in _points() if point.module.startswith("snapval.")}


@cache
def _installed() -> tuple[tuple[str, Entry], ...]:
    """The checks of other packages."""
    points = (point for point in _points() if not point.module.startswith("snapval."))
    return tuple((point.name.lower(), _vetted(_loaded(point))) for point in points)


def _loaded(point: EntryPoint) -> Entry:
    try:
        with printing_aside():
            return cast("Entry", point.load())
    except PLUGIN_FAILURES as error:
        return Broken.by(error)


@cache
def _in_folder(folder: str) -> tuple[tuple[str, Entry], ...]:
    try:
        paths = plugin_files(folder)
    except OSError as error:
        return ((Path(folder).name, Broken(f"cannot read the folder {folder}: {error.strerror}")),)
    declared = {path: list(_in_file(path)) for path in paths}
    # Load all files before vetting: a check may bring a reader for a platform in a later file.
    return tuple((name, _vetted(entry)) for entries in declared.values() for name, entry in entries)


def _in_file(path: Path) -> Iterator[tuple[str, Entry]]:
    try:
        yield from load_file(path)
    except PLUGIN_FAILURES as error:
        yield path.name, Broken.by(error)


def _vetted(entry: Entry) -> Entry:
    try:
        return entry if isinstance(entry, Broken) else _sound(entry)
    except PLUGIN_FAILURES as error:
        return Broken.by(error)


def _sound(check: Any) -> type[Check]:
    """A mistake in a declaration would otherwise make a check that runs and can never fail."""
    from snapval.explain import Check

    if not (isinstance(check, type) and issubclass(check, Check)):
        raise TypeError(f"{check!r} is not a subclass of Check")
    if not check.judges() and not check.defines("objections"):
        raise TypeError("it has no rules, and no method called changes, faults or objections")
    if not is_several(check.tables, Table):
        raise TypeError("its tables must be a tuple of tables, as in (BGP,)")
    for name, readers in check.readers.items():
        platform_name(name)
        refuse_unsound(readers, f"its readers for {name}")
    return check
