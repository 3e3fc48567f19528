"""Per platform: which commands to run, and pure functions from their output to rows."""

import threading
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from snapval.errors import PLUGIN_FAILURES, InputError, SnapvalError, did_you_mean
from snapval.platforms.platform import Platform

loading = threading.RLock()
"""Held while a platform or plugin is imported. They import each other, which can fail if two threads do it at once."""


class BrokenPlatform(SnapvalError):
    """A plugin that raised as it was loaded."""


@cache
def _registered() -> dict[str, EntryPoint | Platform]:
    # snapval's own come last, so that no other package can take their names.
    points = sorted(entry_points(group="snapval.platforms"), key=lambda point: point.module.startswith("snapval."))
    return {point.name: point for point in points}


def register(name: str, declared: Platform) -> None:
    """Add a platform that no installed package declares."""
    if not isinstance(_registered().get(name, declared), Platform):
        raise ValueError(f"there is already a platform called {name}")
    _registered()[name] = declared


def platforms() -> dict[str, Platform]:
    """Every platform that loads, by name."""
    return {name: found for name in sorted(_registered()) if (found := find_platform(name))}


def load_plugin_platforms() -> None:
    """Those of other packages, which may declare tables. snapval's own declare none, and load on demand."""
    for name, found in list(_registered().items()):
        if not isinstance(found, Platform) and not found.module.startswith("snapval."):
            find_platform(name)


def find_platform(name: str) -> Platform | None:
    """None if the plugin that a stored snapshot was read with is gone or broken."""
    try:
        return platform(name) if name in _registered() else None
    except BrokenPlatform:
        return None


def platform_name(text: str) -> str:
    """snapval's name for a platform that may be given by Netmiko's or Ansible's."""
    if (wanted := text.strip().lower()) in _registered():
        return wanted
    names = {alias: name for name, platform in platforms().items() for alias in (name, *platform.aliases)}
    if wanted not in names:
        hint = did_you_mean(text, names) or f"; known platforms: {', '.join(sorted(_registered()))}"
        raise InputError(f"unknown platform '{text}'{hint}")
    return names[wanted]


def platform(text: str) -> Platform:
    found = _registered()[platform_name(text)]
    # Not a test for EntryPoint: once Dask has imported the backport of importlib.metadata, they are of its class.
    return found if isinstance(found, Platform) else _load(found)


@cache
def _load(point: EntryPoint) -> Platform:
    try:
        with loading:
            loaded = point.load()
        if not isinstance(loaded, Platform):
            raise TypeError(f"{point.value} is not a Platform")
    except PLUGIN_FAILURES as error:
        raise BrokenPlatform(f"the {point.name} platform could not be loaded: {error!r}") from error
    return loaded
