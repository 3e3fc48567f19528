"""NVIDIA's Network Operator: its policy, and the driver that it loads on each node."""

from collections.abc import Iterator
from typing import Any

from snapval.checks.kubernetes.causes import NO_DRIVER, OUT_OF_SERVICE, POLICY_GONE, node_or_driver_down, operator_state
from snapval.explain import Batch, Check, FieldChange, Observation, Reason, Rule, any_of, current, happened
from snapval.explain.observation import observed
from snapval.explain.reasons import Planned, device_did
from snapval.fabric import Fabric, Subject, events, subjects
from snapval.fabric.clusters import node_policy
from snapval.fabric.events import ADDED, DRIVER_LOADED, DRIVER_STALLED, NOT_READY, REMOVED, Event
from snapval.result import Severity
from snapval.state import (
    DRIVER_PODS,
    KUBE_NODES,
    NIC_NODE_POLICIES,
    NIC_POLICIES,
    NIC_POLICY_STATES,
    DriverPod,
    NicPolicy,
    NicPolicyState,
    Table,
)

_UNSEEN_BY_OPERATOR, _OTHER_DRIVER = Event("not acted on"), Event("other driver")
_DONE, _FAILED, _IGNORED, _READY = "upgrade-done", "upgrade-failed", "ignore", "ready"

_UPGRADE_FAILED = Batch("The driver upgrade failed on {devices}", "node")
_UPGRADING = Batch("The driver upgrade is not finished on {devices}", "node")
_NO_DRIVER = Batch("The RDMA driver is not ready on {devices}", "node")
_RUNS_OTHER = Batch("The driver on {devices} is {runs}, though the policy asks for {wanted}", "node")


def _policy_edited(change: FieldChange[Any]) -> Reason:
    """The cluster's configuration is the policy."""
    clusters = list(map(subjects.device, change.window.after.clusters.names))
    versions = happened([*clusters, *_node_policies(change.window.after)], events.VERSION)
    return any_of(versions, *(Planned(each.fact(events.CONFIGURED)) for each in clusters))


def _node_policies(fabric: Fabric) -> list[Subject]:
    held = (each for side in (fabric, fabric.other) for each in side.snapshot.all_rows(NIC_NODE_POLICIES))
    return list(dict.fromkeys(node_policy(cluster, row.name) for cluster, row in held))


def _policy_went(change: FieldChange[Any]) -> Reason:
    after = change.window.after
    return any_of(device_did(after.clusters.names, POLICY_GONE), happened(_node_policies(after), POLICY_GONE))


def _why_no_pod(change: FieldChange[DriverPod]) -> Reason:
    clusters = change.window.after.clusters.names
    return any_of(
        happened(change.device, *OUT_OF_SERVICE, DRIVER_STALLED),
        _policy_went(change),
        happened((operator_state(cluster, "state-OFED") for cluster in clusters), REMOVED),
    )


class Operator(Check):
    """The Network Operator's policies or one of their parts went away, or a node runs another driver. As a fault: a
    policy or a part is not ready, or a node's driver is not ready, is not the policy's or is still being upgraded.
    """

    tables = (NIC_POLICIES, NIC_NODE_POLICIES, NIC_POLICY_STATES, DRIVER_PODS, KUBE_NODES)
    covers = {
        NIC_POLICIES: ("state", "current"),
        NIC_NODE_POLICIES: ("state", "current"),
        DRIVER_PODS: ("ready",),
        KUBE_NODES: ("driver_upgrade", "awaits_driver"),
    }
    rules = (
        Rule(NIC_POLICIES, ADDED, ends=POLICY_GONE, because=_policy_edited),
        Rule(
            NIC_POLICIES,
            REMOVED,
            Severity.OUTAGE,
            title="The NicClusterPolicy of {devices} is gone, so no driver or device plugin is deployed",
            event=POLICY_GONE,
        ),
        Rule(NIC_NODE_POLICIES, ADDED, ends=POLICY_GONE, because=_policy_edited),
        Rule(NIC_NODE_POLICIES, REMOVED, Severity.DEGRADED, event=POLICY_GONE, because=_policy_edited),
        *(
            Rule(
                table,
                "driver",
                title=f"The driver that {whose} asks for changed from {{old}} to {{new}}",
                event=events.VERSION,
                because=lambda change: Planned(change.device.fact(events.CONFIGURED)),
                words=lambda change: [change.before, change.after],
            )
            for table, whose in ((NIC_POLICIES, "{devices}"), (NIC_NODE_POLICIES, "{what}"))
        ),
        # Each release of the operator lists other parts, and most are ignored.
        Rule(NIC_POLICY_STATES, ADDED, because=_policy_edited, unless=lambda change: change.row.state == _IGNORED),
        Rule(
            NIC_POLICY_STATES,
            "state",
            title="The operator now deploys {what} on {devices}",
            event=ADDED,
            because=_policy_edited,
            unless=lambda change: change.before != _IGNORED,
        ),
        *(
            Rule(
                NIC_POLICY_STATES,
                field,
                Severity.DEGRADED,
                title=Batch("{what} of the operator on {devices} {is} no longer deployed", "part"),
                event=REMOVED,
                to=to,
                because=_policy_went,
                unless=lambda change: change.rows.before.state == _IGNORED,  # type: ignore[union-attr]
            )
            for field, to in (("state", _IGNORED), (REMOVED, None))
        ),
        Rule(
            DRIVER_PODS,
            "version",
            label="The driver",
            event=DRIVER_LOADED,
            because=lambda change: any_of(
                _policy_edited(change), happened(change.device, events.NODE_SOFTWARE, events.VERSION)
            ),
        ),
        Rule(DRIVER_PODS, "node_policy", label="The NicNodePolicy", because=_policy_edited),
        Rule(
            DRIVER_PODS,
            ADDED,
            title="A driver pod now runs on {devices}",
            event=DRIVER_LOADED,
            because=lambda change: any_of(change.device.fact(events.JOINED), _policy_edited(change)),
        ),
        Rule(DRIVER_PODS, REMOVED, Severity.OUTAGE, title=_NO_DRIVER, event=NO_DRIVER, because=_why_no_pod),
    )

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        for cluster in filter(lambda name: fabric.has(name, NIC_POLICIES), sorted(fabric.clusters.names)):
            states = list(fabric.snapshot.rows(cluster, NIC_POLICY_STATES))
            policies = list(fabric.snapshot.rows(cluster, NIC_POLICIES))
            pods = fabric.snapshot.rows(cluster, DRIVER_PODS)
            if not (policies or fabric.clusters.drivers(cluster) or any(pod.node_policy for pod in pods)):
                title = f"{cluster} has the Network Operator but no NicClusterPolicy, so no driver is deployed"
                yield observed(subjects.device(cluster), POLICY_GONE, title, Severity.DEGRADED)
            parts = happened((operator_state(cluster, each.name) for each in states), NOT_READY)
            for table in (NIC_POLICIES, NIC_NODE_POLICIES):
                for policy in fabric.snapshot.rows(cluster, table):
                    yield from _of_a_policy(cluster, table, policy, parts)
            yield from (_of_a_state(fabric, cluster, each) for each in states if each.state not in (_READY, _IGNORED))
        yield from _of_drivers(fabric)


def _of_a_policy(
    cluster: str, table: Table[NicPolicy], policy: NicPolicy, because: Reason | None
) -> Iterator[Observation]:
    subject = Subject("policy", cluster, policy.name) if table is NIC_POLICIES else node_policy(cluster, policy.name)
    named = f"{table.noun} {policy.name} of {cluster}"
    if policy.state is None or not policy.current:
        title = f"The operator has not acted on {named}"
        yield observed(subject, _UNSEEN_BY_OPERATOR, title, Severity.DEGRADED, table=table.name)
    elif policy.state not in (_READY, _IGNORED):
        yield observed(
            subject,
            NOT_READY,
            f"{named} is {policy.state}" + (f": {policy.reason}" if policy.reason else ""),
            Severity.DEGRADED,
            because,
            table=table.name,
        )


def _of_a_state(fabric: Fabric, cluster: str, row: NicPolicyState) -> Observation:
    """A part is a set of pods on every node, and all but the driver's wait for the driver. An error is its own."""
    return observed(
        operator_state(cluster, row.name),
        NOT_READY,
        f"{row.name} of the Network Operator on {cluster} is {row.state}" + (f": {row.message}" if row.message else ""),
        Severity.DEGRADED,
        node_or_driver_down(fabric.clusters.members(cluster)) if row.state == "notReady" else None,
        amount=2 if row.state == "error" else 1,
        table=NIC_POLICY_STATES.name,
    )


def _of_drivers(fabric: Fabric) -> Iterator[Observation]:
    wanted = {cluster: fabric.clusters.drivers(cluster) for cluster in fabric.clusters.names}
    for server, (cluster, node) in fabric.clusters.nodes.items():
        device, common = subjects.device(server), {"others": [cluster], "table": KUBE_NODES.name}
        pod, down = next(iter(fabric.clusters.rows_of(server, DRIVER_PODS)), None), happened(device, *OUT_OF_SERVICE)
        upgrading = any_of(down, device.fact(DRIVER_STALLED))
        if node.driver_upgrade not in (None, _DONE):
            failed, shown = node.driver_upgrade == _FAILED, [current(server, "state", node.driver_upgrade)]
            title, amount = (_UPGRADE_FAILED, 2) if failed else (_UPGRADING, 1)
            yield observed(
                device, DRIVER_STALLED, title, Severity.DEGRADED, down, amount=amount, evidence=shown, **common
            )
        if node.awaits_driver or (pod and not pod.ready):
            shown = [current(server, "driver pod", pod.reason)] if pod and pod.reason else []
            yield observed(device, NO_DRIVER, _NO_DRIVER, Severity.OUTAGE, upgrading, evidence=shown, **common)
        elif pod and (version := wanted[cluster].get(pod.node_policy)) and not pod.runs(version):
            title = _RUNS_OTHER.about(runs=pod.version, wanted=version)
            yield observed(device, _OTHER_DRIVER, title, Severity.DEGRADED, upgrading, **common)
