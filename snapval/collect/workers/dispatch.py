"""Giving devices to workers, and putting the rows that come back into the pool."""

from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice

import msgspec

from snapval.collect.compact import CompactRows, Intake
from snapval.collect.device import DeviceRows, Job, TableRows
from snapval.collect.workers.cluster import Cluster
from snapval.collect.workers.local import ThisMachine
from snapval.device import Device
from snapval.state.pool import Pool
from snapval.state.snapshot import DeviceState, Reading, Stamp


def read_all(
    devices: Sequence[Device], job: Job, pool: Pool, scheduler: str | None = None
) -> Iterator[tuple[Device, DeviceState, bool]]:
    """Each device as it ends, with its state and whether it refused the login.

    A device starts only when the caller has taken an earlier one, so rows cannot pile up in memory.
    """
    if not devices:
        return
    workers = Cluster(scheduler, job) if scheduler else ThisMachine(devices, job)
    waiting, intake = iter(devices), Intake(pool)
    running: dict[Future[tuple[DeviceRows, Stamp]], Device] = {}
    threads = ThreadPoolExecutor(len(devices))  # It starts a thread only when none is idle.

    def read(device: Device) -> tuple[DeviceRows, Stamp]:
        rows = workers.read(device)
        return rows, Stamp() if rows.unreachable else job.source.stamp(device)

    try:
        while True:
            for device in islice(waiting, max(workers.at_once() - len(running), 0)):
                running[threads.submit(read, device)] = device
            if not running:
                return
            # With no timeout, a Ctrl-C that comes just as the wait begins is not noticed until a device ends.
            for future in wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done:
                device, (rows, stamp) = running.pop(future), future.result()
                readings = {each.table.name: _reading(each, intake) for each in rows.tables}
                state = DeviceState(device.platform, rows.unreachable, readings, stamp, counters=rows.counters)
                yield device, state, rows.refused_login
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        workers.close()


def _reading(rows: TableRows, intake: Intake) -> Reading:
    try:
        runs = intake.runs(rows.table, rows.compact_rows or CompactRows())
        return Reading(rows.status, rows.reason, runs, rows.without, rows.unstored)
    except (msgspec.DecodeError, TypeError, MemoryError, RecursionError) as error:
        return _reading(rows.unstorable(error), intake)
