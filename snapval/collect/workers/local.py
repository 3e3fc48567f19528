"""Reading devices on this machine. Threads wait for the devices, and processes parse large output."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from snapval.collect.device import DeviceRows, Fetched, Job, TableRows, expected_size, parse_fetched, read_device
from snapval.collect.workers.processes import MOST_PROCESSES, WORTH_PROCESSES, Killed, take_processes
from snapval.device import Device
from snapval.platforms.commands import Unreachable

T = TypeVar("T")

MOST_SESSIONS = 64
"""A session mostly waits for its switch. With more than this, they would wait for the interpreter."""
FIRST_SESSIONS, MORE_SESSIONS = 6, 4
"""The number at the start, when it is not known how much the devices send, and what each device that ends adds."""
OUTPUT_IN_MEMORY = 192 << 20
"""Bytes that all open sessions may hold for the processes, estimated from the largest first batch so far."""
ALL_OUTPUT_IN_MEMORY = 768 << 20
"""Likewise with the later answers. Those come slowly, through a terminal, so more sessions must wait for them."""
_KILLED = "the process that parsed its output was killed twice; the output may be too large for memory"


class ThisMachine:
    def __init__(self, devices: Sequence[Device], job: Job) -> None:
        self._devices, self._job = len(devices), job
        self._is_large_recording = bool(job.source.folder) and any(map(self._is_large, devices))
        self._processes = take_processes()
        self._sizes: list[int] = []
        self._answered, self._most_received = 0, 1

    def read(self, device: Device) -> DeviceRows:
        """Wait for the device's compact rows. Each device that is being read has a thread that calls this."""
        try:
            # A process reads saved output itself, which spares sending it there.
            if self._is_large_recording and self._is_large(device):
                return self._in_a_process(_read_compact, device, self._job)
            rows = read_device(device, self._job, self._parse_if_large).compacted()
            self._most_received = max(self._most_received, rows.received)
            return rows
        except Unreachable as failure:
            return DeviceRows(unreachable=str(failure))
        finally:
            self._answered += 1

    def at_once(self) -> int:
        """How many devices may be read at the same time."""
        if self._job.source.folder:
            # Threads that all parse only take turns, and the turns nearly double the time.
            return MOST_PROCESSES + 1 if self._is_large_recording else 1
        room = min(OUTPUT_IN_MEMORY // max([*self._sizes, 1]), ALL_OUTPUT_IN_MEMORY // self._most_received)
        return max(min(MOST_SESSIONS, FIRST_SESSIONS + MORE_SESSIONS * self._answered, room), 2)

    def close(self) -> None:
        self._processes.close()
        self._job.source.close()

    def _is_large(self, device: Device) -> bool:
        return expected_size(device, self._job) * self._devices > WORTH_PROCESSES

    def _parse_if_large(self, device: Device, fetched: Fetched) -> list[TableRows]:
        self._sizes.append(size := sum(len(output.stdout) for output in fetched))
        if size * self._devices <= WORTH_PROCESSES:
            return []
        return self._in_a_process(parse_fetched, device, self._job, fetched)

    def _in_a_process(self, function: Callable[..., T], *arguments: object) -> T:
        try:
            return self._processes.call(function, *arguments)
        except Killed:
            raise Unreachable(_KILLED) from None


def _read_compact(device: Device, job: Job) -> DeviceRows:
    return read_device(device, job).compacted()
