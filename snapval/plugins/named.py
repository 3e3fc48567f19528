"""Checks as users name and set them."""

from collections.abc import Mapping
from typing import Any

import msgspec

from snapval.errors import InputError, did_you_mean
from snapval.explain.check import Check, PlatformName
from snapval.platforms import platform_name
from snapval.plugins.catalogue import Broken


def configured(check: type[Check], options: Mapping[str, Any]) -> Check:
    return msgspec.convert(options, check, strict=False, dec_hook=_custom_setting)


def _custom_setting(kind: type, value: Any) -> Any:
    return PlatformName(platform_name(value)) if kind is PlatformName else value


def check_named(text: str, known: Mapping[str, object]) -> str:
    if (name := text.strip().lower()) not in known:
        hint = failures_among(known) or did_you_mean(text, known) or "; `snapval checks` lists them"
        raise InputError(f"there is no check '{text}'{hint}")
    return name


def failures_among(known: Mapping[str, object]) -> str:
    """The end of a message about an unknown name, which a plugin that did not load may have declared."""
    return "".join(f"; {name} did not load: {each.cause}" for name, each in known.items() if isinstance(each, Broken))
