"""Finding checks and platforms: those that are installed, and those in the user's folders."""

from snapval.plugins.catalogue import (
    Broken,
    checks,
    extended_platform,
    is_built_in,
    is_present,
    load_all,
    readers_of,
    working_checks,
)
from snapval.plugins.folders import printing_aside

__all__ = [
    "Broken",
    "checks",
    "extended_platform",
    "is_built_in",
    "is_present",
    "load_all",
    "printing_aside",
    "readers_of",
    "working_checks",
]
