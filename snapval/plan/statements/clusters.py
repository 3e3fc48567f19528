"""What `upgrade` means for a Kubernetes cluster."""

from functools import partial

from snapval.explain import Window
from snapval.fabric import Fabric, subjects
from snapval.fabric.clusters import node_policy
from snapval.fabric.events import BOUNCED, VERSION
from snapval.plan.terms import Outcome, Promise, Terms, in_part, unseen
from snapval.state import ADAPTERS, DRIVER_PODS, NIC_NODE_POLICIES, NIC_POLICIES
from snapval.words import count, listing


def upgrade_driver(baseline: Fabric, cluster: str, version: str | None) -> Terms:
    """A cluster's version is that of the RDMA driver which its operator loads."""
    nodes = baseline.clusters.members(cluster)
    return Terms(
        f"the driver of {cluster} from {_driver(baseline, cluster) or 'an unknown version'} to "
        f"{version or 'any other version'}; the links of {count(len(nodes), 'node')} may reset; all must run it",
        [Promise(subjects.device(cluster), "version", partial(_driver_upgraded, cluster, version))],
        [subjects.device(node).fact(BOUNCED) for node in nodes],
    )


def _driver(fabric: Fabric, cluster: str) -> str:
    return listing(set(fabric.clusters.drivers(cluster).values()))


def _driver_upgraded(cluster: str, wanted: str | None, window: Window) -> Outcome:
    """With several policies, a version that is named must be that of all."""
    old, new = (side.clusters.drivers(cluster) for side in (window.before, window.after))
    pods = {server: pod for holder, server, pod in window.after.clusters.rows(DRIVER_PODS) if holder == cluster}
    tables = [NIC_POLICIES, *([NIC_NODE_POLICIES] if any(pod.node_policy for pod in pods.values()) else [])]
    if not all(window.comparison.comparable(cluster, table) for table in tables):
        return unseen(f"the driver of {cluster}")
    asked = [policy for policy, version in new.items() if (version == wanted if wanted else version != old.get(policy))]
    if not asked:
        now = _driver(window.after, cluster) or "no driver"
        return Outcome(False, f"the policy of {cluster} {'still ' if new == old else ''}asks for {now}")
    accounts = [(node_policy(cluster, each) if each else subjects.device(cluster)).fact(VERSION) for each in asked]
    if wanted and (others := [policy or "the NicClusterPolicy" for policy in new if policy not in asked]):
        return in_part(f"driver {wanted} is not yet asked for by {listing(others)}", accounts)
    # A node's label still says upgrade-done from the last upgrade, until the operator has seen this one.
    due = {server: new[pod.node_policy] for server, pod in pods.items() if pod.node_policy in asked}
    if not due:
        return Outcome(None, f"which driver the nodes of {cluster} run could not be seen: no pod is listed", accounts)
    driver = listing(set(due.values()))
    if behind := [server for server in due if not (pods[server].ready and pods[server].runs(due[server]))]:
        return in_part(f"driver {driver} does not run yet on {listing(behind)}", accounts)
    if stale := [server for server in due if _has_the_old_module(server, due[server], window)]:
        text = f"the pod of driver {driver} is ready, but the old driver is loaded on {listing(stale)}"
        return in_part(text, accounts)
    return Outcome(True, f"driver {driver} runs on {count(len(due), 'node')} of {cluster}", accounts)


def _has_the_old_module(server: str, driver: str, window: Window) -> bool:
    """A server that is read itself has the last word. The image 25.07-0.9.7.0-0 loads the module 25.07-0.9.7."""
    old, new = (
        {row.driver_version for row in side.snapshot.rows(server, ADAPTERS) if row.driver == "mlx5_core"}
        for side in (window.before, window.after)
    )
    return any(version and version not in driver for version in old & new)
