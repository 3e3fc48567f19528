"""A row's `details`: the state that has no column of its own, as a JSON object of the device's own names.

It is one text and not a mapping, since a large fabric has millions of these values and compares few of them.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import msgspec

DETAILS = "details"
UNDECLARED = "?"
"""Stands before the name of a field that no parser declared, as a new release may print."""


def encode_details(values: Mapping[str, Any]) -> str:
    return msgspec.json.encode(values, order="sorted").decode()


def decode_details(text: str | None) -> dict[str, Any]:
    return msgspec.json.decode(text, type=dict[str, Any]) if text else {}


@lru_cache(maxsize=1024)  # Most ports of a device have the same details.
def join_details(*texts: str | None) -> str:
    """For a row that is made from several commands."""
    joined: dict[str, Any] = {}
    for text in texts:
        joined |= decode_details(text)
    return encode_details(joined)
