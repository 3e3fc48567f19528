"""Per platform: which commands to run, and pure functions from their output to rows."""

from functools import cache
from importlib.metadata import entry_points

from snapval.errors import InputError, did_you_mean
from snapval.platforms.platform import Platform


@cache
def platforms() -> dict[str, Platform]:
    """Every installed platform by name, found through the `snapval.platforms` entry points."""
    return {point.name: point.load() for point in entry_points(group="snapval.platforms")}


def platform_name(text: str) -> str:
    """snapval's name for a platform that may be given by Netmiko's or Ansible's."""
    names = {alias: name for name, platform in platforms().items() for alias in (name, *platform.aliases)}
    if (name := names.get(text.strip().lower())) is None:
        hint = did_you_mean(text, names) or f"; known platforms: {', '.join(sorted(platforms()))}"
        raise InputError(f"unknown platform '{text}'{hint}")
    return name


def platform(text: str) -> Platform:
    return platforms()[platform_name(text)]
