"""Reading many devices at once into one snapshot."""

import getpass
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from snapval.collect.device import Job
from snapval.collect.faults import Secret
from snapval.collect.recording.recorder import record_unreachable, refuse_to_overwrite, replacing
from snapval.collect.reuse import Reuse
from snapval.collect.source import Source
from snapval.collect.workers.dispatch import read_all
from snapval.device import Device
from snapval.errors import InputError
from snapval.platforms import find_platform
from snapval.platforms.outside_peers import borders
from snapval.platforms.platform import Reader
from snapval.plugins import readers_of
from snapval.state.pool import Pool
from snapval.state.snapshot import DeviceState, Reading, Snapshot, Status
from snapval.words import natural

MOST_DELEGATIONS = 4
"""How often a platform may choose other devices to read for it. If this many fail, the rest would fail too."""


class Watcher:
    """Receives progress and supplies secrets. This base class shows nothing and supplies none."""

    def progress(self, activity: str, done: int, total: int) -> None:
        pass

    def waiting(self, elapsed: float, limit: float, outstanding: Sequence[str]) -> None:
        """Called after each poll of `post(wait=...)`, with the titles of the findings that it is waiting out."""

    def note(self, message: str) -> None:
        pass

    def ask_password(self, devices: Sequence[str]) -> str | None:
        """Called at most once, if these devices refused the login and no password was given."""
        return None

    def ask_secret(self, kind: str, devices: Sequence[str]) -> str | None:
        """Likewise for each other kind: "key passphrase", "jump host password", "enable secret", "sudo password"."""
        return None


class Collector:
    def __init__(
        self,
        source: Source,
        pool: Pool,
        watcher: Watcher,
        *,
        record: Path | None = None,
        plugins: tuple[str, ...] = (),
        scheduler: str | None = None,
        inventory: Collection[str] = (),
        reuse: Reuse | None = None,
    ) -> None:
        """`inventory` names the devices that are not outsiders, though a snapshot may leave them out."""
        if source.folder and not source.folder.is_dir():
            raise InputError(f"there is no recording at {source.folder}")
        self._source, self._pool, self._watcher = source, pool, watcher
        self._record, self._plugins, self._scheduler = record, plugins, scheduler
        self._inventory = inventory
        # A recording must be whole, and one that is replayed may have been edited.
        self._reuse = reuse if self.live and not record else None
        self._asked: set[Secret] = set()
        # Trying these again could lock the account.
        self._refused: dict[str, DeviceState] = {}

    @property
    def live(self) -> bool:
        return self._source.folder is None

    @property
    def refused(self) -> set[str]:
        return set(self._refused)

    def note(self, message: str) -> None:
        self._watcher.note(message)

    def snapshot(self, devices: Sequence[Device], *, light: bool = False, activity: str = "Reading") -> Snapshot:
        if not (folder := self._record):
            return self._snapshot(devices, light, activity)
        names, platforms = {device.name for device in devices}, {device.platform for device in devices}
        readers = (reader for name in platforms for reader in readers_of(name, self._plugins))
        outputs = {command.file_name for reader in readers for command in reader.commands}
        refuse_to_overwrite(folder, names, outputs, self._source.folder)
        if light:
            return self._snapshot(devices, light, activity)
        with replacing(folder, names):
            for name in names & self._refused.keys():
                record_unreachable(folder, name, self._refused[name].unreachable or "", refused_login=True)
            return self._snapshot(devices, light, activity)

    def _snapshot(self, devices: Sequence[Device], light: bool, activity: str) -> Snapshot:
        taken_at = datetime.now(UTC).replace(microsecond=0)
        states = self.read(devices, light=light, activity=activity)
        snapshot = Snapshot(self._pool, states, taken_at, current_user(), recorded=not self.live)
        for name in dict.fromkeys(device.platform for device in devices):
            snapshot = self._delegate([each for each in devices if each.platform == name], snapshot, light, activity)
        return snapshot if light else self._with_borders(devices, snapshot)

    def once_more(self, devices: Sequence[Device]) -> Snapshot:
        """Another whole snapshot, which takes the first one's place in a recording."""
        return self._snapshot(devices, False, "Reading again")

    def unrecorded(self, devices: Sequence[Device]) -> Snapshot:
        """Another whole snapshot, which leaves a recording as it is."""
        record, self._record = self._record, None
        try:
            return self.once_more(devices)
        finally:
            self._record = record

    def again(self, devices: Sequence[Device], snapshot: Snapshot) -> Snapshot:
        """The snapshot with new readings of some of its devices."""
        return self._with_borders(devices, snapshot.updated(self.read(devices, activity="Reading again")))

    def _with_borders(self, devices: Sequence[Device], snapshot: Snapshot) -> Snapshot:
        """Ask the devices that have peers outside the inventory what they exchange with them."""
        if not (chosen := borders(devices, snapshot, set(self._inventory) - snapshot.devices.keys())):
            return snapshot
        states = self.read(chosen, activity="Reading the border")
        for name, state in states.items():
            if not state.unreachable:
                first = snapshot.devices[name]
                states[name] = replace(first, readings={**first.readings, **state.readings}, stamp=state.stamp)
        return snapshot.updated(states)

    def _delegate(self, devices: Sequence[Device], snapshot: Snapshot, light: bool, activity: str) -> Snapshot:
        """Read again the devices that a platform chooses to report on others, such as an InfiniBand subnet."""
        declared = find_platform(devices[0].platform)
        choose = declared.delegate if declared else None
        tried: list[str] = []
        for _ in range(MOST_DELEGATIONS):
            if choose is None or not (chosen := choose(devices, snapshot, tried)):
                break
            tried += (device.name for device in chosen)
            snapshot = snapshot.updated(self.read(chosen, light=light, activity=activity))
        return snapshot

    def read(
        self, devices: Sequence[Device], *, light: bool = False, activity: str = "Reading"
    ) -> dict[str, DeviceState]:
        states = self._refused | self._read(devices, light, activity)
        # One secret may reveal the need for another: the password logs in, and then sudo asks for its own.
        while secret := next((each for each in Secret if each not in self._asked and self._lacking(each)), None):
            self._asked.add(secret)
            names = self._lacking(secret)
            if text := self._ask(secret, names):
                self._source.secrets[secret] = text
                self._refused = {name: state for name, state in self._refused.items() if name not in names}
                states |= self._read([device for device in devices if device.name in names], light, activity)
        return {device.name: states[device.name] for device in devices}

    def add(self, snapshot: Snapshot, readers: Mapping[Device, Sequence[Reader[Any]]], *, activity: str) -> Snapshot:
        """Visit these devices again for more tables. If one cannot be reached now, only those tables fail."""
        job = Job(self._source, self._record, self._plugins, instead={each.name: readers[each] for each in readers})
        states: dict[str, DeviceState] = {}
        self._watcher.progress(activity, 0, len(readers))
        for device, new, _ in read_all(list(readers), job, self._pool, self._scheduler):
            failed = {each.table.name: Reading(Status.FAILED, new.unreachable or "") for each in readers[device]}
            old = snapshot.devices[device.name]
            states[device.name] = replace(old, readings={**old.readings, **failed, **new.readings})
            self._watcher.progress(activity, len(states), len(readers))
        return snapshot.updated(states)

    def _lacking(self, secret: Secret) -> list[str]:
        """The devices that failed, and that this secret might help, if it was not given."""
        names = (name for name, failure in self._source.failures.items() if secret in failure.lacks)
        return [] if secret in self._source.secrets else sorted(names, key=natural)

    def _ask(self, secret: Secret, names: Sequence[str]) -> str | None:
        if secret is Secret.PASSWORD:
            return self._watcher.ask_password(names)
        return self._watcher.ask_secret(secret.value, names)

    def _read(self, devices: Sequence[Device], light: bool, activity: str) -> dict[str, DeviceState]:
        job = Job(self._source, None if light else self._record, self._plugins, light)
        wanted = [device for device in devices if device.name not in self._refused]
        if reuse := None if light or any(device.border for device in wanted) else self._reuse:
            wanted = list(map(reuse.prepared, wanted))
        states: dict[str, DeviceState] = {}
        self._watcher.progress(activity, 0, len(wanted))
        for device, state, refused_login in read_all(wanted, job, self._pool, self._scheduler):
            states[device.name] = reuse.completed(device, state) if reuse else state
            if refused_login:
                self._refused[device.name] = states[device.name]
            self._watcher.progress(activity, len(states), len(wanted))
        while self._source.notes:
            self._watcher.note(self._source.notes.pop(0))
        return states


def current_user() -> str:
    """The name shown in reports. Pipelines set SNAPVAL_USER to the person who started them."""
    try:
        return os.environ.get("SNAPVAL_USER") or getpass.getuser()
    except (KeyError, OSError):  # A container may run as a user with no name.
        return "unknown"
