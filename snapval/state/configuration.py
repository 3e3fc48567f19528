"""Configuration beside the running one: the system's own tree, files, what is not saved, and what is not applied."""

from typing import Any, Literal

from msgspec import Struct

from snapval.state.device import CONFIG, ConfigEntry
from snapval.state.table import Table


class FileLine(ConfigEntry, frozen=True):
    """The first of its `block` is the file's path."""

    generated: bool = False
    """NVUE wrote the file from its own configuration."""


class UnsavedLine(Struct, frozen=True):
    """A difference between the running configuration and the one that a restart would load. No row means none.

    `block` and `line` are spelt as in the table that has the running line, so that `post` can tell that it was lost.
    """

    block: tuple[str, ...]
    line: str
    running: bool = True
    """True if a restart would lose the line. False if it is only saved, so that a restart would bring it back."""


class Revision(Struct, frozen=True):
    """A candidate configuration that somebody began and that is not in force for good."""

    name: str
    state: Literal["pending", "unconfirmed", "failed"]
    said: str
    """The device's own word for the state."""


SYSTEM_CONFIG = Table(
    "system_config", ConfigEntry, key=("block", "line"), uncompared=("list_name", "position"), optional=True
)
"""NVUE's configuration or SONiC's config_db, from which the system writes FRR's. A row is one leaf of the tree."""
CONFIG_FILES = Table("config_files", FileLine, key=("block", "line"), uncompared=("list_name", "position", "generated"))
SAVED_UNREAD = "the saved configuration cannot be read"
"""Begins the reason why a device that has the commands did not give this table."""
NOTHING_SAVED = "there is no saved file in the usual folder"
"""Ends that reason if nothing stood in the way of reading one."""
UNSAVED_CONFIG = Table("unsaved_config", UnsavedLine, key=("block", "line", "running"), advisory=True)
REVISIONS = Table("revisions", Revision, key=("name",), uncompared=("said",), noun="revision", optional=True)

CONFIGURATIONS: tuple[Table[Any], ...] = (CONFIG, SYSTEM_CONFIG, CONFIG_FILES)
