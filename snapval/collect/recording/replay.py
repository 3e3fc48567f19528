"""A recording as a source."""

import os
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from hashlib import blake2b
from pathlib import Path
from zlib import crc32

from snapval.collect.limits import LONGEST_REASON
from snapval.collect.recording.manifest import Outcome, next_file_name, own_files, read_file, read_manifest
from snapval.collect.source import Source
from snapval.device import Device
from snapval.platforms.commands import NOT_FOUND, Command, Output, Session, Unreachable
from snapval.state.snapshot import Stamp

_DIGESTED_BYTES = 1 << 20
"""Of each file. For the rest of a large route table, only its size counts."""


class Replay(Source):
    folder: Path

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder

    def open(self, device: Device) -> AbstractContextManager[Session]:
        return nullcontext(RecordedDevice(self.folder / device.name))

    def stamp(self, device: Device) -> Stamp:
        """The time of the last answer and a digest of the files, so that an old recording cannot pass for a new one."""
        folder, digest = self.folder / device.name, blake2b(digest_size=16)
        files: list[os.DirEntry[str]] = []
        with suppress(OSError):
            files = [each for each in os.scandir(folder) if each.name.endswith(".txt") and each.is_file()]
        for entry in sorted(files, key=lambda each: each.name):
            with suppress(OSError), Path(entry).open("rb", buffering=0) as file:
                size = entry.stat().st_size
                start = file.read(min(size, _DIGESTED_BYTES))
                # A copy that was saved with other line ends or a byte-order mark is still a copy.
                text = start.removeprefix(BOM_UTF8).replace(b"\r", b"").rstrip()
                digest.update(ascii((entry.name, crc32(text), size - len(start))).encode())
        read_at = max((each.time for each in read_manifest(folder).commands.values() if each.time), default=None)
        # snapval's own copy of an undated recording has other files than the original, though nobody edited them.
        return Stamp(read_at, digest.hexdigest() if read_at or own_files(folder) is None else None)

    def size(self, device: Device, commands: Iterable[Command]) -> int:
        # A parser may add arguments to a command, in place of a {} or at its end, and so to the file's name.
        names = (Command((each.recorded_as or each.text).partition("{")[0]).file_name for each in commands)
        starts = tuple(name.removesuffix(".txt") for name in names)
        with suppress(OSError):
            files = os.scandir(self.folder / device.name)
            return sum(each.stat().st_size for each in files if each.name.startswith(starts))
        return 0


class RecordedDevice:
    """A session. Raises Unreachable if the device was unreachable when it was recorded."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise Unreachable(f"the recording has no folder {folder}")
        self._folder, self._manifest = folder, read_manifest(folder)
        self._times_run: Counter[str] = Counter()
        self._received = 0
        if not self._manifest.reachable:
            reason = (self._manifest.error or "").strip() or "it was unreachable when the recording was made"
            raise Unreachable(reason[:LONGEST_REASON].splitlines()[0], refused_login=bool(self._manifest.refused_login))

    def run(self, commands: Sequence[Command]) -> list[Output]:
        return [self._replay(command) for command in commands]

    def _replay(self, command: Command) -> Output:
        name, recorded = next_file_name(command, self._times_run), self._manifest.commands
        # The recording may hold variants that this run does not ask for.
        while name in recorded and command.is_other_variant(recorded[name].command):
            name = next_file_name(command, self._times_run)
        if name not in recorded:
            name = command.file_name
        if (stdout := read_file(self._folder / name, self._received)) is None:
            return Output(b"", exit_status=NOT_FOUND, unrecorded=command.added and name not in recorded)
        self._received += len(stdout)
        outcome = self._manifest.commands.get(name, Outcome())
        return Output(stdout, outcome.stderr, outcome.exit_status, outcome.time)
