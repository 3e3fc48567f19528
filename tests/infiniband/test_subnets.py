"""Hosts on several subnets, such as an HGX server with its private NVLink subnet. The extra output is written."""

import json
import shutil

import pytest

from snapval.fabric import Fabric
from snapval.judge.standing import readiness
from snapval.state import IB_LINKS, IB_NODES, IbLink, IbNode
from tests.infiniband.recorded import HOSTS, Recording, assert_objections, host, objections

UNNAMED = (host("gpu02"), host("sm01"), host("sm02"))
either_inventory = pytest.mark.parametrize("hosts", [HOSTS, UNNAMED], ids=["named", "unnamed"])
CARD = 0xA00
NO_ANSWER = "sminfo: iberror: failed: query\n"


def guid(number):
    return f"0x{number:016x}"


def add_output(folder, program, port, text, status=0):
    manifest = json.loads((folder / "manifest.json").read_text())
    stem = program.replace(" --", "_").replace(" -", "_").replace("-", "_")
    earlier = sum(name.split(".")[0] == stem for name in manifest["commands"])
    name = f"{stem}.{earlier + 1}.txt" if earlier else f"{stem}.txt"
    (folder / name).write_text(text)
    manifest["commands"][name] = {"command": f"{program} -C {port} -P 1", "exit_status": status}
    (folder / "manifest.json").write_text(json.dumps(manifest))


def add_card(folder, ports=4, state="Active", manager=True, activity=900, sminfo=True):
    """A card whose first port manages the subnet that all its ports are on."""
    for n in range(ports):
        lid, sm_lid = (n + 1, 1) if state == "Active" else (65535, 0)
        fields = f"State: {state}|Physical state: LinkUp|Rate: 100|Base lid: {lid}|SM lid: {sm_lid}|Link layer: IB"
        fields += f"|Capability mask: {2 if manager and not n else 0:#x}|Port GUID: {guid(CARD + n)}"
        head = f"Number of ports: 1|Firmware version: 28.47|Node GUID: {guid(CARD + n)}|System image GUID: {guid(CARD)}"
        with (folder / "ibstat.txt").open("a") as file:
            file.write(f"CA 'mlx5_{n + 2}'|{head}|Port 1:|{fields}\n".replace("|", "\n\t"))
        answer = f"sm lid 1 sm guid {CARD:#x}, activity count {activity} priority 15 state 3 SMINFO_MASTER\n"
        refused = n > 1 or not sminfo
        text = "sminfo: iberror: failed: Failed to open port\n" if refused else answer if manager else NO_ANSWER
        add_output(folder, "sminfo", f"mlx5_{n + 2}", text, 255 if refused or not manager else 0)


def hgx(tmp_path, name="quiet", on="gpu02", ports=4, sminfo=True, **after):
    recording = Recording(name, tmp_path)
    add_card(tmp_path / "pre" / on, ports, sminfo=sminfo)
    add_card(tmp_path / "post" / on, ports, sminfo=sminfo, **after)
    return recording


def ready(staged, *devices):
    return readiness(Fabric(staged.after), staged.inventory, devices, hitless=False)


@either_inventory
@pytest.mark.parametrize("ports", [2, 4])
def test_a_healthy_private_subnet_is_no_finding_and_needs_no_sweep(tmp_path, hosts, ports):
    staged = hgx(tmp_path, ports=ports).read(hosts)
    assert [name for name, state in staged.after.devices.items() if IB_NODES.name in state.readings] == ["sm01"]
    assert_objections(staged.judge())
    assert_objections(ready(staged, "gpu02"))
    assert_objections(ready(staged, "gpu02", "sm01", "sm02"), "unintended: .*manager: sm01 and sm02 would be lost")
    assert not [each for each in objections(staged.health()) if "gpu02" in each]


def test_an_hgx_server_may_be_the_discoverer(tmp_path):
    assert_objections(hgx(tmp_path, on="sm01").read().judge())


@either_inventory
@pytest.mark.parametrize("sminfo", [True, False])
@pytest.mark.parametrize("state", ["Active", "Initializing"])
def test_a_private_subnet_that_loses_its_manager_fails(tmp_path, hosts, state, sminfo):
    staged = hgx(tmp_path, state=state, manager=False, sminfo=sminfo).read(hosts)
    assert_objections(staged.judge(), "unintended: The NVLink subnet of gpu02 has no subnet manager")
    assert "unintended: The NVLink subnet of gpu02 has no subnet manager" in objections(staged.judge("restart gpu02"))
    assert [each for each in objections(staged.health()) if each.startswith("unintended") and "gpu02" in each]


@either_inventory
@pytest.mark.parametrize(
    ("after", "verdict"),
    [({"activity": 5}, "pass"), ({}, "pass"), ({"state": "Down"}, "fail"), ({"state": "Armed"}, "fail")],
)
def test_a_reboot_passes_only_if_the_private_subnet_comes_back(tmp_path, hosts, after, verdict):
    recording = hgx(tmp_path, **after)
    ends = [f"   GUID 0x2c90300b000{leaf}0 port 2: [LinkDownedCounter == 1]\n" for leaf in (1, 2)]
    recording.edit("post/sm01/ibquery*", "## Summary", "".join(ends) + "## Summary")
    result = recording.read(hosts).judge("restart gpu02")
    assert result.verdict == verdict, objections(result)


@pytest.mark.parametrize("statement", ["upgrade gpu02", "upgrade gpu02 to 2"])
def test_an_upgrade_does_not_include_the_bridge(tmp_path, statement):
    recording = hgx(tmp_path).edit("post/gpu02/ibstat.txt", "Firmware version: 1", "Firmware version: 2")
    assert_objections(recording.read().judge(statement))


def test_a_change_of_the_bridges_firmware_is_a_finding(tmp_path):
    assert hgx(tmp_path).edit("post/gpu02/ibstat.txt", "28.47", "28.48").read().judge().verdict == "fail"


def test_a_failover_means_the_shared_subnet(tmp_path):
    assert_objections(hgx(tmp_path, "failover").read().judge("failover sm"))


def swept(staged, description, side):
    nodes = [IbNode(guid(CARD), "adapter", "gpu02 mlx5_2", 1, ((1, guid(CARD)),))]
    nodes += [IbNode(guid(7), "adapter", description, 1, ((1, guid(7)),))]
    links = [IbLink(guid(a), 1, "active", "linkup", 1, 4, "EDR", guid(b), 1) for a, b in ((CARD, 7), (7, CARD))]
    return staged.add("sm01", IB_NODES, *nodes, side=side).add("sm01", IB_LINKS, *links, side=side)


def test_a_baseline_that_swept_the_private_subnet_raises_no_alarm(tmp_path):
    assert_objections(swept(hgx(tmp_path).read(), "GPU 0", "before").judge())


def test_a_subnet_with_another_server_is_not_private(tmp_path):
    staged = swept(hgx(tmp_path).read(), "store01 mlx5_0", "after")
    assert [each for each in objections(ready(staged, "gpu02")) if "without a subnet manager" in each]


def on_two_subnets(tmp_path):
    """sm02 also manages a storage subnet. Its recording holds a sweep of both."""
    recording = Recording("quiet", tmp_path)
    for side in ("pre", "post"):
        first, second = tmp_path / side / "sm01", tmp_path / side / "sm02"
        add_card(second, ports=1)
        for program in ("ibnetdiscover", "iblinkinfo -l", "ibqueryerrors --skip-sl"):
            text = next(first.glob(program.split()[0] + "*")).read_text()
            add_output(second, program, "ibsim0", text)
            add_output(second, program, "mlx5_2", text.replace("2c90300", "2c90301"))
        shutil.rmtree(tmp_path / side / "gpu02")
    return recording


def test_a_host_picked_for_one_subnet_does_not_sweep_another_again(tmp_path):
    after = on_two_subnets(tmp_path).read(UNNAMED[1:]).after
    first, second = ({node.guid for node in after.rows(name, IB_NODES)} for name in ("sm01", "sm02"))
    assert len(first) == len(second) == 24 and first.isdisjoint(second)


def test_a_second_subnet_that_cannot_be_swept_is_unverified(tmp_path):
    recording = on_two_subnets(tmp_path)
    for path in tmp_path.glob("*/sm02/ibnetdiscover.2.txt"):
        path.write_text("")
    assert_objections(recording.read(UNNAMED[1:]).judge(), "unverified: sm02 cannot see.*before", "unverified: sm02")
