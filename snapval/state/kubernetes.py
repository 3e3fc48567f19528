"""What a Kubernetes cluster says of its nodes, and of NVIDIA's Network Operator."""

from typing import Any

from msgspec import Struct

from snapval.state.table import Table

CLUSTER_PLATFORM = "kubernetes"


class KubeNode(Struct, frozen=True):
    node: str
    ready: bool | None
    """None if the kubelet does not report."""
    cordoned: bool = False
    taints: tuple[str, ...] = ()
    """Without those that Kubernetes derives from the other fields."""
    problems: tuple[str, ...] = ()
    """Conditions that are bad news, such as NetworkUnavailable."""
    driver_upgrade: str | None = None
    """The operator's label, which ends at upgrade-done or upgrade-failed."""
    awaits_driver: bool = False
    boot_id: str | None = None
    machine: str | None = None
    """The UUID of the hardware."""
    os: str | None = None
    kernel: str | None = None
    kubelet: str | None = None
    runtime: str | None = None
    reason: str | None = None
    """Why it is not ready."""


class KubeResource(Struct, frozen=True):
    """What a device plugin offers on a node. Sites choose the names of RDMA resources, so all are kept."""

    node: str
    name: str
    allocatable: int
    capacity: int


class DriverPod(Struct, frozen=True):
    node: str
    version: str
    """The image's tag, which begins with the policy's version, or else its digest."""
    ready: bool
    reason: str | None = None
    node_policy: str | None = None
    """The NicNodePolicy that deploys it. None for the NicClusterPolicy."""

    def runs(self, version: str) -> bool:
        return self.version == version or self.version.startswith(f"{version}-")


class NicPolicy(Struct, frozen=True):
    name: str
    state: str | None
    """None until the operator has looked at it."""
    driver: str | None = None
    """The version that it asks for."""
    current: bool = True
    """False if the state is known to describe an earlier version of the policy."""
    reason: str | None = None


class NicPolicyState(Struct, frozen=True):
    policy: str
    name: str
    state: str
    """ready, notReady, error, or ignore for a part that is not configured."""
    message: str | None = None


class SriovNode(Struct, frozen=True):
    node: str
    sync: str | None
    """Succeeded, InProgress or Failed."""
    rdma_mode: str | None = None
    error: str | None = None


class SriovPort(Struct, frozen=True):
    """A physical function that a policy configures, or that has virtual functions."""

    node: str
    pci: str
    name: str | None
    present: bool
    vfs: int
    wanted_vfs: int | None = None
    mtu: int | None = None
    link_type: str | None = None
    speed: int | None = None
    """In Mbit/s. None if it has no link."""
    eswitch: str | None = None
    driver: str | None = None
    resources: tuple[str, ...] = ()
    """The names under which its virtual functions are offered."""


_OF_A_NODE: dict[str, Any] = {"key": ("node",), "about": ("device",), "reported": "node"}
KUBE_NODES = Table("kube_nodes", KubeNode, uncompared=("reason",), noun="node", **_OF_A_NODE)
DRIVER_PODS = Table("driver_pods", DriverPod, uncompared=("reason",), noun="driver pod", **_OF_A_NODE)
SRIOV_NODES = Table("sriov_nodes", SriovNode, uncompared=("error",), noun="SR-IOV state", **_OF_A_NODE)
KUBE_RESOURCES = Table(
    "kube_resources", KubeResource, key=("node", "name"), noun="resource", about=("resource", "name"), reported="node"
)
SRIOV_PORTS = Table(
    "sriov_ports", SriovPort, key=("node", "pci"), noun="SR-IOV port", about=("sriov port", "pci"), reported="node"
)
NIC_POLICIES = Table(
    "nic_policies", NicPolicy, key=("name",), uncompared=("reason",), noun="NicClusterPolicy", about=("device",)
)
NIC_NODE_POLICIES = Table(
    "nic_node_policies",
    NicPolicy,
    key=("name",),
    uncompared=("reason",),
    noun="NicNodePolicy",
    about=("node policy", "name"),
)
NIC_POLICY_STATES = Table(
    "nic_policy_states",
    NicPolicyState,
    key=("policy", "name"),
    uncompared=("message",),
    noun="operator state",
    about=("operator state", "name"),
)
