"""Finding checks and platforms: those that are installed, and those in the user's folders."""

from collections.abc import Sequence

from snapval.platforms import platform
from snapval.platforms.platform import Platform


def extended_platform(name: str, folders: Sequence[str] = ()) -> Platform:
    """The platform, with the readers that checks add to it."""
    return platform(name)
