"""Reading devices on the workers of a Dask cluster. This is the coordinator's side; cluster_tasks.py is theirs."""

import secrets
import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib import import_module
from importlib.metadata import version
from typing import Any

from snapval.collect.deadline import Deadline
from snapval.collect.device import DeviceRows, Job
from snapval.collect.faults import Fault, NoAccess, Secret
from snapval.collect.lockout import Guard
from snapval.collect.recording.recorder import record_unreachable
from snapval.collect.workers import cluster_tasks
from snapval.collect.workers.cluster_tasks import Answer
from snapval.device import Device
from snapval.errors import InputError, SnapvalError

CONNECT_SECONDS = 10
WORKERLESS_SECONDS = 60
"""How long a cluster that has lost all its workers is given to replace them."""
MOST_DEVICES = 256
_POLL_SECONDS = 2


class Cluster:
    """Has the same methods as ThisMachine.

    Every login passes the coordinator's lockout guards, because a worker sees only its own share of the refusals.
    """

    def __init__(self, address: str, job: Job) -> None:
        self._address, self._source = address, job.source
        self._job = replace(job, record=job.record and job.record.absolute())
        self._name, self._release = f"snapval-{secrets.token_hex(8)}", version("snapval")
        self._logged_in: dict[str, threading.Event] = {}
        self._client = _connect(address)
        try:
            with self._cluster_errors():
                self._threads, self._secrets = self._survey()
                self._client.subscribe_topic(self._name, lambda event: self._logged_in[event[1]].set())
        except BaseException:
            self._client.close()
            raise

    def read(self, device: Device) -> DeviceRows:
        with self._cluster_errors():
            answer = self._result(*self._submit(device)) if self._source.folder else self._log_in(device)
        self._source.notes += answer.notes
        return answer.rows

    def at_once(self) -> int:
        return min(2 * self._threads, MOST_DEVICES)

    def close(self) -> None:
        # Whatever went wrong with the cluster has been reported, or came after the last device.
        with suppress(Exception):
            self._client.run(cluster_tasks.finish, self._name, on_error="ignore", callback_timeout=CONNECT_SECONDS)
        self._client.close(timeout=CONNECT_SECONDS)

    def _survey(self) -> tuple[int, set[Secret]]:
        """The workers' threads, and the kinds of secret that any of them has."""
        threads = self._client.nthreads()
        if not threads:
            raise SnapvalError(f"the Dask scheduler at {self._address} has no workers")
        for package in ("distributed", "snapval"):
            # `version` is the standard library's, so it runs where snapval does not. The scheduler unpacks tasks too.
            found = self._client.run(version, package, on_error="return") | {"the scheduler": None}
            with suppress(ImportError):
                found["the scheduler"] = self._client.run_on_scheduler(version, package)
            for place, release in found.items():
                cluster_tasks.refuse_other_release(place, package, release, version(package))
        secrets_found = self._client.run(cluster_tasks.kinds_of_secret, self._source)
        return sum(threads.values()), set().union(*secrets_found.values())

    def _log_in(self, device: Device) -> Answer:
        answer = None
        try:
            with self._guard(device).attempt(device.name, Deadline(device.timeout)):
                future, done = self._submit(device)
                # Where sudo may be given a password, the device can still refuse one after the login.
                at_risk = device.sudo and self._secrets & {Secret.PASSWORD, Secret.SUDO_PASSWORD}
                self._wait(done if at_risk else self._logged_in[device.name])
                if done.is_set():
                    answer = self._result(future, done)
                    if answer.refused or answer.rows.unreachable:
                        raise NoAccess(Fault.PASSWORD, "only for the guard to count", refused_login=answer.refused)
        except NoAccess as failure:
            if answer is None:
                if self._job.record:
                    record_unreachable(self._job.record, device.name, str(failure), refused_login=True)
                return Answer(DeviceRows(unreachable=str(failure), refused_login=True))
        return answer or self._result(future, done)

    def _guard(self, device: Device) -> Guard:
        lockout, account = self._source.lockout, device.username or "the workers' user"
        if self._secrets - {Secret.PASSPHRASE}:
            return lockout.password(account, "whichever the workers have")
        return lockout.until_proven(f"the login of {account}", (device.key_file, device.jump))

    def _submit(self, device: Device) -> tuple[Any, threading.Event]:
        """The future, and an event for its end. That also ends the wait for a login."""
        done = threading.Event()
        logged_in = self._logged_in[device.name] = threading.Event()

        def ended(_: object) -> None:
            done.set()
            logged_in.set()

        task = (cluster_tasks.read, self._name, self._release, self._job, device)
        future = self._client.submit(*task, key=f"{self._name}-{device.name}")
        future.add_done_callback(ended)
        return future, done

    def _result(self, future: Any, done: threading.Event) -> Answer:
        self._wait(done)
        try:
            answer: Answer = future.result()
        except _dask().KilledWorker:
            reason = "every Dask worker that read it died; its output may be too large for their memory"
            return Answer(DeviceRows(unreachable=reason))
        return answer

    def _wait(self, event: threading.Event) -> None:
        """Dask moves a lost worker's tasks to another worker, and would wait for ever if none is left."""
        had_workers_at = time.monotonic()
        while not event.wait(_POLL_SECONDS):
            if self._client.status != "running":
                raise CancelledError
            if self._client.nthreads():
                had_workers_at = time.monotonic()
            elif time.monotonic() - had_workers_at > WORKERLESS_SECONDS:
                raise SnapvalError(f"the Dask scheduler at {self._address} has lost all its workers")

    @contextmanager
    def _cluster_errors(self) -> Iterator[None]:
        try:
            yield
        except (CancelledError, OSError):
            raise SnapvalError(f"the connection to the Dask scheduler at {self._address} was lost") from None


def _dask() -> Any:
    try:
        return import_module("distributed")
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'snapval[dask]'") from None


def _connect(address: str) -> Any:
    try:
        return _dask().Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (ValueError, TypeError) as error:
        raise InputError(f"--scheduler: cannot use '{address}', as in tcp://HOST:8786: {error}") from None
    except OSError:
        raise SnapvalError(f"no Dask scheduler answers at {address}") from None
