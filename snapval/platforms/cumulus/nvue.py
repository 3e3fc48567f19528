"""What NVUE's outputs have in common."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec

from snapval.platforms.fields import Fields
from snapval.platforms.linux.answers import as_text, is_json

ON = {"on": True, "enabled": True, "off": False, "disabled": False}
"""Release 5.15 renamed `on` and `off`."""


def settings(output: bytes, section: str = "") -> dict[str, str]:
    """Names and their operational values. `nv show system -o json` has them under the section's name."""
    if is_json(output):
        members = msgspec.json.decode(output, type=dict[str, object])
        inner = members.get(section)
        return {name: str(value) for name, value in (inner if isinstance(inner, dict) else members).items()}
    return dict(re.findall(r"^ *(?!operational)(\w[\w-]*) +(\w[\w-]*)", as_text(output), re.MULTILINE))


def details(fields: Fields, *entries: Mapping[str, Any]) -> str:
    """In the newer spelling, so that an upgrade changes none."""
    return fields.details(*entries).replace(':"on"', ':"enabled"').replace(':"off"', ':"disabled"')
