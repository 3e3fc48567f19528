"""The firmware's settings, from `mlxconfig`."""

import re
from functools import lru_cache

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields
from snapval.platforms.host.tools import Tool, not_from, nvidia_pci, plain
from snapval.platforms.platform import Unreadable
from snapval.state import AdapterConfig
from snapval.state.details import encode_details

_HEADING = re.compile(r"Configurations:(?<!\SConfigurations:)(.*)\n")
_SETTING = re.compile(r"^[ \t]*\*?[ \t]*(?:RO[ \t]+)?([A-Z][A-Z0-9_]*(?:\[[\d.]+\])?)[ \t]+(\S.*)", re.MULTILINE)
# Older releases put no space after a value that fills its column.
_VALUE = re.compile(r"[^\s(]*\([^)]*\)|\S+")


def _table(text: str) -> tuple[str, str]:
    if not (heading := _HEADING.search(text)):
        raise not_from("mlxconfig", "heading 'Configurations:'")
    if _HEADING.search(text, heading.end()):
        raise Unreadable("this output of mlxconfig has several devices; query one with -d")
    return heading[1], text[heading.end() :]


def _settings(heading: str, body: str) -> dict[str, dict[str, str]]:
    columns = re.findall("Default|Current|Next Boot", heading)
    found = {}
    for name, rest in _SETTING.findall(body):
        values = _VALUE.findall(rest)
        if len(values) != len(columns):  # A text may have spaces in it, or be empty.
            values = re.split(r"\s{2,}", rest.strip())
        found[name] = dict(
            zip(columns, values if len(values) == len(columns) else [" ".join(values)] * 3, strict=False)
        )
    if not found or "Next Boot" not in columns:
        raise not_from("mlxconfig", "settings")
    return found


_FIELDS = Fields(columns="*", document=lambda output: _settings(*_table(plain(output))))
TOOL = Tool(
    Command("mlxconfig -d {} -e query", privileged=True, fields=_FIELDS, added=True),
    ("mlxconfig", "mstconfig"),
    nvidia_pci,
)


def parse_config(name: str, text: str) -> AdapterConfig:
    return AdapterConfig(name, *_values(*_table(text)))


@lru_cache(maxsize=64)  # Most adapters of a cluster are set alike, in hundreds of lines.
def _values(heading: str, body: str) -> tuple[str, tuple[tuple[str, str], ...], tuple[str, ...]]:
    """Without `-e`, only the values for the next boot are printed, and they stand for the current ones."""
    settings = _settings(heading, body)
    current = {name: each.get("Current", each["Next Boot"]) for name, each in settings.items()}
    pending = ((name, each["Next Boot"]) for name, each in settings.items() if each["Next Boot"] != current[name])
    customised = (name for name, each in settings.items() if each.get("Default") != current[name])
    return encode_details(current), tuple(sorted(pending)), tuple(sorted(customised))
