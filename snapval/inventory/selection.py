"""Choosing some of an inventory's devices."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from snapval.device import Device
from snapval.errors import InputError, did_you_mean


def select(devices: Sequence[Device], text: str) -> tuple[str, ...]:
    """Names, globs and groups, with commas between. As in Ansible, `!` leaves some out and `&` keeps only some."""
    items = [item.strip() for item in text.replace(":", ",").split(",") if item.strip()]
    if not items:
        raise InputError("no device is named")
    wanted = [_matching(devices, item) for item in items if item[0] not in "!&"]
    chosen = set().union(*wanted) if wanted else {device.name for device in devices}
    for item in items:
        if item[0] == "!":
            chosen -= _matching(devices, item[1:])
        elif item[0] == "&":
            chosen &= _matching(devices, item[1:])
    if not chosen:
        raise InputError(f"'{text}' leaves no device")
    return tuple(device.name for device in devices if device.name in chosen)


def _matching(devices: Sequence[Device], pattern: str) -> set[str]:
    def is_meant(device: Device) -> bool:
        in_group = pattern.lower() in ("all", *map(str.lower, device.groups))
        return in_group or fnmatchcase(device.name.lower(), pattern.lower())

    if found := {device.name for device in devices if is_meant(device)}:
        return found
    known = (name for device in devices for name in (device.name, *device.groups))
    raise InputError(f"no device or group matches '{pattern}'{did_you_mean(pattern, known)}")
