"""When a device was read, so that an old recording cannot pass for a new one."""

import time
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

from snapval.collect.recording import recorded_at
from snapval.state.snapshot import Stamp

_DIGESTED_BYTES = 1 << 20
"""Of each file. For the rest of a large route table, its size has to do."""


def stamp_of(device: str, recording: Path | None) -> Stamp:
    """Call when the device has just been read, live or from the recording."""
    if recording is None:
        return Stamp(time.time())
    digest = blake2b(digest_size=16)
    for path in sorted((recording / device).glob("*.txt")):
        if path.is_file():
            with suppress(OSError), path.open("rb") as file:
                digest.update(ascii((path.name, path.stat().st_size)).encode() + file.read(_DIGESTED_BYTES))
    return Stamp(recorded_at(recording / device), digest.hexdigest())
