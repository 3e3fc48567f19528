import json
from pathlib import Path

import msgspec
import pytest

from snapval.errors import InputError
from snapval.inventory import Device, Inventory, Thresholds, values
from snapval.inventory.formats import load_inventory

FULL = """\
defaults:
  platform: frr
  username: netops
  sudo: yes
  groups: leaves
devices:
  spine1: {host: 192.0.2.21, port: 2222, groups: [spines, pod1], sudo: false, timeout: 1.5}
  leaf1:
  leaf2: {username: null, check_host_key: no, discover: true, pkeys: true}
volatile:
  - prefixes 10.200.0.0/16 vrf k8s  # pods
  - ports leaf*:swp1s*
thresholds: {hosts: 0, hosts_percent: 0.5}
"""
ONE = "devices:\n  leaf1: {platform: frr, %s}\n"


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "inventory.yaml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_inventory(path)

    return load


def test_devices_take_what_they_do_not_say_from_the_defaults(load):
    leaf = {"platform": "frr", "sudo": True, "groups": ("leaves",)}
    assert load(FULL) == Inventory(
        devices=(
            Device(
                name="spine1",
                host="192.0.2.21",
                platform="frr",
                port=2222,
                username="netops",
                timeout=1.5,
                groups=("spines", "pod1"),
            ),
            Device(name="leaf1", host="leaf1", username="netops", **leaf),
            Device(name="leaf2", host="leaf2", check_host_key=False, discover=True, pkeys=True, **leaf),
        ),
        volatile=("prefixes 10.200.0.0/16 vrf k8s", "ports leaf*:swp1s*"),
        thresholds=Thresholds(hosts=0, hosts_percent=0.5),
    )


def test_an_inventory_survives_being_stored(load):
    inventory = load(FULL)
    assert msgspec.json.decode(msgspec.json.encode(inventory), type=Inventory) == inventory


def test_every_field_of_the_model_can_be_set_and_is_documented():
    keys = {*values.device_readers(Path()), "groups"}
    assert keys == set(Device.__struct_fields__) - {"name", "swept_ports", "border", "left_out", "last_counters"}
    assert set(values.THRESHOLD_READERS) == set(Thresholds.__struct_fields__)
    page = (Path(__file__).parents[2] / "docs/inventory.md").read_text()
    assert [key for key in [*keys, *values.THRESHOLD_READERS] if f"| `{key}` |" not in page] == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(load, encoding):
    assert load(FULL.replace("\n", "\r\n").encode(encoding)) == load(FULL)


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("\n", "\r"),
        (" ", "\N{NO-BREAK SPACE}"),
        (": ", ":\t"),
        ("devices", "Devices"),
        ("platform: frr", "PLATFORM: FRR"),
        ("check_host_key: no", "Check Host-Key: FALSE"),
        ("2222", "2222.0"),
        ("netops", "“netops”"),
        ("leaf1", "\N{ZERO WIDTH SPACE}leaf1"),
    ],
)
def test_a_file_as_people_type_it_reads_the_same(load, clean, typed):
    assert load(FULL.replace(clean, typed)) == load(FULL)


@pytest.mark.parametrize("indent", [None, 2, "\t"])
def test_json_is_yaml(load, indent):
    text = json.dumps({"devices": {"leaf1": {"platform": "frr", "port": 830, "sudo": True}}}, indent=indent)
    assert load(text).devices == (Device(name="leaf1", host="leaf1", platform="frr", port=830, sudo=True),)


@pytest.mark.parametrize("word", ["010", "no", "5.10", "1e3", "2024-01-01", "zürich-1"])
def test_names_stay_text(load, word):
    (device,) = load(f"devices:\n  {word}: {{platform: frr, username: {word}}}").devices
    assert (device.name, device.host, device.username) == (word, word, word)
    assert load(ONE % f"groups: [{word}]").devices[0].groups == (word,)


def test_anchors_share_settings(load):
    text = "devices:\n  a: &leaf {platform: frr, port: 1, sudo: true}\n  b: {port: 2, <<: *leaf}\n  c: *leaf"
    assert [(device.port, device.sudo) for device in load(text).devices] == [(1, True), (2, True), (1, True)]


def test_paths_do_not_depend_on_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/ann")
    monkeypatch.chdir(tmp_path)
    Path("site").mkdir()
    Path("site/inventory.yaml").write_text(ONE % "key_file: ~/.ssh/id, known_hosts: keys/hosts")
    (device,) = load_inventory(Path("site/inventory.yaml")).devices
    assert (device.key_file, device.known_hosts) == ("/home/ann/.ssh/id", str(tmp_path / "site/keys/hosts"))


REFUSALS = [
    ("", "inventory.yaml: the inventory has no devices"),
    ("# nothing yet\ndevices:\n", "the inventory has no devices"),
    (b"devices: \xff\xfe\x00", "line 1: not UTF-8 text; save it as UTF-8"),
    ("devices:\n  zürich:".encode("cp1252"), "line 2: not UTF-8 text"),
    ("leaf1,192.0.2.11,frr", "line 1: the inventory: expected 'key: value' entries, not a single value"),
    (
        "devices:\n  leaf1: {platform: frr\n  leaf2: {}",
        "line 3: not valid YAML: while parsing a flow mapping from line 2",
    ),
    ("devices:\n\tleaf1: {}", "line 2: not valid YAML: YAML does not allow tabs"),
    ("devices:\r  a:\r  \tport: 1", "line 3: not valid YAML: YAML does not allow tabs"),
    (ONE % "port: 1, Port: 2", "line 2: device leaf1: 'port' appears twice"),
    (ONE % "port: 22.5", "port: expected a number"),
    (ONE % "port: 2.000", "port: expected a number"),
    ("devices: {}\n---\ndevices: {}", "line 2: not valid YAML"),
    ("devices: &all {<<: *all}", "an anchor includes itself"),
    ("devices: [leaf1]", "line 1: devices: expected 'key: value' entries, not a list"),
    ("devices: {[a, b]: {}}", "line 1: devices: expected a name as the key, not a list"),
    ("device: {}", "line 1: the inventory: unknown key 'device'; did you mean 'devices'?"),
    ("devices:\n  leaf1: 192.0.2.11", "line 2: device leaf1: expected 'key: value' entries"),
    ("devices:\n  leaf1:", "line 2: device leaf1: no platform"),
    ("devices:\n  leaf1:\n  leaf1:", "line 3: devices: 'leaf1' appears twice, first on line 2"),
    (ONE % "" + "  LEAF1: {platform: frr}", "line 3: devices: 'LEAF1' differs only in letter case from 'leaf1'"),
    (ONE % "port: 1, port: 2", "line 2: device leaf1: 'port' appears twice"),
    (ONE % "keyfile: a", "line 2: device leaf1: unknown key 'keyfile'; did you mean 'key_file'?"),
    (ONE % "zzz: a", "unknown key 'zzz'; the keys are host, platform"),
    (ONE % "port: ssh", "line 2: device leaf1: port: expected a number from 1 to 65535, not 'ssh'"),
    (ONE % "port: 65536", "port: expected a number from 1 to 65535"),
    (ONE % "sudo: maybe", "sudo: expected true or false, not 'maybe'"),
    (ONE % "check_host_key: ", "check_host_key: expected true or false"),
    (ONE % "timeout: 0", "timeout: expected a number of seconds"),
    (ONE % "timeout: 5m", "timeout: expected a number of seconds"),
    (ONE % "timeout: inf", "timeout: expected a number of seconds"),
    (ONE % "host: ", "host: needs a value"),
    (ONE % "host: [a, b]", "host: expected a single value, not a list"),
    (ONE % "host: 'leaf1:22'", "'username' and 'port' are keys of their own"),
    (ONE % 'username: "a\\nb"', "username: must be one line"),
    (ONE % "key_file: ~no-such-user/id", "key_file: cannot find the home folder"),
    (ONE % "groups: 'a, b'", "groups: 'a, b' cannot be a name"),
    (ONE % "groups: [Leaf1]", "line 2: device leaf1: group 'Leaf1' has the name of device leaf1"),
    (ONE % "" + "volatile:\n  - ports: leaf1", "line 4: volatile: expected a single value"),
    (ONE % "" + "thresholds: {hosts: -1}", "line 3: thresholds: hosts: expected a whole number"),
    (ONE % "" + "thresholds: {hosts_percent: 101}", "hosts_percent: expected a number from 0 to 100"),
    (ONE % "" + "thresholds: {error: 1}", "thresholds: unknown key 'error'; did you mean 'errors'?"),
    ("devices:\n  leaf1: {platform: frrr}", "line 2: device leaf1: platform: "),
    ("devices:\n  leaf1: {platform: frrr}", "did you mean 'frr'?"),
    (f"devices:\n  {'a' * 101}:", "too long for a name"),
]


@pytest.mark.parametrize(("content", "message"), REFUSALS, ids=[message for _, message in REFUSALS])
def test_a_bad_file_is_refused_in_one_line(load, tmp_path, content, message):
    with pytest.raises(InputError) as refusal:
        load(content)
    assert str(refusal.value).startswith(str(tmp_path / "inventory.yaml"))
    assert message in str(refusal.value)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("name", ["a/b", "a\\b", "a b", "a,b", "a:b", "a*", "a?", "a[1]", "a#", "..", "a..b", ".", ""])
def test_a_name_must_work_as_a_folder_and_in_a_plan(load, name):
    with pytest.raises(InputError, match=r"line 2: devices: .* cannot be a name"):
        load(f"devices:\n  '{name}': {{platform: frr}}")


@pytest.mark.parametrize(
    ("setting", "advice"),
    [
        ("password: hunter2", "SNAPVAL_PASSWORD"),
        ("password:hunter2", "SNAPVAL_PASSWORD"),
        ("ansible_ssh_pass: hunter2", "SNAPVAL_PASSWORD"),
        ("password: 'hunter2", "not valid YAML"),
        ("password: *hunter2", "not valid YAML"),
        ("host: 'ann:hunter2@leaf1'", "only a name or an address"),
    ],
)
def test_a_password_is_refused_and_never_repeated(load, setting, advice):
    with pytest.raises(InputError, match=advice) as refusal:
        load(ONE % setting)
    assert "hunter2" not in str(refusal.value)


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.yaml: no such inventory file"):
        load_inventory(tmp_path / "absent.yaml")
    with pytest.raises(InputError, match="cannot read the inventory: File name too long"):
        load_inventory(tmp_path / ("a" * 300))
