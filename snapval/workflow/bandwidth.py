"""`--bandwidth`: running the probe `bandwidth between`. Nothing else starts it."""

import secrets
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from ipaddress import ip_address
from itertools import count

from msgspec.structs import replace

from snapval.collect.collector import Collector
from snapval.errors import InputError
from snapval.fabric import Fabric, Subject, subjects
from snapval.inventory import Device, Inventory
from snapval.inventory.probes import BandwidthBetween, parse_probe
from snapval.platforms.platform import Reader
from snapval.probes import bandwidth
from snapval.probes.bandwidth import Test
from snapval.probes.bandwidth_pairs import Pair, pairs_between, rounds
from snapval.probes.expansion import members
from snapval.state import (
    ATTACHED,
    BANDWIDTH_PROBE,
    PROBE_DROPS,
    PROBED,
    THROUGHPUT,
    DeviceState,
    Measurement,
    Reading,
    Snapshot,
    Status,
)
from snapval.words import natural
from snapval.workflow.probe_drops import dropped_between

MOST_SENDERS = 32
"""Servers that send at once. Their listeners are started just before them, and so never wait for long."""


def bandwidth_probes(inventory: Inventory) -> list[BandwidthBetween]:
    return [probe for probe in map(parse_probe, inventory.probes) if isinstance(probe, BandwidthBetween)]


def bandwidth_probe(
    wanted: bool, collector: Collector, inventory: Inventory, baseline: Snapshot | None = None
) -> Callable[[Snapshot], Snapshot]:
    """What adds the probe's runs to a snapshot. Call before the devices are read, as it may refuse."""
    probes = bandwidth_probes(inventory)
    if wanted and not probes:
        raise InputError("--bandwidth needs a probe such as 'bandwidth between GROUP' in the inventory or the settings")

    def measure(snapshot: Snapshot) -> Snapshot:
        fabric, pairs = Fabric(snapshot), list(_pairs_of(baseline))
        rows: list[Measurement] = []
        known = {end for pair in pairs for end in pair}
        for probe in probes:
            servers = members(probe, fabric, inventory)
            found = list(pairs_between(fabric, servers))
            pairs += (pair for pair in found if not known.issuperset(pair))
            paired = {end.device for end in known} | {end.device for pair in found for end in pair}
            rows += (_unpaired(name) for name in servers if name not in paired)
        rows += _Session(fabric, collector, inventory).run(dict.fromkeys(pairs))
        readings = {THROUGHPUT.name: Reading(Status.COLLECTED, runs=snapshot.pool[THROUGHPUT].pack(rows))}
        if baseline and collector.live:
            drops = dropped_between(snapshot, collector.unrecorded(inventory.devices))
            readings[PROBE_DROPS.name] = Reading(Status.COLLECTED, runs=snapshot.pool[PROBE_DROPS].pack(drops))
        return snapshot.updated({BANDWIDTH_PROBE: DeviceState(ATTACHED, readings=readings)})

    return measure if wanted else lambda snapshot: snapshot


def _pairs_of(baseline: Snapshot | None) -> Iterator[Pair]:
    """The baseline's pairs are measured again, whatever has since changed in the ring."""
    for row in baseline.rows(BANDWIDTH_PROBE, THROUGHPUT) if baseline else ():
        if row.ends:
            sender, receiver = (subjects.adapter(*end.split(":", 1)) for end in row.ends)
            yield sender, receiver


def _unpaired(server: str) -> Measurement:
    problem = "it has no working adapter on a rail that another server of the probe is on"
    return Measurement(server, 1, bandwidth.TOOL, (PROBED,), (server,), outcome="no measurement", problem=problem)


class _Session:
    def __init__(self, fabric: Fabric, collector: Collector, inventory: Inventory) -> None:
        self._fabric, self._collector = fabric, collector
        self._devices = {device.name: device for device in inventory.devices}
        self._mark, self._batches = secrets.token_hex(8), count(1)

    def run(self, pairs: Iterable[Pair]) -> Iterator[Measurement]:
        """A pair with an adapter that is down or was not read has no row. That is a finding or a gap already."""
        adapters = self._fabric.servers.adapters
        for round_ in rounds(pair for pair in pairs if all(end in adapters and adapters[end].works for end in pair)):
            by_sender = _by(map(self._test, round_), lambda test: test.sender)
            senders = sorted(by_sender, key=natural)
            for start in range(0, len(senders), MOST_SENDERS):
                yield from self._batch(
                    [test for name in senders[start : start + MOST_SENDERS] for test in by_sender[name]]
                )

    def _test(self, pair: Pair) -> Test:
        servers, receiver = self._fabric.servers, pair[1]
        sending, receiving = (servers.adapters[end] for end in pair)
        # Older releases of perftest connect over IPv4 only, and an InfiniBand adapter needs no address.
        on_rail = receiving.address if receiving.address and ip_address(receiving.address).version == 4 else None
        port = bandwidth.FIRST_PORT + sorted(servers.adapters_of(receiver.device)).index(receiver)
        return Test(*pair, sending, receiving, on_rail or self._devices[receiver.device].host, port, self._mark)

    def _batch(self, tests: Sequence[Test]) -> list[Measurement]:
        servers = sorted({end.device for test in tests for end in (test.sender, test.receiver)})
        try:
            rows = self._visit(_by(tests, lambda test: test.receiver), bandwidth.listening)
            failed = {row.ends for row in rows}
            ready = (test for test in tests if (str(test.sender), str(test.receiver)) not in failed)
            rows += self._visit(_by(ready, lambda test: test.sender), bandwidth.sending)
        finally:
            stop = bandwidth.stopping(self._mark, next(self._batches))
            stopped = self._add({self._devices[name]: (stop,) for name in servers})
        for name in servers:
            if not stopped.has(name, THROUGHPUT):
                self._collector.note(f"{bandwidth.TOOL} may be left on {name}. It ends by itself within 15 minutes.")
        return rows

    def _visit(
        self, tests: dict[str, list[Test]], reader: Callable[[Sequence[Test]], Reader[Measurement]]
    ) -> list[Measurement]:
        def patient(device: Device) -> Device:
            return replace(device, timeout=device.timeout + bandwidth.LONGEST_RUN * len(tests[device.name]))

        visited = self._add({patient(self._devices[name]): (reader(own),) for name, own in tests.items()})
        rows = [row for name in tests for row in visited.rows(name, THROUGHPUT)]
        for name in (name for name in tests if not visited.has(name, THROUGHPUT)):
            problem = f"{name}: {visited.reading(name, THROUGHPUT).reason}"
            rows += (test.row("no measurement", problem) for test in tests[name])
        return rows

    def _add(self, readers: dict[Device, tuple[Reader[Measurement]]]) -> Snapshot:
        return self._collector.add(self._fabric.snapshot, readers, activity="Measuring bandwidth")


def _by(tests: Iterable[Test], end: Callable[[Test], Subject]) -> dict[str, list[Test]]:
    found = defaultdict(list)
    for test in tests:
        found[end(test).device].append(test)
    return found
