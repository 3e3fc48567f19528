"""Giving devices to workers, and putting the rows that come back into the pool."""

from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import NamedTuple

from snapval.collect.device import DeviceRows, Source, read_device
from snapval.inventory import Device
from snapval.state import DeviceState, Pool, Reading

SSH_WORKERS = 32
"""Beyond this the threads only queue for the interpreter."""
REPLAY_WORKERS = 2


class Read(NamedTuple):
    device: Device
    state: DeviceState
    refused_login: bool


def read_all(devices: Sequence[Device], source: Source, pool: Pool, *, light: bool) -> Iterator[Read]:
    """A device is begun only when another has been handed over, so unpacked rows cannot pile up in memory."""
    workers = REPLAY_WORKERS if source.replay else SSH_WORKERS
    waiting = iter(devices)
    running: dict[Future[DeviceRows], Device] = {}
    executor = ThreadPoolExecutor(workers)
    try:
        while True:
            for device in islice(waiting, workers - len(running)):
                running[executor.submit(read_device, device, source, light)] = device
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield _packed(running.pop(future), future.result(), pool)
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
        source.access.close()


def _packed(device: Device, rows: DeviceRows, pool: Pool) -> Read:
    readings = {
        each.table.name: Reading(each.status, each.reason, pool[each.table].pack(each.rows)) for each in rows.tables
    }
    return Read(device, DeviceState(device.platform, rows.unreachable, readings), rows.refused_login)
