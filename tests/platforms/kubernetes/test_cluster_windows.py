"""Windows on a recorded cluster, from kubectl's output to the findings."""

import copy
import json
import re

import pytest

import snapval
from snapval.state import ADAPTERS, Adapter, DeviceState, Reading, Status
from tests.accounting.samples import Sample, unaccounted
from tests.judging import Staged, changed, recorded
from tests.platforms.kubernetes.cluster import AWAITS, GPUS, NEW, OLD, SECRET, SHARED, VFS, Cluster, node
from tests.platforms.test_frr_corpus import CORPUS

INVENTORY = "devices:\n  k8s: {platform: kubernetes}\n"
BEHIND = f"The driver on gpu01, gpu02 and gpu03 is {OLD}-ubuntu22.04-amd64, though the policy asks for {NEW}"
NOT_YET = f"Not done: driver {NEW} does not run yet on"


@pytest.fixture
def stage(tmp_path):
    def stage(edit, before=None):
        (before or Cluster()).record(tmp_path / "pre" / "k8s")
        edit(after := copy.deepcopy(before) or Cluster())
        after.record(tmp_path / "post" / "k8s")
        (tmp_path / "inventory.yaml").write_text(INVENTORY)
        return recorded(tmp_path)

    return stage


def lines(result):
    return [f"{each.class_} {each.severity}: {each.title}" for each in result.findings if each.class_ != "intended"]


def nothing(cluster):
    pass


def upgrade_driver(cluster):
    cluster.ask_for_driver(NEW)
    for name in cluster.nodes:
        cluster.load_driver(name, NEW)


def upgrade_fails(cluster):
    upgrade_driver(cluster)
    cluster.stall_upgrade("gpu02", "upgrade-failed")


def operator_asleep(cluster):
    cluster.ask_for_driver(NEW)


def reboot(cluster):
    cluster.nodes["gpu02"]["status"]["nodeInfo"]["bootID"] = "another"


def new_kernel(cluster):
    reboot(cluster)
    cluster.nodes["gpu02"]["status"]["nodeInfo"]["kernelVersion"] = "6.8.0-52"


def reboot_without_rdma(cluster):
    reboot(cluster)
    cluster.offer("gpu02", {SHARED: "0"})


def cordon(cluster):
    taint = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
    cluster.nodes["gpu02"]["spec"] = {"unschedulable": True, "taints": [taint]}


def power_off(cluster):
    cluster.nodes["gpu02"]["status"]["conditions"][1] |= {"status": "Unknown", "reason": "NodeStatusUnknown"}
    cluster.pods["gpu02"]["status"]["containerStatuses"][0]["ready"] = False
    cluster.set_state("state-OFED", "notReady")


def drain_and_power_off(cluster):
    cordon(cluster)
    power_off(cluster)


def delete_node(cluster):
    del cluster.nodes["gpu02"], cluster.pods["gpu02"], cluster.sriov["gpu02"]


def delete_policy(cluster):
    cluster.objects["nicclusterpolicies"].clear()
    cluster.pods.clear()
    for name in cluster.nodes:
        cluster.offer(name, {SHARED: "0"})


def plugin_removed(cluster):
    cluster.set_state("state-RDMA-device-plugin", "ignore")
    for name in cluster.nodes:
        cluster.offer(name, {SHARED: "0"})


def sriov_fails(cluster):
    cluster.sriov["gpu03"]["status"] |= {"syncStatus": "Failed", "lastSyncError": "cannot allocate memory"}
    cluster.sriov["gpu03"]["status"]["interfaces"][0]["numVfs"] = 0
    cluster.offer("gpu03", {VFS: "0"})


def smaller_mtu(cluster):
    cluster.sriov["gpu03"]["status"]["interfaces"][0]["mtu"] = 1500


def driver_missing(cluster):
    cluster.nodes["gpu01"]["metadata"]["labels"][AWAITS] = "true"
    cluster.offer("gpu01", {SHARED: "0"})
    cluster.set_state("state-OFED", "notReady")


def gpu_lost_while_drained(cluster):
    cordon(cluster)
    cluster.offer("gpu02", {GPUS: "7"})


def variable_changed(cluster):
    cluster.policy["spec"]["ofedDriver"]["env"][2]["value"] = "false"


@pytest.mark.parametrize(
    ("edit", "plan", "expected"),
    [
        (nothing, [], []),
        (upgrade_driver, [f"upgrade k8s to {NEW}"], []),
        (upgrade_driver, ["configure k8s"], []),
        (upgrade_driver, [], [f"unintended notice: The driver that k8s asks for changed from {OLD} to {NEW}"]),
        (upgrade_fails, ["configure k8s"], ["unintended outage: The driver upgrade failed on gpu02"]),
        (nothing, ["upgrade k8s"], [f"missing notice: Not done: the policy of k8s still asks for {OLD}"]),
        (operator_asleep, ["configure k8s"], [f"unintended degraded: {BEHIND}"]),
        (
            operator_asleep,
            ["upgrade k8s"],
            [f"unintended degraded: {BEHIND}", f"missing notice: {NOT_YET} gpu01, gpu02 and gpu03"],
        ),
        (
            upgrade_fails,
            ["upgrade k8s"],
            ["unintended outage: The driver upgrade failed on gpu02", f"missing notice: {NOT_YET} gpu02"],
        ),
        (reboot, ["restart gpu02"], []),
        (reboot, [], ["unintended degraded: gpu02 rebooted"]),
        (nothing, ["restart gpu02"], ["missing notice: Not done: gpu02 did not restart"]),
        (new_kernel, ["upgrade gpu02 to 6.8.0-52"], []),
        (new_kernel, ["restart gpu02"], ["unintended notice: The kernel of gpu02 changed from 5.15.0-130 to 6.8.0-52"]),
        (
            reboot_without_rdma,
            ["restart gpu02"],
            [f"unintended outage: Allocatable {SHARED} on gpu02 went from 1,000 to 0"],
        ),
        (cordon, ["drain gpu02"], []),
        (cordon, [], ["unintended degraded: Kubernetes node gpu02 is cordoned"]),
        (drain_and_power_off, ["drain gpu02"], []),
        (power_off, [], ["unintended outage: Kubernetes node gpu02 is not ready"]),
        (
            gpu_lost_while_drained,
            ["drain gpu02"],
            [f"unintended degraded: Allocatable {GPUS} on gpu02 went from 8 to 7"],
        ),
        (delete_node, [], ["unintended outage: gpu02 left the Kubernetes cluster"]),
        (delete_node, ["remove device gpu02"], []),
        (
            delete_policy,
            ["configure k8s"],
            ["unintended outage: The NicClusterPolicy of k8s is gone, so no driver or device plugin is deployed"],
        ),
        (
            plugin_removed,
            [],
            ["unintended outage: Part state-RDMA-device-plugin of the operator on k8s is no longer deployed"],
        ),
        (sriov_fails, [], ["unintended outage: SR-IOV could not be configured on gpu03"]),
        (
            smaller_mtu,
            [],
            ["unintended degraded: The mtu of SR-IOV port 0000:18:00.0 on gpu03 changed from 9000 to 1500"],
        ),
        (driver_missing, [], ["unintended outage: The RDMA driver is not ready on gpu01"]),
        (variable_changed, ["configure k8s"], []),
        (variable_changed, [], ["unintended notice: The configuration of k8s changed in 2 lines"]),
    ],
)
def test_each_cause_is_one_finding(stage, edit, plan, expected):
    assert lines(stage(edit).judge(*plan)) == expected


def test_a_node_that_joins_as_planned_passes(stage):
    assert lines(stage(delete_node).backwards().judge("add device gpu02")) == []


def test_uncordoning_is_undraining(stage):
    assert lines(stage(cordon).backwards().judge("undrain gpu02")) == []


def test_an_upgrade_is_unverified_if_no_pod_shows_the_driver(stage):
    (before := Cluster()).pods.clear()
    assert stage(operator_asleep, before).judge("upgrade k8s").verdict == "inconclusive"


def test_a_dead_adapter_and_the_resource_that_it_offered_are_one_finding(stage):
    window = stage(lambda cluster: cluster.offer("gpu02", {VFS: "0"}), Cluster(domain=".cluster.example"))
    up = Adapter("mlx5_0", "mlx5_0", 1, "ethernet", "active", "linkup")
    assert up.works
    spare = changed(up, name="mlx5_1", rdma_device="mlx5_1")

    def with_server(snapshot, adapter):
        reading = Reading(Status.COLLECTED, "", snapshot.pool[ADAPTERS].pack([adapter, spare]))
        return snapshot.updated({"GPU02": DeviceState("host", readings={ADAPTERS.name: reading})})

    down = changed(up, state="down", physical="disabled")
    result = Staged(with_server(window.before, up), with_server(window.after, down), window.inventory).judge()
    [finding] = [each for each in result.findings if each.class_ == "unintended"]
    assert "GPU02:mlx5_0" in finding.title
    assert any(VFS in effect.title for effect in finding.effects)


def test_nodes_whose_short_names_are_the_same_stay_apart(stage):
    before = Cluster(names=("gpu01.rack1", "gpu01.rack2"))
    window = stage(lambda cluster: cluster.nodes["gpu01.rack2"]["spec"].update(unschedulable=True), before)
    assert lines(window.judge()) == ["unintended degraded: Kubernetes node gpu01.rack2 is cordoned"]


def test_the_empty_list_that_kubectl_prints_when_refused_is_no_empty_cluster(stage):
    def refused(cluster):
        for objects in cluster.objects.values():
            objects.clear()

    result = stage(refused).judge()
    assert result.verdict != "pass"
    assert not any("left the Kubernetes cluster" in line for line in lines(result))


def test_no_secret_is_stored_or_recorded(tmp_path):
    Cluster().record(tmp_path / "saved" / "k8s")
    (tmp_path / "inventory.yaml").write_text(INVENTORY)
    kept = tmp_path / "kept"
    options = {"inventory": tmp_path / "inventory.yaml", "replay": tmp_path / "saved", "record": kept / "pre"}
    kept.mkdir()
    assert snapval.pre("CHG", db=kept / "db", **options).verdict == "pass"
    files = [path for path in kept.rglob("*") if path.is_file()]
    assert len(files) > 4
    assert not [path for path in files if SECRET.encode() in path.read_bytes()]
    assert not unaccounted([Sample.recorded("kubernetes", kept / "pre" / "k8s")])


def test_a_node_without_a_status_is_not_ready(stage):
    def bare(cluster):
        cluster.nodes["gpu04"] = {"metadata": node("gpu04")["metadata"]}

    assert "unintended outage: Kubernetes node gpu04 is not ready" in lines(stage(bare).health())


@pytest.mark.skipif(not CORPUS.is_dir(), reason="needs the corpus; SNAPVAL_CORPUS says where it is")
def test_what_a_real_server_printed(stage):
    def real(cluster):
        for plural, name in (
            ("nodes", ""),
            ("nicclusterpolicies", "_notready"),
            ("sriovnetworknodestates", "_inprogress"),
        ):
            path = CORPUS / "ai" / "kubernetes" / "apiserver-1.34" / f"{plural}{name}.json"
            cluster.objects[plural] = dict(enumerate(json.loads(path.read_text())["items"]))
        cluster.pods.clear()

    assert lines(stage(real).health()) == ["unintended outage: Kubernetes nodes gpu01 and gpu02 are not ready"]


STORAGE = "24.10-0.7.0.0-0"


def with_a_node_policy():
    (cluster := Cluster()).add_node_policy("storage", STORAGE, "gpu03")
    return cluster


def upgrade_storage(cluster, *loaded):
    cluster.objects["nicnodepolicies"]["storage"]["spec"]["ofedDriver"]["version"] = NEW
    for name in loaded:
        cluster.load_driver(name, NEW)


def storage_fails(cluster):
    cluster.objects["nicnodepolicies"]["storage"]["status"] |= {"state": "error", "reason": "nodes overlap"}


@pytest.mark.parametrize(
    ("edit", "plan", "expected"),
    [
        (nothing, [], []),
        (lambda cluster: upgrade_storage(cluster, "gpu03"), ["upgrade k8s"], []),
        (lambda cluster: upgrade_storage(cluster, "gpu03"), [], [f"storage.* changed from {STORAGE} to {NEW}"]),
        (lambda cluster: upgrade_storage(cluster, "gpu03"), [f"upgrade k8s to {NEW}"], ["by the NicClusterPolicy"]),
        (upgrade_storage, ["upgrade k8s"], ["The driver on gpu03 is", f"{NOT_YET} gpu03"]),
        (lambda cluster: cluster.load_driver("gpu03", OLD), [], ["driver.* gpu03", f"asks for {STORAGE}"]),
        (storage_fails, [], ["NicNodePolicy storage of k8s is error: nodes overlap"]),
    ],
)
def test_a_node_is_held_to_the_policy_that_deploys_its_driver(stage, edit, plan, expected):
    found = lines(stage(edit, with_a_node_policy()).judge(*plan))
    assert len(found) == len(expected) and all(any(re.search(each, line) for line in found) for each in expected), found


def test_node_policies_alone_deploy_a_driver(stage):
    (cluster := Cluster()).add_node_policy("all", OLD, *cluster.nodes)
    cluster.objects["nicclusterpolicies"].clear()
    assert lines(stage(nothing, cluster).judge()) == []


def test_node_policies_that_were_not_read_raise_no_alarm_and_verify_no_upgrade(stage):
    del (cluster := with_a_node_policy()).objects["nicnodepolicies"]
    staged = stage(nothing, cluster)
    assert lines(staged.judge()) == []
    assert staged.judge("upgrade k8s").verdict == "inconclusive"
