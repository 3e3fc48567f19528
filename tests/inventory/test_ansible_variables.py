"""From what ansible-inventory lists to devices. test_ansible_command.py runs the program itself."""

import pytest
from msgspec.structs import asdict

from snapval.errors import InputError
from snapval.inventory import Device, ansible
from snapval.inventory.formats import load_inventory

VAULTED = {"__ansible_vault": "$ANSIBLE_VAULT;1.1;AES256\n00"}
ARGS = "ansible_ssh_common_args"


@pytest.fixture
def load(write, monkeypatch):
    def load(variables, name="site.ini", content=""):
        given = {"ansible_network_os": "arista.eos.eos", "ansible_password": "hunter2"} | variables
        listed = {"_meta": {"hostvars": {"leaf1": given}}, "ungrouped": {"hosts": ["leaf1"]}}
        monkeypatch.setattr(ansible, "ansible_list", lambda path: listed)
        return load_inventory(write(name, content)).devices[0]

    return load


@pytest.mark.parametrize(
    ("variables", "keys"),
    [
        ({"ansible_port": 22.0, "ansible_become": "yes"}, {"port": 22, "sudo": True}),
        ({"ansible_become": True, "ansible_become_method": "ansible.netcommon.enable"}, {}),
        ({"ansible_port": 443, "ansible_connection": "ansible.netcommon.httpapi"}, {}),
        ({"ansible_user": "a", "ansible_ssh_user": "b"}, {"username": "b"}),
        ({"ansible_network_os": "ios", "snapval_platform": "frr"}, {"platform": "frr"}),
        ({"ansible_user": VAULTED, "snapval_username": "ro", "unused": VAULTED}, {"username": "ro"}),
        ({"snapval_groups": ["a", "b"], "snapval_timeout": 9}, {"groups": ("a", "b"), "timeout": 9}),
        ({"ansible_host": "{{ inventory_hostname }}.{{ d.z }}", "d": {"z": "{{ y }}"}, "y": "a"}, {"host": "leaf1.a"}),
        ({"ansible_user": "{{ lookup('env', 'NO_SUCH') | default('ro', true) }}"}, {"username": "ro"}),
        ({"ansible_user": {"__ansible_unsafe": "{{a}}"}}, {"username": "{{a}}"}),
        ({ARGS: "-o ProxyJump=ann@gate:2200,inner -o ControlMaster=auto"}, {"jump": "ann@gate:2200,inner"}),
        ({ARGS: "-C -Jgate -F /config"}, {"jump": "gate", "ssh_config": "/config"}),
        ({ARGS: "-o 'proxyjump gate' -oStrictHostKeyChecking=no"}, {"jump": "gate", "check_host_key": False}),
        (
            {ARGS: '-o ProxyCommand="ssh -W %h:%p -q ann@gate -p 2200 -i /key"'},
            {"jump": "ann@gate:2200", "jump_key_file": "/key"},
        ),
        ({ARGS: "-o ProxyCommand='nc -x socks %h %p'", "snapval_jump": "gate"}, {"jump": "gate"}),
    ],
)
def test_variables_become_device_keys(load, variables, keys):
    assert asdict(load(variables)) == asdict(Device(name="leaf1", host="leaf1", platform="eos")) | keys


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"ansible_network_os": None}, "no platform; set ansible_network_os or snapval_platform"),
        ({"ansible_network_os": "cisco.ios.ios"}, "ansible_network_os: unknown platform 'cisco.ios.ios'"),
        ({"ansible_user": VAULTED}, "ansible_user: snapval does not open vaulted values; set snapval_username"),
        ({"ansible_user": "{{ v }}", "v": VAULTED}, "does not open vaulted values"),
        ({"ansible_user": "{{ from_a_playbook }}"}, "ansible_user: its template needs more"),
        ({"ansible_user": "{{ ansible_user }}"}, "its template needs more"),
        ({"ansible_host": "{{ net | ipaddr('address') }}", "net": "192.0.2.1/24"}, "set snapval_host"),
        ({"ansible_host": "{{ hostvars | default('other') }}"}, "its template needs more"),
        ({"ansible_user": "{{ lookup('pipe', 'id') }}"}, "snapval has only 'env'"),
        ({"ansible_port": [22]}, "ansible_port: expected a single value"),
        ({"snapval_platfrom": "frr"}, "did you mean 'platform'?"),
        ({"snapval_password": "hunter2"}, "set SNAPVAL_PASSWORD"),
        ({ARGS: "-o ProxyCommand='sshpass -p hunter2 ssh -W %h:%p gate'"}, "set snapval_jump"),
        ({ARGS: "-J ann:hunter2@gate"}, "expected [user@]host[:port]"),
        ({ARGS: "-o 'hunter2"}, "a quote is not closed"),
    ],
)
def test_what_cannot_be_followed_is_refused(load, variables, message):
    with pytest.raises(InputError, match=r"site\.ini: device leaf1: ") as refusal:
        load(variables)
    assert message in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("hosts", "[leaves]\nleaf1 port=1\n[all:vars]\n"),
        ("hosts", "# site: A\nleaf1\n"),
        ("hosts.yaml", "leaves:\n  hosts:\n    leaf1: {platform: eos}"),
        ("site.yml", "devices:\n  children:\n    leaves:"),
        ("netbox.yml", "plugin: netbox.netbox.nb_inventory\ntoken: !vault x"),
        ("cmdb.py", "#!/usr/bin/env python3\nif True:\n  pass"),
    ],
)
def test_these_go_to_ansible(load, name, content):
    assert load({}, name, content).platform == "eos"


def test_snapvals_own_format_needs_no_suffix(load):
    assert load({}, "hosts", "devices: {a: {platform: frr}}\nthresholds: {hosts: 1}").name == "a"
    with pytest.raises(InputError, match="line 2: not valid YAML: YAML does not allow tabs"):
        load({}, "hosts", "devices:\n\ta:")


def test_a_group_written_twice_would_lose_hosts(load):
    with pytest.raises(InputError, match="line 4: group all: children: 'a' appears twice, first on line 3"):
        load({}, "site.yml", "all:\n  children:\n    a: {hosts: {x: }}\n    a: {hosts: {y: }}")
