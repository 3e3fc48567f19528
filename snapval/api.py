"""All that a plugin imports, beside the tables in `snapval.state`. It stays compatible from release to release."""

from snapval.compare import Difference, RowChange
from snapval.explain import Batch, Check, Observation, Planned, Reason, Window, all_of, any_of, evidence, happened
from snapval.explain.batch import by_device, by_place, literal
from snapval.explain.check import TextFile
from snapval.explain.layers import TableLayer
from snapval.explain.reasons import NOTHING
from snapval.explain.rules import FieldChange, Rule, unknown_at_one_end, worse_if_less
from snapval.fabric import Fabric, Fact, Subject, events, subjects
from snapval.fabric.events import Event
from snapval.platforms.commands import Command
from snapval.platforms.platform import Outputs, Platform, Reader, Stopped, Terminal, Unreadable, Unsupported
from snapval.result import FindingClass, Severity
from snapval.state import Table

__all__ = [
    "NOTHING", "Batch", "Check", "Command", "Difference", "Event", "Fabric", "Fact", "FieldChange", "FindingClass",
    "Observation", "Outputs", "Planned", "Platform", "Reader", "Reason", "RowChange", "Rule", "Severity", "Stopped",
    "Subject", "Table", "TableLayer", "Terminal", "TextFile", "Unreadable", "Unsupported", "Window",
    "all_of", "any_of", "by_device", "by_place", "events", "evidence", "happened", "literal", "subjects",
    "unknown_at_one_end", "worse_if_less",
]  # fmt: skip
