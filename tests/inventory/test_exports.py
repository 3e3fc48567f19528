"""Inventories as NetBox and containerlab write them."""

import pytest

from snapval.errors import InputError
from snapval.inventory import Device
from snapval.inventory.formats import list_inventory, load_inventory

NETBOX = """\
Name,Status,Site,Rack,Role,Type,IP Address,ID,Platform,OOB IP,Comments,Tags,Console ports,Support contract,Username
leaf1,Active,Site A,R1,Leaf switch,X1,192.0.2.21/24,1,Arista EOS,198.51.100.1/24,"two
lines","pod 1,gpu",1,gold,ro
Spine 1,Planned,Site A,,Spine,X2,,2,Cumulus Linux 5.9,2001:db8::2/64,,,1,,
leaf2,Active,Site A,,Leaf2,X1,,3,cisco-nx-os,,,,1,,
Unnamed device,Active,Site A,R1,PDU,P,,4,,,,,0,,
Unnamed device,Active,Site A,R1,PDU,P,,5,,,,,0,,
"""


@pytest.mark.parametrize("separator", ",;|")
def test_netboxs_export(write, separator):
    listed = list_inventory(
        write("netbox_devices.csv", NETBOX.replace(",", separator).replace(f"{separator}gpu", ",gpu"))
    )
    groups = ("Leaf_switch", "Site_A", "R1", "Active", "pod_1", "gpu")
    assert listed.inventory.devices[:3] == (
        Device(name="leaf1", host="192.0.2.21", platform="eos", username="ro", groups=groups),
        Device(name="Spine_1", host="2001:db8::2", platform="cumulus", groups=("Spine", "Site_A", "Planned")),
        Device(name="leaf2", host="leaf2", platform="nxos", groups=("Site_A", "Active")),
    )
    assert list(listed.unusable) == ["Unnamed_device_6", "Unnamed_device_7"]


@pytest.mark.parametrize(
    ("text", "platform"),
    [
        ("Juniper Junos OS 23.4R2", "junos"),
        ("Dell Enterprise SONiC", "sonic"),
        ("MLNX-OS", "mlnxos"),
        ("FRRouting 10", "frr"),
    ],
)
def test_netboxs_platforms_are_free_text(write, text, platform):
    assert load_inventory(write("a.csv", f"Name,IP Address,Platform\na,,{text}")).devices[0].platform == platform


@pytest.mark.parametrize("text", ["Nokia SR Linux", "Arista MOS", "Cisco IOS-XE", "SONiC or EOS"])
def test_a_platform_is_not_guessed(write, text):
    with pytest.raises(InputError, match=f"unknown platform '{text}'"):
        load_inventory(write("a.csv", f"Name,IP Address,Platform\na,,{text}"))


def test_netboxs_default_view_lacks_the_platform(write):
    with pytest.raises(InputError, match=r"no platform; .* export with 'All Data'"):
        load_inventory(write("a.csv", "Name,Status,Site,IP Address\na,Active,A,192.0.2.1/24"))


def test_containerlabs_nornir_inventory_has_kinds_and_no_file_of_groups(write):
    kinds = ["arista_ceos", "cisco_n9kv", "juniper_vjunosswitch", "sonic-vm", "cvx", "linux"]
    node = "n{0}:\n    username: \n    password: x\n    platform: {1}\n"
    node += "    hostname: 192.0.2.{0}\n    groups:\n      - leaf\n"
    path = write("nornir-simple-inventory.yml", "---\n" + "".join(node.format(*each) for each in enumerate(kinds)))
    devices = load_inventory(path).devices
    assert [device.platform for device in devices] == ["eos", "nxos", "junos", "sonic", "cumulus", "frr"]
    assert devices[1] == Device(name="n1", host="192.0.2.1", platform="nxos", groups=("leaf",))


CONTAINERLAB = """\
all:
  vars:
    ansible_httpapi_use_proxy: false
  children:
    sonic-vm:
      vars: {ansible_user: admin, ansible_password: admin}
      hosts:
        clab-dc-leaf1: {ansible_host: 192.0.2.1}
    linux:
      hosts:
        clab-dc-spine1: {ansible_host: 192.0.2.2}
        server: {ansible_host: 192.0.2.3}
"""


@pytest.mark.lab
def test_containerlabs_ansible_inventory_has_the_kind_only_as_a_group(write):
    pytest.importorskip("ansible")
    listed = list_inventory(write("lab.yml", CONTAINERLAB))
    assert set(listed.inventory.devices) > {
        Device(name="clab-dc-leaf1", host="192.0.2.1", platform="sonic", username="admin", groups=("sonic-vm",)),
        Device(name="clab-dc-spine1", host="192.0.2.2", platform="frr", groups=("linux",)),
    }
    assert list(listed.unusable) == ["server"]


@pytest.mark.parametrize("heading", ["Primary IPv4", "primary_ip4", "primary_ip", "host"])
def test_an_address_with_its_prefix_length_under_other_headings(write, heading):
    (device,) = load_inventory(write("devices.csv", f"name,platform,{heading}\nleaf1,eos,192.0.2.21/24\n")).devices
    assert device.host == "192.0.2.21"
