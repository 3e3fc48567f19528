"""What the workers of a Dask cluster run. They log in with their own credentials and jump-host connections."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from snapval.collect.access import Access
from snapval.collect.device import DeviceRows, Source, read_device
from snapval.collect.faults import Fault, Secret
from snapval.errors import SnapvalError
from snapval.inventory import Device
from snapval.platforms.commands import Session


class Job(NamedTuple):
    """One snapshot's worth of tasks."""

    name: str
    release: str
    source: Source
    light: bool


class Answer(NamedTuple):
    rows: DeviceRows
    refused: bool = False
    """Whether credentials were offered and refused, by the login or by sudo."""
    notes: Sequence[str] = ()


class _Announcing(Access):
    """Tells the coordinator of each login that worked, so that it lets the next one begin."""

    def __init__(self, topic: str) -> None:
        super().__init__()
        self.secrets, self._topic = Access.from_environment().secrets, topic

    @contextmanager
    def connect(self, device: Device) -> Iterator[Session]:
        with super().connect(device) as session:
            import_module("distributed").get_worker().log_event(self._topic, device.name)
            yield session


_access: dict[str, Access] = {}
"""By job, for a worker's threads to share."""


def read(job: Job, device: Device) -> Answer:
    access = _access.get(job.name) or _join(job)
    rows = read_device(device, replace(job.source, access=access), job.light).compacted()
    failure = access.failures.get(device.name)
    refused = bool(failure and failure.refused_login and failure.fault is not Fault.NOT_TRIED)
    notes = []
    with suppress(IndexError):  # Other threads take from the list too.
        while True:
            notes.append(access.notes.pop(0))
    return Answer(rows, refused, notes)


def finish(job: str) -> None:
    if access := _access.pop(job, None):
        access.close()


def kinds_of_secret() -> set[Secret]:
    return set(Access.from_environment().secrets)


def refuse_other_release(place: str, package: str, found: object, wanted: str) -> None:
    if found != wanted:
        has = f"{package} {found}" if isinstance(found, str) else f"no {package}"
        raise SnapvalError(f"in the Dask cluster, {place} has {has}; all need {package} {wanted}, as here")


def _join(job: Job) -> Access:
    """A worker may have come since the coordinator looked them over."""
    refuse_other_release("a worker", "snapval", version("snapval"), job.release)
    for folder in (job.source.replay, job.source.record, *map(Path, job.source.plugins)):
        if folder and not folder.is_dir():
            raise SnapvalError(f"a Dask worker cannot see {folder}, which must be shared with it under the same path")
    return _access.setdefault(job.name, _Announcing(job.name))
