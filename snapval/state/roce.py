"""Lossless Ethernet. None is what the platform does not say."""

from msgspec import Struct

from snapval.state.table import Table


class Roce(Struct, frozen=True):
    """A switch's settings. One that has RoCE switched off has no row."""

    mode: str
    """`lossless`, `lossy`, or another of the platform's, in lower case."""
    trust: tuple[str, ...] | None = None
    """`dscp`, `pcp` or both."""
    classification: tuple[str, ...] | None = None
    """What each switch priority takes, as `3: dscp 24-31`."""
    pfc_priorities: tuple[int, ...] | None = None
    pfc_rx: bool | None = None
    pfc_tx: bool | None = None
    congestion_mode: str | None = None
    """`ecn` or `red`."""
    ecn_classes: tuple[int, ...] | None = None
    ecn_min: int | None = None
    ecn_max: int | None = None
    """Bytes."""
    ecn_probability: int | None = None
    ets: tuple[str, ...] | None = None
    """How each traffic class is scheduled, as `3: dwrr 50` or `6: strict`."""
    adaptive_routing: bool | None = None
    exceptions: tuple[str, ...] = ()
    """Where the switch says that it departs from its own RoCE profile, or which ports differ from the rest."""
    ports: tuple[str, ...] | None = None
    """Where settings are made port by port, the ports that have any."""
    details: str | None = None


class RoceCounters(Struct, frozen=True):
    port: str
    pause_received: int | None = None
    pause_sent: int | None = None
    ecn_marked: int | None = None
    discards: int | None = None
    """RoCE packets dropped for want of buffer."""
    all_discards: int | None = None
    """Packets of any kind dropped so. Where `discards` is not known, it cannot have risen by more."""


ROCE = Table("roce", Roce, key=(), noun="RoCE profile", about=("roce",))
ROCE_COUNTERS = Table(
    "roce_counters",
    RoceCounters,
    key=("port",),
    uncompared=RoceCounters.__struct_fields__[1:],
    noun="port",
    about=("port", "port"),
)
