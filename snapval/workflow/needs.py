"""Reading only what `ready` needs. If its judging asks for a table that was left out, that is read after all."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import Any, TypeVar

import msgspec

from snapval import state
from snapval.collect.collector import Collector
from snapval.device import Device
from snapval.errors import InputError
from snapval.inventory import Inventory
from snapval.platforms.platform import Reader
from snapval.plugins import is_built_in, readers_of, working_checks
from snapval.result import NotChecked
from snapval.state import Snapshot, Status, Table
from snapval.state.snapshot import LeftOut
from snapval.words import listing

T = TypeVar("T")

NOT_FOR_READY: frozenset[Table[Any]] = frozenset(
    {
        *(state.UNSAVED_CONFIG, state.SYSTEM_CONFIG, state.CONFIG_FILES, state.REVISIONS),
        *(state.HARDWARE, state.BOOT, state.SENSORS, state.NTP, state.SERVICES, state.DISKS, state.CORE_FILES),
        *(state.FIRMWARE, state.HEALTH_ISSUES, state.TRANSCEIVERS, state.LINK_QUALITY),
        *(state.ROCE, state.ROCE_PORTS, state.ROCE_COUNTERS, state.PAUSE_STORMS),
        *(state.DROP_REASONS, state.ASIC_TABLES, state.VLANS, state.KERNEL_POLICY_ROUTES, state.KERNEL_NEXT_HOPS),
        *(state.ADAPTER_CONFIG, state.ADAPTER_LINKS, state.ADAPTER_PCIE, state.ADAPTER_QOS),
        *(state.ADAPTER_GPUS, state.GPU_DRIVER),
    }
)
"""Of the devices that stay. A table that does not belong here costs a second visit, and cannot change an answer."""


class Needs:
    """`named` are the devices that are known to be asked about. They are read in full."""

    def __init__(self, collector: Collector, inventory: Inventory, named: Collection[str]) -> None:
        self._collector, self._devices = collector, {each.name: each for each in inventory.devices}
        settings = inventory.checks
        spare = NOT_FOR_READY.difference(
            table
            for name, check in working_checks(settings.folders).items()
            if name in settings.options or (check.defines("objections") and not is_built_in(check))
            for table in check.reads()
        )
        self._left_out: dict[str, dict[str, Reader[Any]]] = {}
        for device in (each for each in inventory.devices if each.name not in named):
            readers = (each for each in readers_of(device.platform, settings.folders) if each.table in spare)
            self._left_out[device.name] = {each.table.name: each for each in readers if _may_go(each, device)}

    def snapshot(self, *, recording: bool) -> Snapshot:
        """A recording gets every table. The answer still does without them, as it will when that is replayed."""
        devices = [
            msgspec.structs.replace(device, left_out=() if recording else tuple(self._left_out.get(name, ())))
            for name, device in self._devices.items()
        ]
        snapshot, states = self._collector.snapshot(devices), {}
        for name in filter(snapshot.reached, self._left_out):
            marks = {table: LeftOut(Status.UNSUPPORTED) for table in self._left_out[name]}
            states[name] = replace(snapshot.devices[name], readings={**snapshot.devices[name].readings, **marks})
        return snapshot.updated(states)

    def enough_for(self, snapshot: Snapshot, work: Callable[[Snapshot], T]) -> tuple[Snapshot, T]:
        """The first answer that did not ask for anything that was left out, and the snapshot that gave it.

        The work must only look, since it may be repeated. That ends, because each visit leaves less out.
        """
        while True:
            try:
                answer = work(snapshot)
            except InputError:  # What the user named may be in such a table.
                if not self._missed(snapshot):
                    raise
            else:
                if not self._missed(snapshot):
                    return snapshot, answer
            snapshot = self._collector.add(snapshot, self._missed(snapshot), activity="Reading more")

    def _missed(self, snapshot: Snapshot) -> dict[Device, list[Reader[Any]]]:
        missed = defaultdict(list)
        for name, table, reading in _spared(snapshot):
            if reading.missed:
                missed[self._devices[name]].append(self._left_out[name][table])
        return missed


def _spared(snapshot: Snapshot) -> Iterator[tuple[str, str, LeftOut]]:
    for name, device in snapshot.devices.items():
        yield from ((name, table, each) for table, each in device.readings.items() if isinstance(each, LeftOut))


def not_read(snapshot: Snapshot) -> Iterator[NotChecked]:
    if spared := [(name, table) for name, table, _ in _spared(snapshot)]:
        devices, tables = (tuple(dict.fromkeys(column)) for column in zip(*spared, strict=True))
        reason = f"they cannot change the answer: {listing(tables, len(tables))}"
        yield NotChecked("some tables of the other devices", reason, devices)


def _may_go(reader: Reader[Any], device: Device) -> bool:
    """Whether a device wants a table is its plugin's code to say, so only the collector may ask that."""
    return not reader.required and reader.wanted is None and reader.is_wanted(device)
