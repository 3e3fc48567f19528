"""What the workers of a Dask cluster run. They log in with their own credentials and jump-host connections."""

from contextlib import suppress
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from snapval.collect.device import DeviceRows, Job, read_device
from snapval.collect.faults import Fault, Secret
from snapval.collect.source import Source
from snapval.device import Device
from snapval.errors import SnapvalError


class Answer(NamedTuple):
    rows: DeviceRows
    refused: bool = False
    """Whether credentials were offered and refused, by the login or by sudo."""
    notes: tuple[str, ...] = ()


_jobs: dict[str, Job] = {}
"""By name. A worker's threads share the first copy that it was sent, and so share one source."""


def read(name: str, release: str, job: Job, device: Device) -> Answer:
    job = _jobs.get(name) or _join(name, release, job)
    rows = read_device(device, job).compacted()
    failure = job.source.failures.get(device.name)
    notes = []
    with suppress(IndexError):  # Other threads take from the list too.
        while True:
            notes.append(job.source.notes.pop(0))
    return Answer(rows, bool(failure and failure.refused_login and failure.fault is not Fault.NOT_TRIED), tuple(notes))


def finish(name: str) -> None:
    if job := _jobs.pop(name, None):
        job.source.close()


def kinds_of_secret(source: Source) -> set[Secret]:
    """On a worker, the source has that worker's secrets."""
    return set(source.secrets)


def refuse_other_release(place: str, package: str, found: object, wanted: str) -> None:
    if found != wanted:
        has = f"{package} {found}" if isinstance(found, str) else f"no {package}"
        raise SnapvalError(f"in the Dask cluster, {place} has {has}; all need {package} {wanted}, as here")


def _join(name: str, release: str, job: Job) -> Job:
    # This worker may have joined the cluster after the coordinator's own check.
    refuse_other_release("a worker", "snapval", version("snapval"), release)
    for folder in (job.source.folder, job.record, *map(Path, job.plugins)):
        if folder and not folder.is_dir():
            raise SnapvalError(f"a Dask worker cannot see {folder}, which must be shared with it under the same path")
    # The coordinator starts the next login as soon as it hears that one has worked.
    job.source.on_connect = lambda device: import_module("distributed").get_worker().log_event(name, device.name)
    return _jobs.setdefault(name, job)
