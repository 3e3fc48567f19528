"""A server's RDMA adapters, and what decides how fast they are. None is what the server does not say."""

from typing import Any

from msgspec import Struct

from snapval.state.infiniband import ACTIVE, LINK_UP
from snapval.state.table import Table

SERVER_PLATFORM = "host"
ADAPTER = "adapter"
"""The kind of subject that these tables describe."""
LOST_PACKETS = (
    *("packet_seq_err", "out_of_sequence", "implied_nak_seq_err", "local_ack_timeout_err", "duplicate_request"),
    *("req_transport_retries_exceeded", "out_of_seq_request", "rcvd_seq_err", "retry_exceeded_err"),
)
"""Counters of an adapter. Those of completion errors are left out: they count every job that is killed."""


class Adapter(Struct, frozen=True):
    """One port of an RDMA device. Virtual functions that the server hands to its guests have no row."""

    name: str
    """`mlx5_0`, or `mlx4_0/2` for a port other than the first."""
    rdma_device: str
    port: int
    link_layer: str
    """`infiniband` or `ethernet`."""
    state: str
    physical: str
    rate: float | None = None
    """Gbit/s."""
    netdev: str | None = None
    """The bond, where its ports are bonded."""
    port_netdev: str | None = None
    """That of the port itself."""
    pci: str | None = None
    guid: str | None = None
    """The system image GUID, which tells one card from another."""
    model: str | None = None
    psid: str | None = None
    firmware: str | None = None
    driver: str | None = None
    driver_version: str | None = None
    """`in-kernel` for a driver that has no version of its own."""
    mtu: int | None = None
    """The active RDMA MTU, which is at most 4096."""
    gid_index: int | None = None
    """Of the RoCE v2 GID that jobs use: the first with an IPv4 address, or else a global or link-local IPv6 one."""
    address: str | None = None
    """The IP address in that GID."""
    pcie_width: int | None = None
    pcie_speed: float | None = None
    """GT/s."""
    pcie_max_width: int | None = None
    ecn: tuple[int, ...] | None = None
    """The priorities on which it both sends congestion notifications and reacts to them."""
    traffic_class: int | None = None
    """The ToS byte that is forced on all its RoCE traffic."""
    counters: tuple[tuple[str, int], ...] = ()
    """Those that are not zero."""

    @property
    def works(self) -> bool:
        return self.state == ACTIVE and self.physical == LINK_UP


class AdapterLink(Struct, frozen=True):
    """The physical layer of an adapter's link."""

    name: str
    fec: str | None = None
    lanes: int | None = None
    autoneg: str | None = None
    loopback: str | None = None
    effective_ber: float | None = None
    """The bit error rate after FEC, since the counters were cleared."""
    effective_errors: int | None = None
    raw_ber: float | None = None
    advice: str | None = None
    """What the firmware says is wrong."""


class AdapterConfig(Struct, frozen=True):
    """The firmware's settings."""

    name: str
    current: str
    """A JSON object, by the names that `mlxconfig` prints."""
    pending: tuple[tuple[str, str], ...] = ()
    """The values that take effect at the next reset, where they differ."""
    customised: tuple[str, ...] = ()
    """The settings that are not at their defaults."""


class AdapterQos(Struct, frozen=True):
    name: str
    trust: str | None = None
    """`dscp` or `pcp`."""
    pfc_priorities: tuple[int, ...] | None = None
    dscp_map: tuple[str, ...] | None = None
    """The DSCP values that each priority takes, as `3: dscp 24-31`."""
    dcbx: str | None = None
    buffers: str | None = None
    cable_length: int | None = None
    scheduling: tuple[str, ...] | None = None
    """Each traffic class, with its rate limit, its algorithm and its priorities."""


class AdapterPcie(Struct, frozen=True):
    """The PCIe bridges above an adapter."""

    name: str
    acs_bridges: int
    """How many of them, and of those above the GPUs beside it, send peer-to-peer traffic through the CPU."""
    slowest_link: float | None = None
    """Lanes times GT/s, of the slowest link between the adapter and the CPU."""
    acs_on: tuple[str, ...] = ()


class AdapterGpu(Struct, frozen=True):
    name: str
    gpus: tuple[str, ...]
    """The nearest."""
    distance: str
    """One of `GPU_DISTANCES`."""


class GpuDriver(Struct, frozen=True):
    """A server on which NVIDIA's driver is not loaded has no row."""

    version: str
    peermem: bool
    """Whether `nvidia_peermem`, or the older `nv_peer_mem`, is loaded."""


GPU_DISTANCES = ("PIX", "PXB", "PHB", "NODE", "SYS")
"""The nearest first."""


def adapter_name(rdma_device: str, port: int) -> str:
    return rdma_device if port == 1 else f"{rdma_device}/{port}"


_OF_AN_ADAPTER: dict[str, Any] = {"key": ("name",), "noun": ADAPTER, "about": (ADAPTER, "name")}
ADAPTERS = Table("adapters", Adapter, uncompared=("counters", "pcie_max_width"), **_OF_AN_ADAPTER)
ADAPTER_LINKS = Table(
    "adapter_links",
    AdapterLink,
    uncompared=("effective_ber", "effective_errors", "raw_ber", "advice"),
    **_OF_AN_ADAPTER,
)
ADAPTER_CONFIG = Table("adapter_config", AdapterConfig, uncompared=("customised",), **_OF_AN_ADAPTER)
ADAPTER_QOS = Table("adapter_qos", AdapterQos, **_OF_AN_ADAPTER)
ADAPTER_PCIE = Table("adapter_pcie", AdapterPcie, uncompared=("acs_on",), **_OF_AN_ADAPTER)
ADAPTER_GPUS = Table("adapter_gpus", AdapterGpu, **_OF_AN_ADAPTER)
GPU_DRIVER = Table("gpu_driver", GpuDriver, key=(), noun="GPU driver", about=("gpu driver",))
