import json
import random

import pytest

from snapval.errors import InputError
from snapval.inventory import Device, load_inventory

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


@pytest.mark.parametrize("seed", range(12))
def test_inheritance_is_as_in_nornir_itself(write, seed):
    simple = pytest.importorskip("nornir.plugins.inventory.simple")
    chance = random.Random(seed)

    def attributes():
        number = chance.randrange(1, 9999)
        choices = {"hostname": f"h{number}", "port": number, "username": f"u{number}"}
        return {key: value for key, value in choices.items() if chance.random() < 0.25}

    def element(groups):
        netmiko = attributes() | ({"extras": {"key_file": f"/{chance.random()}"}} if chance.random() < 0.2 else {})
        return attributes() | {
            "groups": chance.sample(groups, min(len(groups), chance.randrange(4))),
            "connection_options": {"netmiko": netmiko} if chance.random() < 0.5 else {},
            "data": {"snapval_timeout": chance.randrange(1, 200)} if chance.random() < 0.3 else {},
        }

    groups = {}
    for number in range(6):
        groups[f"g{number}"] = element(list(groups))
    write("groups.yaml", json.dumps(groups))
    write("defaults.yaml", json.dumps(element([]) | {"platform": "eos"}))
    path = write("hosts.yaml", json.dumps({f"leaf{number}": element(list(groups)) for number in range(8)}))
    expected = []
    for name, host in simple.SimpleInventory().load().hosts.items():
        theirs = host.get_connection_parameters("netmiko")
        expected.append(
            Device(
                name=name,
                host=theirs.hostname or name,
                platform=theirs.platform,
                port=theirs.port,
                username=theirs.username,
                key_file=theirs.extras.get("key_file"),
                timeout=host.get("snapval_timeout", 300),
                groups=tuple(group.name for group in host.extended_groups()),
            )
        )
    assert list(load_inventory(path).devices) == expected


def test_odd_names_become_words_of_a_plan(write):
    write("groups.yaml", "core: {platform: eos}")
    path = write("hosts.yaml", "core: {groups: [core]}\n../Leaf 1 (a): {hostname: 192.0.2.1, groups: [core]}")
    assert [(each.name, each.groups) for each in load_inventory(path).devices] == [
        ("core", ("core_group",)),
        ("_Leaf_1_a_", ("core_group",)),
    ]


REFUSALS = [
    ("hosts", "a: {groups: [leafs]}", "hosts.yaml, line 1: host a: there is no group 'leafs'; did you mean 'leaves'?"),
    ("hosts", "a: {platform: eos, host: b}", "line 1: Nornir's host a: unknown key 'host'; did you mean 'hostname'?"),
    ("hosts", "a: {hostname: b}", "hosts.yaml, line 1: device a: no platform"),
    ("hosts", "a b: {platform: eos}", "device a_b: hostname: expected only a name or an address"),
    ("hosts", "a b: {platform: eos}\na_b: {platform: eos}", "line 2: devices: 'a_b' appears twice"),
    ("hosts", "a: {platform: eos, data: {snapval_sudoo: 1}}", "snapval_sudoo: unknown key 'sudoo'; did you mean"),
    ("hosts", "a: {platform: eos, data: {snapval_password: hunter2}}", "set SNAPVAL_PASSWORD"),
    ("groups", "a: {groups: [b]}\nb: {groups: [a]}", "groups.yaml, line 2: group b: its groups include itself"),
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
