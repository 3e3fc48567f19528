"""The Network Operator's policies, and the pods that load its driver."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import field
from msgspec.structs import replace

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields, under
from snapval.platforms.kubernetes.lists import Condition, Metadata, Object, items, listing
from snapval.platforms.platform import Outputs, Unsupported
from snapval.platforms.secrets import MASK, mask_common
from snapval.state import ConfigEntry, DriverPod, NicPolicy, NicPolicyState

_DRIVER, _DRIVER_CONTAINER = "ofedDriver", "mofed-container"
_OWNER, _OF_A_NODE_POLICY = "ds-owner", "nnp-"
"""A pod's label, and what stands in it before the name of a NicNodePolicy."""
_SECRET_VARIABLE = re.compile(r"pass|secret|token|key|credential|auth|licen[cs]e", re.IGNORECASE)


class _State(Object, frozen=True):
    name: str
    state: str
    message: str | None = None


class _PolicyStatus(Object, frozen=True):
    state: str | None = None
    reason: str | None = None
    applied_states: tuple[_State, ...] = ()
    conditions: tuple[Condition, ...] = ()


class _Policy(Object, frozen=True):
    metadata: Metadata
    spec: dict[str, Any] = field(default_factory=dict)
    status: _PolicyStatus = _PolicyStatus()


def _masked(value: Any) -> Any:
    """Containers take secrets, and proxies with passwords, from the variables that a policy sets."""
    if isinstance(value, list):
        return list(map(_masked, value))
    if not isinstance(value, dict):
        return mask_common(value.encode()).decode() if isinstance(value, str) else value
    if "value" in value and _SECRET_VARIABLE.search(str(value.get("name"))):
        return value | {"value": MASK.decode()}
    return {name: _masked(member) for name, member in value.items()}


def _without_secrets(policy: _Policy) -> _Policy:
    spec = {name: value for name, value in policy.spec.items() if name != "annotations"}
    return replace(policy, metadata=replace(policy.metadata, labels={}), spec=_masked(spec))


def _listing(resource: str, *, added: bool = False) -> Command:
    fields = Fields(
        entries="items",
        columns="metadata.name spec" + under("status", "state appliedStates.name appliedStates.state"),
        counters="metadata.generation" + under("status", "reason appliedStates.message conditions"),
        noise={"bookkeeping": "metadata.deletionTimestamp"},
    )
    return listing(f"/apis/mellanox.com/v1alpha1/{resource}", resource, _Policy, fields, _without_secrets, added=added)


POLICIES, NODE_POLICIES = _listing("nicclusterpolicies"), _listing("nicnodepolicies", added=True)


def _policies(outputs: Outputs) -> list[_Policy]:
    try:
        return items(outputs, POLICIES, _Policy)
    except Unsupported:
        raise Unsupported("the Network Operator is not installed") from None


def _node_policies(outputs: Outputs) -> list[_Policy]:
    """The operator has them from 26.4 on. A role that was written for an older one is refused, and not told that."""
    if "HTTP 403" in outputs.raw(NODE_POLICIES).stderr:
        raise Unsupported("the role may not list nicnodepolicies")
    return items(outputs, NODE_POLICIES, _Policy)


def parse_policies(outputs: Outputs) -> Iterator[NicPolicy]:
    return map(_row, outputs.once(_policies))


def parse_node_policies(outputs: Outputs) -> Iterator[NicPolicy]:
    return map(_row, outputs.once(_node_policies))


def _row(policy: _Policy) -> NicPolicy:
    status, driver = policy.status, policy.spec.get(_DRIVER, {}).get("version")
    current = all(each.observed_generation in (None, policy.metadata.generation) for each in status.conditions)
    return NicPolicy(policy.metadata.name, status.state, driver, current, status.reason or None)


def _all_policies(outputs: Outputs) -> dict[str, _Policy]:
    """By name. That of a node policy has its kind in front, since the two kinds may share one."""
    found = {each.metadata.name: each for each in outputs.once(_policies)}
    try:
        of_nodes = outputs.once(_node_policies) if outputs.device else []
    except Unsupported:
        outputs.do_without(NODE_POLICIES)
        return found
    return found | {f"NicNodePolicy {each.metadata.name}": each for each in of_nodes}


def parse_states(outputs: Outputs) -> Iterator[NicPolicyState]:
    for name, policy in _all_policies(outputs).items():
        for each in policy.status.applied_states:
            yield NicPolicyState(name, each.name, each.state, each.message or None)


def parse_config(outputs: Outputs) -> Iterator[ConfigEntry]:
    for name, policy in _all_policies(outputs).items():
        yield from _lines((name,), policy.spec)


def _lines(block: tuple[str, ...], members: dict[str, Any]) -> Iterator[ConfigEntry]:
    for name, value in members.items():
        if isinstance(value, dict):
            yield ConfigEntry(block, name)
            yield from _lines((*block, name), value)
        else:
            for item in value if isinstance(value, list) else [value]:
                text = item if isinstance(item, str) else msgspec.json.encode(item, order="sorted").decode()
                yield ConfigEntry(block, " ".join((name, *text.split())))


class _Container(Object, frozen=True):
    name: str
    image: str


class _Waiting(Object, frozen=True):
    reason: str | None = None


class _ContainerStatus(Object, frozen=True):
    name: str
    ready: bool = False
    state: dict[str, _Waiting] = field(default_factory=dict)


class _PodSpec(Object, frozen=True):
    containers: tuple[_Container, ...]
    node_name: str | None = None


class _PodStatus(Object, frozen=True):
    container_statuses: tuple[_ContainerStatus, ...] = ()


class _Pod(Object, frozen=True):
    metadata: Metadata
    spec: _PodSpec
    status: _PodStatus = _PodStatus()


def _with_owner_label(pod: _Pod) -> _Pod:
    labels = {name: text for name, text in pod.metadata.labels.items() if name == _OWNER}
    return replace(pod, metadata=replace(pod.metadata, labels=labels))


DRIVER_PODS = listing(
    "/api/v1/pods?labelSelector=nvidia.com/ofed-driver",
    "pods",
    _Pod,
    Fields(
        entries="items",
        columns="metadata.deletionTimestamp metadata.labels spec" + under("status.containerStatuses", "name ready"),
        counters="status.containerStatuses.state",
        noise={"new with each pod": "metadata.name metadata.generation"},
    ),
    _with_owner_label,
)


def parse_driver_pods(outputs: Outputs) -> Iterator[DriverPod]:
    # Listing pods shows their variables too, so a careful role may leave it out.
    if "HTTP 403" in outputs.raw(DRIVER_PODS).stderr:
        raise Unsupported("the role may not list pods")
    pods = [pod for pod in items(outputs, DRIVER_PODS, _Pod) if not pod.metadata.deletion_timestamp]
    for node, pod in {pod.spec.node_name: pod for pod in pods if pod.spec.node_name}.items():
        container = min(pod.spec.containers, key=lambda each: each.name != _DRIVER_CONTAINER)
        status = next((each for each in pod.status.container_statuses if each.name == container.name), None)
        reason = next((each.reason for each in status.state.values()), None) if status else None
        version = container.image.partition("@")[2] or container.image.rpartition("/")[2].partition(":")[2]
        owner = pod.metadata.labels.get(_OWNER, "")
        policy = owner.removeprefix(_OF_A_NODE_POLICY) if owner.startswith(_OF_A_NODE_POLICY) else None
        yield DriverPod(node, version, bool(status and status.ready), reason, policy)
