"""Errors that an adapter counts: damaged bits, and RDMA packets that were lost or late."""

from collections.abc import Iterator
from functools import cache
from math import log10
from typing import Annotated

from msgspec import Meta

from snapval.checks.errors import RECONVERGENCE_DROPS, TIMES_THE_USUAL_RATE, counter_evidence
from snapval.checks.servers.causes import QOS_EDITS, ports_of
from snapval.explain import NOTHING, Batch, Check, Observation, Reason, Window, any_of, current, happened
from snapval.explain.observation import observed
from snapval.fabric import Fabric, Subject, subjects
from snapval.fabric.counters import Counters, Rise, rise
from snapval.fabric.events import BOUNCED, DOWN, ERRORS, GONE, RESTARTED, UNSTABLE, Event
from snapval.result import FindingClass, Severity
from snapval.state import ADAPTER_LINKS, ADAPTERS, Adapter
from snapval.state.infiniband import INFINIBAND
from snapval.state.servers import LOST_PACKETS

_PACKETS = ("port_rcv_packets", "port_xmit_packets", "rcvd_pkts", "sent_pkts")
_CORRUPT = ("rx_icrc_encapsulated",)
_ON_INFINIBAND = (
    *("symbol_error", "link_error_recovery", "port_rcv_errors", "port_rcv_remote_physical_errors"),
    *("local_link_integrity_errors", "excessive_buffer_overrun_errors"),
)
_LINK_DOWNED = "link_downed"
_FEWEST_FOR_A_RATE = 10
"""One error soon after the counters were cleared makes a high bit error rate."""

RETRANSMITS, _FEW, _HIGH_BER = Event("retransmits", past=True), Event("few errors"), Event("bit error rate")
_RISING = Batch("Errors are rising on {what}, over the threshold of {most}", "adapter")
_LOSING = Batch("{what} lost more RDMA packets than usual", "adapter")
_WITHIN = Batch("{what} counted a few RDMA errors, within the threshold", "adapter")
_FLAPPED = Batch("The link of {what} went down and came back", "adapter")
_BER = Batch("The bit error rate of {what} is above {most} after FEC", "adapter")


class AdapterErrors(Check):
    """An adapter counted more errors than the threshold, or lost far more RDMA packets than usual. As a fault: its
    bit error rate is too high."""

    tables = (ADAPTERS, ADAPTER_LINKS)

    ber: Annotated[float, Meta(gt=0)] = 1e-12
    """The highest bit error rate after FEC."""
    lost_per_million: Annotated[float, Meta(ge=0)] = 1
    """How many sequence errors and timeouts an adapter may count for each million packets."""

    def changes(self, window: Window) -> Iterator[Observation]:
        @cache
        def peers_left() -> Reason:
            return happened(map(subjects.device, window.after.snapshot.devices), RESTARTED, GONE)

        for adapter, new in window.after.servers.adapters.items():
            old = window.before.servers.adapters.get(adapter)
            if old and old.counters != new.counters:
                rebooted = bool(window.restarts.rebooted(adapter.device))
                risen = rise(_counters(old), _counters(new), replaced=old.guid != new.guid, rebooted=rebooted)
                yield from _damage(window, adapter, new, risen)
                if lost := sum(risen.counts.get(name, 0) for name in LOST_PACKETS):
                    brief = lost <= RECONVERGENCE_DROPS[0] and not rebooted
                    yield self._losses(window, adapter, risen, lost, peers_left() if brief else NOTHING)

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        for server, row in fabric.snapshot.all_rows(ADAPTER_LINKS):
            enough = row.effective_errors is None or row.effective_errors >= _FEWEST_FOR_A_RATE
            if row.effective_ber and row.effective_ber > self.ber and enough:
                adapter = subjects.adapter(server, row.name)
                yield observed(
                    adapter,
                    _HIGH_BER,
                    _BER.about(most=f"{self.ber:g}"),
                    Severity.DEGRADED,
                    happened([adapter, *ports_of(fabric, adapter)], ERRORS, UNSTABLE),
                    amount=round(log10(row.effective_ber / self.ber)) + 1,
                    evidence=[current(adapter, "effective BER", f"{row.effective_ber:g}")],
                    table=ADAPTER_LINKS.name,
                )

    def _losses(self, window: Window, adapter: Subject, risen: Rise, lost: int, peers_left: Reason) -> Observation:
        shown = [counter_evidence(adapter, name, risen) for name in LOST_PACKETS if name in risen.counts]
        earlier = sum(risen.old.counts.get(name, 0) for name in LOST_PACKETS)
        usual_share = TIMES_THE_USUAL_RATE * earlier / risen.old.packets if risen.old.packets else 0
        if lost <= max(window.thresholds.errors, (risen.packets or 0) * max(usual_share, self.lost_per_million / 1e6)):
            return observed(adapter, _FEW, _WITHIN, unexplained=FindingClass.BACKGROUND, evidence=shown)
        ports = ports_of(window.after, adapter)
        interrupted = any_of(happened([adapter, *ports], DOWN), peers_left)
        because = any_of(happened(adapter, *QOS_EDITS), happened([adapter, *ports], ERRORS, UNSTABLE), interrupted)
        return observed(
            adapter,
            RETRANSMITS,
            _LOSING,
            Severity.DEGRADED,
            because,
            harm_unless=interrupted,
            amount=lost,
            evidence=shown,
        )


def _counters(row: Adapter) -> Counters:
    counts = dict(row.counters)
    return Counters(counts, sum(counts.get(name, 0) for name in _PACKETS))


def _damage(window: Window, adapter: Subject, row: Adapter, risen: Rise) -> Iterator[Observation]:
    if risen.counts.keys().isdisjoint((*_CORRUPT, *_ON_INFINIBAND, _LINK_DOWNED)):
        return
    ports = ports_of(window.after, adapter)
    # Where a subnet is discovered, its own counters tell the same.
    alone = row.link_layer == INFINIBAND and not any(map(window.after.infiniband.counters, ports))
    names = [name for name in (*_CORRUPT, *(_ON_INFINIBAND if alone else ())) if name in risen.counts]
    if (total := sum(risen.counts[name] for name in names)) > window.thresholds.errors:
        title = _RISING.about(most=f"{window.thresholds.errors:,}")
        shown = [counter_evidence(adapter, name, risen) for name in names]
        because = happened(ports, ERRORS, UNSTABLE)
        yield observed(adapter, ERRORS, title, Severity.DEGRADED, because, amount=total, evidence=shown)
    stayed_up = row.works and window.before.servers.adapters[adapter].works
    if alone and stayed_up and _LINK_DOWNED in risen.counts and window.after.is_server(adapter.device):
        netdev, server = subjects.port(adapter.device, row.netdev or ""), subjects.device(adapter.device)
        because = any_of(happened(server, RESTARTED, BOUNCED), happened(netdev, BOUNCED, UNSTABLE))
        shown = [counter_evidence(adapter, _LINK_DOWNED, risen)]
        yield observed(adapter, BOUNCED, _FLAPPED, Severity.DEGRADED, because, evidence=shown)
