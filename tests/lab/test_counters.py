"""On real FRR, a step that trusts the counters has the same rows and findings as one that reads everything."""

import json
import shutil
import sys

import pytest

from snapval.platforms.frr.counters import COUNTERS
from snapval.state import Pool
from snapval.store import Store
from tests.lab.ethernet.frr_config import EVPN, V4
from tests.lab.ethernet.lab import RELEASES, require_ethernet_lab

NEWER = ("leaf1", "leaf2", "spine1")
"""These run FRR 10.3, and the others 8.4."""


def step(lab, folder, *options):
    argv = [sys.executable, "-m", "snapval", "post", "CHG", "--done", "leaf4", *options, "--json", "-"]
    return json.loads(lab.run(argv, cwd=folder).stdout)


def last_two(database, pool):
    with Store.open(database) as store:
        return [store.snapshot("CHG", store.posts("CHG") - back, pool, COUNTERS.tables) for back in (1, 0)]


def trusting_and_in_full(lab, folder):
    """The step's titles, the devices whose tables changed since the last step, and those that were spared them."""
    lab.wait_settled(quiet=1)
    shutil.copy(folder / "snapval.db", folder / "full.db")
    trusting, full = step(lab, folder), step(lab, folder, "--db", "full.db", "--record", "recording")
    assert trusting["verdict"] == full["verdict"]
    assert {each["id"] for each in trusting["findings"]} == {each["id"] for each in full["findings"]}
    pool = Pool()
    earlier, now = (each.devices for each in last_two(folder / "snapval.db", pool))
    assert now == last_two(folder / "full.db", pool)[1].devices
    return (
        [each["title"] for each in trusting["findings"]],
        {name for name in now if now[name] != earlier[name]},
        {name for name in now if now[name].counters and now[name].counters == earlier[name].counters},
    )


def export_policy(lab, node, port, family, action):
    """It is the neighbour's table that changes, and nothing in the neighbour's configuration."""
    name = f"OUT-{port}-{family.split()[1]}"
    lab.configure(node, f"route-map {name} permit 10", action)
    lab.configure_bgp(node, family, f"neighbor {port} route-map {name} out")


def attribute_only(lab):
    for spine in lab.spines:
        for port in ("swp1", "swp3"):
            export_policy(lab, spine, port, EVPN, "set metric 7")


def path_that_is_not_the_best(lab):
    for leaf in ("leaf2", "leaf4"):
        shown = json.loads(lab.on(leaf, "vtysh", "-c", "show bgp ipv4 unicast 10.0.0.11/32 json"))
        (other,) = (each["peer"]["hostname"] for each in shown["paths"] if not each.get("bestpath", {}).get("overall"))
        lab.configure(other, "ip prefix-list ONE permit 10.0.0.11/32")
        lab.configure(other, "route-map NOT-ONE deny 10", "match ip address prefix-list ONE")
        lab.configure(other, "route-map NOT-ONE permit 20")
        lab.configure_bgp(other, V4, f"neighbor swp{leaf[-1]} route-map NOT-ONE out")


def static_route(lab):
    for leaf in ("leaf1", "leaf3"):
        lab.configure(leaf, "ip route 198.51.100.0/24 blackhole")


def kernel_route(lab):
    for leaf in ("leaf1", "leaf3"):
        lab.on(leaf, "ip", "route", "add", "blackhole", "203.0.113.0/24")


def mac_move(lab):
    lab.stop_vm("leaf1", 10)
    lab.start_vm("leaf3", 10)


def daemon_restart(lab):
    for leaf in ("leaf2", "leaf3"):
        lab.stop_frr(leaf)
        lab.start_frr(leaf)
    lab.wait_converged()


@pytest.fixture(scope="module")
def folder(ethernet_lab, tmp_path_factory):
    lab, folder = ethernet_lab, tmp_path_factory.mktemp("counters")
    require_ethernet_lab("10.3")
    for node in NEWER:
        lab.upgrade_frr(node, RELEASES["10.3"])
    lab.wait_converged()
    lab.start_vm("leaf1", 10)
    lab.wait_settled(quiet=1)
    lab.write_inventory(folder)
    lab.run([sys.executable, "-m", "snapval", "pre", "CHG", "--expect", "configure leaf4"], cwd=folder, check=True)
    return folder


def test_a_quiet_fabric_is_spared_its_tables(ethernet_lab, folder):
    # A host's ARP entry may age at any time, which the counters rightly show.
    spared = set()
    for _ in range(5):
        if (spared := spared | trusting_and_in_full(ethernet_lab, folder)[2]) == set(ethernet_lab.nodes):
            break
    assert spared == set(ethernet_lab.nodes)


@pytest.mark.parametrize(
    ("change", "devices", "told"),
    [
        (mac_move, {"leaf1", "leaf2", "leaf3", "leaf4", "spine1", "spine2"}, "moved"),
        (kernel_route, {"leaf1", "leaf3"}, "203.0.113.0/24"),
        (static_route, {"leaf1", "leaf3"}, "198.51.100.0/24"),
        (path_that_is_not_the_best, {"leaf2", "leaf4"}, "10.0.0.11/32"),
        (attribute_only, {"leaf1", "leaf3"}, "MED"),
        (daemon_restart, {"leaf3"}, "leaf3 restarted"),
    ],
)
def test_a_quiet_change_is_still_found(ethernet_lab, folder, change, devices, told):
    change(ethernet_lab)
    titles, changed, spared = trusting_and_in_full(ethernet_lab, folder)
    assert devices <= changed
    assert spared.isdisjoint(changed)
    assert any(told in title for title in titles), titles
