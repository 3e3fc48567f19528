"""Choosing some of an inventory's devices."""

import fnmatch
import re
from collections import defaultdict
from collections.abc import Sequence

from snapval.device import Device
from snapval.errors import InputError, did_you_mean


def select(devices: Sequence[Device], text: str) -> tuple[str, ...]:
    """Names, globs and groups, with commas between. As in Ansible, `!` leaves some out and `&` keeps only some."""
    items = [item.strip() for item in text.replace(":", ",").split(",") if item.strip()]
    if not items:
        raise InputError("no device is named")
    matching = _Names(devices).matching
    wanted = [matching(item) for item in items if item[0] not in "!&"]
    chosen = set().union(*wanted) if wanted else {device.name for device in devices}
    for item in items:
        if item[0] == "!":
            chosen -= matching(item[1:])
        elif item[0] == "&":
            chosen &= matching(item[1:])
    if not chosen:
        raise InputError(f"'{text}' leaves no device")
    return tuple(device.name for device in devices if device.name in chosen)


class _Names:
    """Indexed, since a pipeline may name thousands of devices one by one."""

    def __init__(self, devices: Sequence[Device]) -> None:
        self._devices = devices
        self._named: dict[str, set[str]] = defaultdict(set)
        self._grouped: dict[str, set[str]] = defaultdict(set)
        for device in devices:
            self._named[device.name.lower()].add(device.name)
            for group in ("all", *device.groups):
                self._grouped[group.lower()].add(device.name)

    def matching(self, pattern: str) -> set[str]:
        wanted = pattern.lower()
        names = fnmatch.filter(self._named, wanted) if re.search(r"[*?[]", wanted) else self._named.keys() & {wanted}
        if found := self._grouped.get(wanted, set()).union(*map(self._named.__getitem__, names)):
            return found
        known = (name for device in self._devices for name in (device.name, *device.groups))
        raise InputError(f"no device or group matches '{pattern}'{did_you_mean(pattern, known)}")
