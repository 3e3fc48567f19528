"""A name that leads to another device of the inventory leaves its own device unread."""

import json
import shutil
from pathlib import Path

import pytest

from snapval.state import BGP, INTERFACES, LLDP, SYSTEM
from snapval.workflow.identity import wrong_devices
from tests.judging import window
from tests.windows import WINDOWS, later


def leading(source, name, **to):
    shutil.copytree(source, name)
    for device, other in to.items():
        shutil.rmtree(Path(name, device))
        if other:
            shutil.copytree(Path(source, other), Path(name, device))
    return name


def gaps(result):
    assert result.exit_code == 4
    return [each["title"] for each in json.loads(result.stdout)["findings"] if each["class"] == "unverified"]


@pytest.mark.parametrize("command", ["pre C", "check", "ready spine1"])
def test_two_names_for_one_device(run, command):
    (gap,) = gaps(run(f"{command} --from {leading('pre', 'twice', leaf4='leaf3')} --json -"))
    assert gap == "leaf4 could not be read: it leads to the same device as leaf3"


def test_it_stays_a_gap_at_post_unless_retry_fills_it(run):
    twice = leading("pre", "twice", leaf4="leaf3")
    run(f"pre A --from {twice}")
    run(f"pre B --from {twice}")
    assert all("leaf4" in gap for gap in gaps(run(f"post A --from {later(twice, 'again')} --json -")))
    assert run(f"pre B --retry --from {twice}").exit_code == 4
    assert run("pre B --retry --from pre").exit_code == 0


@pytest.mark.parametrize("leaf3", ["leaf3", "leaf4", None], ids=["read", "swapped", "unreachable"])
def test_a_name_that_leads_elsewhere_at_post_only(run, leaf3):
    run("pre C --from pre")
    found = gaps(run(f"post C --from {leading('quiet', 'moved', leaf4='leaf3', leaf3=leaf3)} --json -"))
    assert "leaf4 could not be read after the window: it leads to the device that was leaf3 at the baseline" in found


def test_infiniband_hosts_are_known_by_their_guids(run):
    shutil.unpack_archive(WINDOWS.parent / "infiniband" / "quiet.tar.xz", "ib", filter="data")
    Path("inventory.yaml").write_text("defaults: {platform: ib}\ndevices: {sm01: {discover: true}, sm02: , gpu02: }")
    assert any("same device" in gap for gap in gaps(run(f"pre --from {leading('ib/pre', 'x', sm02='gpu02')} --json -")))


def test_a_default_hostname_and_equal_macs_do_not_make_one_device():
    clones = window("quiet").set("*", SYSTEM, {}, hostname="cumulus")
    assert wrong_devices(clones.after, clones.before) == {}
    clones = clones.set("*", INTERFACES, {}, mac="44:38:39:ff:00:01")
    assert wrong_devices(clones.after) == {}
    anycast_only = clones.set("*", INTERFACES, {}, addresses=("10.1.10.1/24",)).drop("*", BGP)
    assert wrong_devices(anycast_only.after) == {}
    assert len(wrong_devices(anycast_only.drop("*", LLDP).after)) == 6


@pytest.mark.parametrize("leaf3", ["leaf4", None], ids=["swapped", "unreachable"])
def test_addresses_that_are_wrong_from_the_start(run, leaf3):
    wrong = leading("pre", "wrong", leaf4="leaf3", leaf3=leaf3)
    found = gaps(run(f"pre C --from {wrong} --json -"))
    assert "leaf4 could not be read: it leads to the device whose hostname is leaf3" in found
    assert gaps(run(f"post C --from {later(wrong, 'again')} --json -"))


def test_a_device_that_was_given_the_hostname_of_another_is_still_itself():
    renamed = window("quiet").set("leaf3", SYSTEM, {}, hostname="leaf4").unreachable("leaf4")
    assert wrong_devices(renamed.after, renamed.before) == {}
