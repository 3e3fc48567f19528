import pytest

from snapval.errors import InputError
from snapval.inventory import Device
from snapval.inventory.formats import load_inventory

HOSTS = """\
leaf1:
  hostname: 192.0.2.11
  password: hunter2
  groups: [leaves]
  data: {snapval_sudo: true, snapval_groups: [rack1], asn: 65001, ports: {a: [1]}}
spine1:
  platform: arista_eos
  groups: [spine1]
  connection_options:
    netmiko: {port: 2222, extras: {key_file: keys/id, secret: hunter2}}
    napalm: {port: 443}
"""
GROUPS = "leaves: {groups: [pod 1], platform: linux}\npod 1: {platform: eos, username: pod}\nspine1: {}\n"


@pytest.fixture
def site(write):
    write("site/groups.yaml", GROUPS)
    write("site/defaults.yaml", "username: netops\npassword: hunter2\n")
    write("site/hosts.yaml", HOSTS)
    write("config.yaml", "inventory:\n  options:\n" + "".join(
        f"    {kind}_file: site/{name}.yaml\n"
        for kind, name in [("host", "hosts"), ("group", "groups"), ("defaults", "defaults")]
    ))  # fmt: skip
    write("site/config.yaml", "inventory: {plugin: SimpleInventory}\nrunner: {plugin: threaded}")


@pytest.mark.parametrize(
    ("name", "keys"), [("site/hosts.yaml", ""), ("site", ""), ("config.yaml", ""), ("site/config.yaml", "site")]
)
def test_hosts_inherit_from_groups_and_defaults(site, tmp_path, name, keys):
    key_file, groups = str(tmp_path / keys / "keys/id"), ("leaves", "pod_1", "rack1")
    assert load_inventory(tmp_path / name).devices == (
        Device(name="leaf1", host="192.0.2.11", platform="frr", username="pod", sudo=True, groups=groups),
        Device(name="spine1", host="spine1", platform="eos", port=2222, username="netops", key_file=key_file),
    )


def test_snapvals_variables_come_first_then_netmikos_extras_then_its_options(write):
    write("groups.yaml", "a: {connection_options: {netmiko: {port: 2, platform: eos, extras: {device_type: junos}}}}")
    write("defaults.yaml", "data: {snapval_username: ro, snapval_groups: b}")
    path = write("hosts.yaml", "\ufeff010: {hostname: h, port: 1, username: rw, platform: frr, groups: [a]}\r\n")
    assert load_inventory(path).devices == (
        Device(name="010", host="h", platform="junos", port=2, username="ro", groups=("a", "b")),
    )


def test_odd_names_become_words_of_a_plan(write):
    write("groups.yaml", "core: {platform: eos}")
    path = write("hosts.yaml", "core: {groups: [core]}\n../Leaf 1 (a): {hostname: 192.0.2.1, groups: [core]}")
    assert [(each.name, each.groups) for each in load_inventory(path).devices] == [
        ("core", ("core_group",)),
        ("_Leaf_1_a_", ("core_group",)),
    ]


REFUSALS = [
    ("hosts", "a: {groups: [leafs]}", "hosts.yaml: there is no group 'leafs' in"),
    ("hosts", "a: {Hostname: b}", "line 1: a: Nornir needs the key spelt as 'hostname'"),
    ("hosts", "a: {platform: eos}\nb:", "each host and group must be 'key: value' entries"),
    ("defaults", "password: hunter2\npassword: hunter2", "defaults.yaml, line 2"),
    ("hosts", "a: {platform: eos, host: b}", "line 1: a: unknown key 'host'; did you mean 'hostname'?"),
    ("hosts", "a: {hostname: b}", "hosts.yaml, line 1: device a: no platform"),
    ("hosts", "a b: {platform: eos}", "device a_b: hostname: expected only a name or an address"),
    ("hosts", "a b: {platform: eos}\na_b: {platform: eos}", "line 2: devices: 'a_b' appears twice"),
    ("hosts", "a: {platform: eos, data: {snapval_sudoo: 1}}", "snapval_sudoo: unknown key 'sudoo'; did you mean"),
    ("hosts", "a: {platform: eos, data: {snapval_password: hunter2}}", "set SNAPVAL_PASSWORD"),
    ("groups", "leaves: {groups: [spine1]}\nspine1: {groups: [leaves]}", "groups.yaml includes itself"),
    ("defaults", "password: 'hunter2", "defaults.yaml, line 2: not valid YAML"),
    ("config", "inventory: {plugin: NetBoxInventory2}", "config.yaml: of Nornir's inventory plugins"),
    ("config", "inventory: {options: {host_file: none.yaml}}", "none.yaml: cannot read the inventory"),
]


@pytest.mark.parametrize(("stem", "content", "message"), REFUSALS, ids=[message for *_, message in REFUSALS])
def test_a_mistake_is_placed_in_its_own_file(site, write, tmp_path, stem, content, message):
    write(f"site/{stem}.yaml", content + "\n")
    with pytest.raises(InputError) as refusal:
        load_inventory(tmp_path / "site/config.yaml")
    assert message in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


def test_the_groups_are_not_taken_for_hosts(site, tmp_path):
    with pytest.raises(InputError, match="these are Nornir's groups"):
        load_inventory(tmp_path / "site/groups.yaml")
