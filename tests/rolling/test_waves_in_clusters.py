"""snapval order --waves, on InfiniBand, servers and Kubernetes."""

import pytest

import snapval
from benchmark.recording import write_inventory
from benchmark.subnet import write_subnet
from snapval.collect.collector import Collector, Watcher
from snapval.collect.recording.replay import Replay
from snapval.fabric import Fabric
from snapval.inventory.formats import load_inventory
from snapval.judge.standing import readiness
from snapval.state import IB_ERRORS, IbCounters, Pool
from tests.infiniband import recorded
from tests.judging import Staged
from tests.platforms.kubernetes.cluster import Cluster
from tests.rolling.waves import plan_waves
from tests.servers import cluster

SWITCHES = ["spine01", "spine02", "leaf01", "leaf02", "leaf03", "leaf04"]


def test_a_subnet_keeps_a_manager_and_the_way_in_goes_alone():
    staged = recorded.window("quiet")
    planner = plan_waves(staged, [*SWITCHES, "sm01", "sm02", "gpu02", "gpu03"], at_most="100%")
    assert not planner.blocked
    assert ["leaf01"] in planner.waves and planner.waves[-1] == ["sm01"]
    assert "sm01 goes alone: snapval reads its InfiniBand subnet through it." in planner.notes.values()
    assert max(map(len, planner.waves)) > 1
    for wave in planner.waves:
        assert readiness(Fabric(staged.after), staged.inventory, wave, hitless=False, min_capacity=50).verdict == "pass"


def test_the_last_manager_and_its_leaf_cannot_go():
    blocked = plan_waves(recorded.window("sm_standby_lost"), [*SWITCHES, "sm01"]).blocked
    assert blocked.keys() == {"leaf01", "sm01"}
    assert all("without a subnet manager" in reason for reason in blocked.values())


def test_the_rails_of_the_same_servers_go_together(tmp_path):
    write_subnet(tmp_path, 1 + 8 * 95, "pre", rails=True)  # Three groups of servers, each on one leaf of each rail.
    inventory = load_inventory(tmp_path / "inventory.yaml")
    snapshot = Collector(Replay(tmp_path / "pre"), Pool(), Watcher()).snapshot(inventory.devices)
    leaves = [f"leaf{number}" for number in range(2, 25)]
    waves = plan_waves(Staged(snapshot, snapshot, inventory), leaves, at_most="50%").waves
    groups = [{(int(leaf[4:]) - 1) % 3 for leaf in wave} for wave in waves]
    assert (groups, list(map(len, waves))) == ([{0}, {0}, {1}, {2}], [1, 6, 8, 8])


def test_a_server_on_two_leaves_keeps_one():
    two, three = (
        plan_waves(cluster.window(count=2, rails=rails), ["leaf1", "leaf2"], done=["leaf1"], at_most=2, min_capacity=0)
        for rails in (2, 3)
    )
    assert (two.waves, three.waves) == ([["leaf1"], ["leaf2"]], [["leaf1", "leaf2"]])


@pytest.mark.parametrize(("at_most", "sizes"), [("10%", [1] * 6), ("50%", [1, 3, 2]), (4, [1, 4, 1])])
def test_servers_count_against_the_limit(at_most, sizes):
    servers = [f"gpu{number}" for number in range(1, 7)]
    waves = plan_waves(cluster.window(count=6, rails=1), servers, at_most=at_most).waves
    assert list(map(len, waves)) == sizes


def test_a_kubernetes_cluster_keeps_its_capacity_and_its_control_plane(tmp_path):
    k8s = Cluster([*(f"cp{n}" for n in (1, 2, 3)), *(f"gpu{n}" for n in range(1, 8))])
    for name in ("cp1", "cp2", "cp3"):
        k8s.nodes[name]["spec"]["taints"] = [{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}]
    k8s.nodes["gpu7"]["spec"]["unschedulable"] = True
    k8s.record(tmp_path / "pre" / "k8s")
    write_inventory(tmp_path, {"k8s": {"platform": "kubernetes"}})
    snapval.pre("CHG", expect=["restart cp*,gpu*", "configure k8s"], replay="pre")
    waves = snapval.waves("CHG", at_most="100%")
    assert list(map(",".join, waves)) == ["k8s", "cp1", "cp2,gpu1,gpu2,gpu3", "cp3,gpu4,gpu5,gpu6", "gpu7"]
    assert snapval.ready(waves[2], replay="pre", min_capacity=50).verdict == "pass"


@pytest.mark.parametrize("wave", [["leaf02", "leaf03"], ["spine01", "leaf02", "leaf03"]])
def test_infiniband_switches_that_restart_together_pass_and_hide_no_fault(wave):
    """A switch's own counters start again with it, so a link between two of the wave counts nothing."""
    quiet = recorded.window("quiet")
    network, plan = Fabric(quiet.after).infiniband, f"restart {','.join(wave)}"

    def downed(ports):
        ends = (network.ports[port].end for port in ports)
        return [IbCounters(network.survey.links[end].guid, end.number, (("LinkDownedCounter", 1),)) for end in ends]

    facing = [port for port, far in network.cables.items() if far.device in wave and port.device not in wave]
    staged = quiet.add("sm01", IB_ERRORS, *downed(facing))
    recorded.assert_objections(staged.judge(plan))
    other = next(ends for ends in network.cables.items() if {end.device for end in ends} == {"leaf01", "spine02"})
    recorded.assert_objections(staged.add("sm01", IB_ERRORS, *downed(other)).judge(plan), "unintended: Link leaf01")

    # leaf04 lost no more than its links to a spine that restarted.
    recorded.assert_objections(staged.judge(plan, "restart leaf04"), "missing: .*leaf04 did not restart")
