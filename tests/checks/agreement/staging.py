"""Shorthand for the tests of the health checks."""

from snapval.state import INTERFACES


def found(staged):
    """The title of each finding of `snapval check`."""
    return [finding.title for finding in staged.health().findings]


def effects(result):
    return [effect.title for finding in result.findings for effect in finding.effects]


def port(staged, name, side="after", **values):
    device, _, interface = name.partition(":")
    return staged.set(device, INTERFACES, {"name": interface}, side, **values)
