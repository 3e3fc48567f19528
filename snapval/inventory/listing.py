"""From the hosts that a file lists to devices.

Other tools' inventories also hold servers, firewalls and other hosts. Such a host is an error only if it is selected,
so its error is kept until `--limit` has been applied.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from snapval.device import Device
from snapval.errors import InputError
from snapval.inventory import values
from snapval.inventory.files import Mistake, place
from snapval.inventory.model import Inventory
from snapval.words import count, listing

PREFIX = "snapval_"
"""Begins the name of a variable that sets a device key in another tool's inventory."""
_LEAVE_OUT = "To leave hosts out, name the rest with --limit"


class Setting(NamedTuple):
    key: str
    text: str
    label: str
    """The file's own name for the key."""


class Host(NamedTuple):
    name: str
    groups: Sequence[str]
    settings: Iterable[Setting]
    """The first for each key counts. Iterating may raise InputError, which makes this one host unusable."""
    line: int | None = None


@dataclass(frozen=True)
class Listing:
    inventory: Inventory
    """An unusable host has only a name and groups here, so that it can be left out by them."""
    unusable: Mapping[str, str] = field(default_factory=dict)
    """What is wrong, by name."""

    def refuse_unusable(self, chosen: Iterable[Device], advice: str = _LEAVE_OUT) -> None:
        if names := [device.name for device in chosen if device.name in self.unusable]:
            first, *others = names
            more = (
                f". Nor can {count(len(others), 'other host')} be used: {listing(map(repr, others))}" if others else ""
            )
            raise InputError(f"{self.unusable[first].rstrip('.')}{more}. {advice}".replace("?.", "?"))


def list_hosts(hosts: Sequence[Host], path: Path, folder: Path, no_platform: str) -> Listing:
    """Relative paths start at `folder`. `no_platform` tells the user how this format gives a platform."""
    if not hosts:
        raise Mistake("the inventory has no devices")
    refuse_too_many(len(hosts))
    readers = values.device_readers(folder)
    devices, unusable = [], {}
    for host in hosts:
        groups, where = tuple(dict.fromkeys(host.groups)), place(path, host.line)
        try:
            values.name(host.name)
            where += f": device {host.name}"
            settings: dict[str, Any] = {"host": host.name} | _read(host.settings, readers)
            if "platform" not in settings:
                raise InputError(f"no platform; {no_platform}")
            devices.append(Device(name=host.name, groups=groups, **settings))
        except InputError as error:
            unusable[host.name] = f"{where}: {error}"
            devices.append(Device(name=host.name, host="", platform="", groups=groups))
    refuse_ambiguous_names(devices, [host.line for host in hosts])
    return Listing(Inventory(devices=tuple(devices)), unusable)


def _read(settings: Iterable[Setting], readers: Mapping[str, values.Reader]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for setting in settings:
        try:
            if (key := values.key_among(setting.key, readers)) not in found:
                found[key] = readers[key](setting.text)
        except InputError as error:
            raise InputError(f"{setting.label}: {error}") from None
    return found


def own_groups(value: object) -> list[str]:
    """The groups in `snapval_groups`, which is a list or text."""
    return values.group_names(",".join(map(str, value)) if isinstance(value, list) else str(value or ""))


def renamed(hosts: Sequence[Host]) -> list[Host]:
    """Give hosts and groups names that a plan can use. Other tools allow any name, even one for a host and a group."""
    names = {_word(host.name).casefold(): host.name for host in hosts}
    members = defaultdict(set)
    for host in hosts:
        for group in host.groups:
            members[group].add(host.name)
    words = {}
    for group, hosts_in_it in members.items():
        word = _word(group)
        # Drop a group whose only member is the host of the same name.
        if hosts_in_it != {names.get(word.casefold())}:
            words[group] = f"{word}_group" if word.casefold() in names else word
    return [
        host._replace(name=_word(host.name), groups=[words[group] for group in host.groups if group in words])
        for host in hosts
    ]


def _word(name: str) -> str:
    return re.sub(r"(?:[^\w.-]|\.{2,}|^[.-])+", "_", name.strip())


def refuse_too_many(devices: int) -> None:
    if devices > values.MOST_DEVICES:
        raise Mistake(f"the inventory has too many devices: the limit is {values.MOST_DEVICES:,}")


def refuse_ambiguous_names(devices: Sequence[Device], lines: Sequence[int | None]) -> None:
    """A word in a plan must mean one thing, and some file systems ignore letter case."""
    firsts: dict[str, tuple[str, int | None]] = {}
    for device, line in zip(devices, lines, strict=True):
        if (word := device.name.casefold()) in firsts:
            first, first_line = firsts[word]
            cause = "appears twice, first" if first == device.name else f"differs only in letter case from {first!r}"
            cause = f"{cause} on line {first_line}" if first_line else cause.removesuffix(", first")
            raise Mistake(f"devices: {device.name!r} {cause}", line)
        firsts[word] = device.name, line
    for device, line in zip(devices, lines, strict=True):
        for group in device.groups:
            if namesake := firsts.get(group.casefold()):
                cause = f"group {group!r} has the name of device {namesake[0]}; rename one of them"
                raise Mistake(f"device {device.name}: {cause}", line)
