"""Giving devices to workers, and putting the rows that come back into the pool."""

from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import partial
from itertools import islice
from typing import NamedTuple, Protocol

import msgspec

from snapval.collect.compact import CompactRows, Intake
from snapval.collect.device import DeviceRows, Fetched, Source, TableRows, parse_fetched, read_device, recorded_size
from snapval.collect.processes import MOST_PROCESSES, Processes
from snapval.inventory import Device
from snapval.platforms.commands import Unreachable
from snapval.state import DeviceState, Pool, Reading

SSH_WORKERS = 32
"""Beyond this the threads only queue for the interpreter."""
FIRST_SESSIONS = 6
"""Until it is known how much the devices send. Each that has answered makes room for one more."""
OUTPUT_IN_MEMORY = 192 << 20
"""Bytes that the sessions under way may hold between them, going by the largest output so far."""
WORTH_PROCESSES = 48 << 20
"""Bytes from all devices together. Less is parsed in about the time that processes take to start."""


class Read(NamedTuple):
    device: Device
    state: DeviceState
    refused_login: bool


class Workers(Protocol):
    """Where devices are read: on this machine, or on a cluster."""

    def read(self, device: Device) -> DeviceRows:
        """Wait for the device's compact rows. Each device under way has a thread that calls this."""
        ...

    def at_once(self) -> int:
        """How many devices may now be under way."""
        ...

    def close(self) -> None: ...


def read_all(devices: Sequence[Device], source: Source, pool: Pool, *, light: bool) -> Iterator[Read]:
    """A device is begun only when another has been handed over, so unpacked rows cannot pile up in memory."""
    if not devices:
        return
    workers, intake = _workers(len(devices), source, light), Intake(pool)
    waiting = iter(devices)
    running: dict[Future[DeviceRows], Device] = {}
    threads = ThreadPoolExecutor(len(devices))  # It starts a thread only when none is idle.
    try:
        while True:
            for device in islice(waiting, max(workers.at_once() - len(running), 0)):
                running[threads.submit(workers.read, device)] = device
            if not running:
                return
            # With no timeout, a Ctrl-C that comes just as the wait begins is not noticed until a device ends.
            for future in wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done:
                device, rows = running.pop(future), future.result()
                readings = {each.table.name: _reading(each, intake) for each in rows.tables}
                yield Read(device, DeviceState(device.platform, rows.unreachable, readings), rows.refused_login)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        workers.close()


def _workers(devices: int, source: Source, light: bool) -> Workers:
    if source.scheduler:
        from snapval.collect.cluster import Cluster

        return Cluster(source.scheduler, source, light)
    return _ThisMachine(devices, source, light)


def _reading(rows: TableRows, intake: Intake) -> Reading:
    try:
        runs = intake.runs(rows.table, rows.compact_rows or CompactRows())
        return Reading(rows.status, rows.reason, runs, rows.without)
    except (msgspec.DecodeError, TypeError, MemoryError, RecursionError) as error:
        return _reading(rows.unstorable(error), intake)


class _ThisMachine:
    """Threads wait for the devices. If there is much to parse, processes do that."""

    def __init__(self, devices: int, source: Source, light: bool) -> None:
        self._devices, self._source, self._light = devices, source, light
        self._processes = Processes()
        self._sizes: list[int] = []
        self._answered = 0

    def read(self, device: Device) -> DeviceRows:
        if not self._source.replay:
            rows = read_device(device, self._source, self._light, partial(self._parse_if_large, device)).compacted()
            self._answered += 1
            return rows
        if self._is_worth_a_process(recorded_size(device, self._source.replay, self._source.plugins, self._light)):
            try:
                return self._processes.call(_replay, device, self._source, self._light)
            except Unreachable as failure:
                return DeviceRows(unreachable=str(failure))
        return _replay(device, self._source, self._light)

    def at_once(self) -> int:
        if self._source.replay:
            return MOST_PROCESSES + 1
        room = OUTPUT_IN_MEMORY // max([*self._sizes, 1])
        return max(min(SSH_WORKERS, FIRST_SESSIONS + self._answered, room), 2)

    def close(self) -> None:
        self._processes.close()
        self._source.access.close()

    def _parse_if_large(self, device: Device, fetched: Fetched) -> list[TableRows]:
        self._sizes.append(size := sum(len(output.stdout) for output in fetched))
        if not self._is_worth_a_process(size):
            return []
        return self._processes.call(parse_fetched, device, self._source.plugins, self._light, fetched)

    def _is_worth_a_process(self, size: int) -> bool:
        return size * self._devices > WORTH_PROCESSES


def _replay(device: Device, source: Source, light: bool) -> DeviceRows:
    return read_device(device, source, light).compacted()
