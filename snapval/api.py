"""All that a plugin imports, beside the tables in `snapval.state`. It stays compatible from release to release."""

from snapval.compare import Difference, RowChange
from snapval.explain import Batch, Check, Observation, Planned, Reason, Window, all_of, any_of, evidence, happened
from snapval.explain.batch import by_device, by_place, literal
from snapval.explain.check import TextFile
from snapval.explain.reasons import NOTHING
from snapval.fabric import Fabric, Fact, Subject, subjects
from snapval.platforms.commands import Command
from snapval.platforms.platform import Outputs, Platform, Reader, Stopped, Terminal, Unreadable, Unsupported
from snapval.result import FindingClass, Severity
from snapval.state import Table

__all__ = [
    "NOTHING", "Batch", "Check", "Command", "Difference", "Fabric", "Fact", "FindingClass", "Observation", "Outputs",
    "Planned", "Platform", "Reader", "Reason", "RowChange", "Severity", "Stopped", "Subject", "Table", "Terminal",
    "TextFile", "Unreadable", "Unsupported", "Window",
    "all_of", "any_of", "by_device", "by_place", "evidence", "happened", "literal", "subjects",
]  # fmt: skip
