"""Recordings: a folder for each device, with a file for each command's output and a manifest."""

import fcntl
import os
import stat
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from types import TracebackType
from typing import Annotated, Self

import msgspec

from snapval.collect import limits
from snapval.errors import InputError, SnapvalError
from snapval.platforms.commands import NOT_FOUND, Command, Output, Session, Unreachable

MANIFEST = "manifest.json"
_NEXT_MANIFEST = "manifest.json.new"
_UNFINISHED = "its recording was not finished"


class _Outcome(msgspec.Struct):
    """All of a command's result but its standard output."""

    command: str = ""
    exit_status: int = 0
    stderr: str = ""
    time: Annotated[float, msgspec.Meta(ge=0, le=1e11)] | None = None


class _Manifest(msgspec.Struct):
    reachable: bool = True
    error: str | None = None
    refused_login: bool = False
    commands: dict[str, _Outcome] = {}
    """By file name."""


class _OwnManifest(msgspec.Struct):
    """snapval always writes all of these keys. A manifest that lacks one was written by somebody else."""

    reachable: bool
    error: str | None
    refused_login: bool
    commands: dict[str, _Outcome]


class Replay:
    """A session with a recorded device. Raises Unreachable if the device was."""

    def __init__(self, folder: Path, device: str) -> None:
        self.device_folder = folder / device
        self._manifest = _read_manifest(self.device_folder)
        self._times_run: Counter[str] = Counter()
        self._received = 0
        if not self._manifest.reachable:
            reason = (self._manifest.error or "").strip() or "it was unreachable when the recording was made"
            raise Unreachable(reason[:1000].splitlines()[0], refused_login=self._manifest.refused_login)

    def run(self, commands: Sequence[Command]) -> list[Output]:
        return [self._replay(command) for command in commands]

    def _replay(self, command: Command) -> Output:
        name = _next_file_name(command, self._times_run)
        # The recording may hold variants that this run does not ask for.
        while name in self._manifest.commands and command.is_other_variant(self._manifest.commands[name].command):
            name = _next_file_name(command, self._times_run)
        if name not in self._manifest.commands:
            name = command.file_name
        path = self.device_folder / name
        try:
            stdout = _read(path, self._received)
        except FileNotFoundError:
            return Output(b"", exit_status=NOT_FOUND)
        except OSError as error:
            raise Unreachable(f"cannot read {path}: {error.strerror}") from None
        self._received += len(stdout)
        outcome = self._manifest.commands.get(name, _Outcome())
        # Recordings are also made by hand, and those are not masked yet.
        return command.masked(Output(stdout, outcome.stderr, outcome.exit_status, outcome.time))


class Recorder:
    """A session that writes down what another one answers. Use it in a `with` block."""

    def __init__(self, session: Session, folder: Path, device: str) -> None:
        self._session = session
        self._device_folder = folder / device
        self._times_run: Counter[str] = Counter()
        self._failure: Unreachable | None = None
        # Until the block ends well. Otherwise a run that was killed would replay as a device that lacks commands.
        self._manifest = _Manifest(reachable=False, error=_UNFINISHED)
        if isinstance(session, Replay) and session.device_folder.resolve() == self._device_folder.resolve():
            raise InputError(f"cannot record into {folder}, which is the recording being read")

    def __enter__(self) -> Self:
        _start_afresh(self._device_folder, self._manifest)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        failure = error if isinstance(error, Unreachable) else self._failure
        if failure:
            self._manifest.error, self._manifest.refused_login = str(failure), failure.refused_login
        elif error is None:
            self._manifest.reachable, self._manifest.error = True, None
        _write_manifest(self._device_folder, self._manifest)

    def run(self, commands: Sequence[Command]) -> list[Output]:
        try:
            outputs = self._session.run(commands)
        except Unreachable as failure:
            self._failure = failure
            raise
        names = [_next_file_name(command, self._times_run) for command in commands]
        for name, command, output in zip(names, commands, outputs, strict=True):
            if os.path.lexists(self._device_folder / name):
                raise _not_ours(self._device_folder / name)
            self._manifest.commands[name] = _Outcome(command.text, output.exit_status, output.stderr, output.time)
        # The manifest goes first, so that it lists every file for the next recording to clear.
        _write_manifest(self._device_folder, self._manifest)
        for name, output in zip(names, outputs, strict=True):
            _write_private(self._device_folder / name, output.stdout)
        return outputs


def record_unreachable(folder: Path, device: str, reason: str, *, refused_login: bool = False) -> None:
    """Record a device that could not be logged in to."""
    _start_afresh(folder / device, _Manifest(reachable=False, error=reason, refused_login=refused_login))


def recorded_at(device_folder: Path) -> float | None:
    """The time of the device's last answer, if its manifest says."""
    return max((each.time for each in _read_manifest(device_folder).commands.values() if each.time), default=None)


def make_folder(folder: Path) -> None:
    with _writing(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def holds_recording(folder: Path) -> bool:
    return any(folder.glob(f"*/{MANIFEST}"))


def refuse_to_overwrite(folder: Path, devices: Collection[str], outputs: Collection[str], replay: Path | None) -> None:
    """Raise if a recording here would replace, or be mixed with, files that snapval did not write.

    `outputs` are the names of the files that a replay would read.
    """
    for device_folder in _subfolders(folder):
        if replay and (replay / device_folder.name).resolve() == device_folder.resolve():
            raise InputError(f"cannot record into {folder}, which is the recording being read")
        own = _own_files(device_folder)
        if device_folder.is_symlink() and (own is not None or device_folder.name in devices):
            raise _not_ours(device_folder)
        taken = {*outputs, MANIFEST} if own is None and device_folder.name in devices else set(outputs)
        for path in device_folder.glob("*"):
            if path.name in taken and path.name not in (own or ()):
                raise _not_ours(path)


@contextmanager
def replacing(folder: Path, devices: Collection[str]) -> Iterator[None]:
    """Remove the whole of an earlier recording before the first device is read, and keep other runs out meanwhile."""
    make_folder(folder)
    with _writing(folder):
        lock = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:  # Some network file systems cannot lock a folder at all.
            if isinstance(error, BlockingIOError):
                raise InputError(f"cannot record into {folder}: another run is recording there") from None
        for device_folder in _subfolders(folder):
            if _own_files(device_folder) is not None:
                record_unreachable(folder, device_folder.name, _UNFINISHED)
                if device_folder.name not in devices and len(list(device_folder.iterdir())) == 1:
                    with _writing(device_folder):
                        (device_folder / MANIFEST).unlink()
                        device_folder.rmdir()
        yield
    finally:
        os.close(lock)


def _subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if path.is_dir())


def _own_files(device_folder: Path) -> dict[str, _Outcome] | None:
    """The outputs that snapval recorded here, or None if it did not record here."""
    with suppress(OSError, Unreachable, ValueError, msgspec.DecodeError, RecursionError):
        return msgspec.json.decode(_read(device_folder / MANIFEST), type=_OwnManifest).commands
    return None


def _not_ours(path: Path) -> InputError:
    return InputError(f"cannot record here: snapval did not write {path}; move it, or give --record another folder")


def _next_file_name(command: Command, times_run: Counter[str]) -> str:
    """NAME.txt, then NAME.2.txt and so on, since a command that is run again may answer differently."""
    name = command.file_name
    times_run[name] += 1
    return name if times_run[name] == 1 else f"{name.removesuffix('.txt')}.{times_run[name]}.txt"


def _read(path: Path, earlier: int = 0) -> bytes:
    """`earlier` is the number of bytes that were already read for the device."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise Unreachable(f"cannot read {path}: it is not a plain file")
    if earlier + status.st_size > limits.MOST_OUTPUT:
        raise Unreachable(f"at {path}, {limits.too_much_output()}")
    return path.read_bytes()


def _read_manifest(device_folder: Path) -> _Manifest:
    path = device_folder / MANIFEST
    try:
        if not device_folder.is_dir():
            raise Unreachable(f"the recording has no folder {device_folder}")
        return msgspec.json.decode(_read(path).decode("utf-8-sig"), type=_Manifest)
    except FileNotFoundError:
        return _Manifest(reachable=not (device_folder / _NEXT_MANIFEST).exists(), error=_UNFINISHED)
    except OSError as error:
        raise Unreachable(f"cannot read {path}: {error.strerror}") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Unreachable(f"{path} is damaged: {error}") from None


def _start_afresh(device_folder: Path, manifest: _Manifest) -> None:
    """Remove the files that an earlier recording lists. Whatever else the folder holds is not ours to delete."""
    stale = _own_files(device_folder) or {}
    make_folder(device_folder.parent)
    with _writing(device_folder):
        device_folder.mkdir(mode=0o700, exist_ok=True)
        device_folder.chmod(0o700)
        # Said first, or what is left when a run is killed here would replay as a device that lacks commands.
        _write_manifest(device_folder, _Manifest(reachable=False, error=_UNFINISHED, commands=stale))
        for path in device_folder.iterdir():
            if path.name in stale:
                path.unlink()
    _write_manifest(device_folder, manifest)


def _write_manifest(device_folder: Path, manifest: _Manifest) -> None:
    _write_private(device_folder / _NEXT_MANIFEST, msgspec.json.format(msgspec.json.encode(manifest), indent=1) + b"\n")
    with _writing(device_folder / MANIFEST):
        (device_folder / _NEXT_MANIFEST).replace(device_folder / MANIFEST)


def _write_private(path: Path, content: bytes) -> None:
    with _writing(path), open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        path.chmod(0o600)  # A file that was there already keeps its mode when opened.
        file.write(content)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SnapvalError(f"cannot write the recording at {path}: {error.strerror}") from None
