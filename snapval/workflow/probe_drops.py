"""What the bandwidth probe of one `post` dropped, which a later `post` must not count against the window.

Snapshots are stored as they were read. The drops are taken out only of those that are being judged.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace as with_fields
from typing import Any

from msgspec.structs import replace

from snapval.explain.restarts import Restarts
from snapval.fabric import Fabric
from snapval.fabric.infiniband.survey import Survey
from snapval.state import (
    ADAPTERS,
    BANDWIDTH_PROBE,
    IB_ERRORS,
    INTERFACES,
    PROBE_DROPS,
    ROCE_COUNTERS,
    SYSTEM,
    TABLES,
    IbCounters,
    Pool,
    ProbeDrops,
    Snapshot,
    Table,
)
from snapval.state.infiniband import DISCARD_LIMITS
from snapval.state.servers import LOST_PACKETS
from snapval.store import Store

_COUNTERS: dict[Table[Any], Sequence[str]] = {
    INTERFACES: ("drops", "overruns"),
    ROCE_COUNTERS: ("discards", "all_discards"),
    ADAPTERS: LOST_PACKETS,
    IB_ERRORS: ("PortXmitDiscards",),
}
"""Those that load alone raises. Damaged frames and pause storms are faults under any load."""


def dropped_between(before: Snapshot, after: Snapshot) -> Iterator[ProbeDrops]:
    """Only of counters that were read both times. What any other holds may be from before the probe."""
    subnet = Survey(before)
    for table in _COUNTERS:
        for holder in (name for name in after.holders(table) if before.has(name, table)):
            earlier = {_port(table, row): row for row in before.rows(holder, table)}
            for row in after.rows(holder, table):
                port = _port(table, row)
                was = _of_subnet(subnet, row) if table is IB_ERRORS else _counts(table, earlier.get(port))
                for name, now in _counts(table, row).items():
                    if now > was.get(name, now):
                        yield ProbeDrops(holder, table.name, port, name, was[name], now)


def _of_subnet(subnet: Survey, row: IbCounters) -> Mapping[str, int]:
    """A port with no row may have counted nothing, or may not have answered. The survey knows which."""
    end = subnet.end(row.guid, row.port)
    counters = subnet.counters(end) if end else None
    return {name: counters.counts.get(name, 0) for name in _COUNTERS[IB_ERRORS]} if counters else {}


def earlier_probes(store: Store, change: str, pool: Pool) -> dict[int, Snapshot]:
    """By number, as much as `without_drops` needs of each post whose probe dropped anything."""
    numbers = range(1, store.posts(change) + 1)
    posts = {number: store.snapshot(change, number, pool, (PROBE_DROPS, SYSTEM)) for number in numbers}
    return {number: post for number, post in posts.items() if post.reading(BANDWIDTH_PROBE, PROBE_DROPS).size}


def without_drops(snapshot: Snapshot, probes: Sequence[Snapshot]) -> Snapshot:
    """A device that has rebooted since a probe, or a counter that has been cleared, no longer holds its drops."""
    drops: dict[tuple[str, str], dict[str, list[ProbeDrops]]] = defaultdict(lambda: defaultdict(list))
    for probe in probes:
        restarts = Restarts(*Fabric.pair(probe, snapshot))
        for each in probe.rows(BANDWIDTH_PROBE, PROBE_DROPS):
            if snapshot.has(each.holder, TABLES[each.table_name]) and not restarts.rebooted(each.holder):
                drops[each.holder, each.table_name][each.port].append(each)
    states = dict(snapshot.devices)
    for (holder, name), by_port in drops.items():
        table, state = TABLES[name], states[holder]
        rows = (_reduced(table, row, by_port.get(_port(table, row), ())) for row in snapshot.rows(holder, table))
        reading = with_fields(state.readings[name], runs=snapshot.pool[table].pack(rows))
        states[holder] = with_fields(state, readings={**state.readings, name: reading})
    return snapshot.updated(states) if drops else snapshot


def _reduced(table: Table[Any], row: Any, drops: Sequence[ProbeDrops]) -> Any:
    counts, amounts = _counts(table, row), Counter[str]()
    # A counter that is stuck at its limit hides how many more were dropped, so it must still be reported.
    level = {name: value for name, value in counts.items() if value != DISCARD_LIMITS.get(name)}
    for each in reversed(drops):
        # Going back in time, a counter can only have been lower. If it was higher, it has since been cleared.
        if each.after <= level.get(each.counter, -1):
            amounts[each.counter] += each.after - each.before
            level[each.counter] = each.before
        else:
            level.pop(each.counter, None)
    if hasattr(row, "counters"):
        return replace(row, counters=tuple((name, value - amounts[name]) for name, value in row.counters))
    return replace(row, **{name: counts[name] - amount for name, amount in amounts.items()})


def _counts(table: Table[Any], row: Any) -> Mapping[str, int]:
    """Those that were read. A row has them as fields, or as pairs of a name and a value without those at zero."""
    if pairs := dict(getattr(row, "counters", ())):
        return {name: pairs.get(name, 0) for name in _COUNTERS[table]}
    return {name: value for name in _COUNTERS[table] if (value := getattr(row, name, None)) is not None}


def _port(table: Table[Any], row: Any) -> str:
    return " ".join(str(getattr(row, field)) for field in table.key)
