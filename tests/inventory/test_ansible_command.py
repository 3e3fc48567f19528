import json
import os
import select
import sys

import pytest

from snapval.errors import InputError
from snapval.inventory import Device, ansible_command
from snapval.inventory.formats import list_inventory, load_inventory

pytestmark = pytest.mark.lab
pytest.importorskip("ansible")

SITE = """\
localhost ansible_connection=local
[leaves]
leaf[01:02] ansible_password=hunter2
[spine1]
spine1:2222 ansible_host=192.0.2.21 ansible_become=yes
[switches:children]
leaves
spine1
[all:vars]
ansible_network_os=frr.frr.frr
"""
VAULTED = "!vault |\n  $ANSIBLE_VAULT;1.1;AES256\n  3030\n"


def script(write, name, body):
    path = write(name, f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def test_a_folder_with_every_kind_of_source(write, tmp_path, monkeypatch):
    monkeypatch.setenv("ANSIBLE_LOG_PATH", str(tmp_path / "log"))
    write("site/1-static", SITE)
    write(
        "site/2.yml",
        f"Border Leaves:\n  hosts:\n    b1: {{rack: 7}}\n    b2:\n      ansible_user: {VAULTED.replace('  ', ' ' * 8)}",
    )
    dynamic = {"_meta": {"hostvars": {"Edge 1": {"ansible_host": "192.0.2.9"}}}, "edge": {"hosts": ["Edge 1"]}}
    script(write, "site/3.sh", f"echo '{json.dumps(dynamic)}'")
    write("site/4.yml", "plugin: constructed\nkeyed_groups: [{key: rack | string, prefix: rack}]")
    write("site/group_vars/leaves.yml", "ansible_host: '{{ inventory_hostname }}.lab'\nansible_become_pass: " + VAULTED)
    write("site/host_vars/leaf02.yml", "ansible_network_os: eos\nansible_ssh_private_key_file: id")
    listed = list_inventory(tmp_path / "site")
    leaves, key = ("leaves", "switches"), str(tmp_path / "id")
    assert {device for device in listed.inventory.devices if device.name not in listed.unusable} == {
        Device(name="leaf01", host="leaf01.lab", platform="frr", groups=leaves),
        Device(name="leaf02", host="leaf02.lab", platform="eos", groups=leaves, key_file=key),
        Device(name="spine1", host="192.0.2.21", platform="frr", port=2222, sudo=True, groups=("switches",)),
        Device(name="b1", host="b1", platform="frr", groups=("Border_Leaves", "rack_7")),
        Device(name="Edge_1", host="192.0.2.9", platform="frr", groups=("edge",)),
    }
    assert set(listed.unusable) == {"localhost", "b2"}
    assert "vaulted" in listed.unusable["b2"]
    assert not (tmp_path / "log").exists()


def test_a_file_as_notepad_saves_it_keeps_its_variables_but_cannot_be_one_of_a_folder(write):
    write("site/group_vars/leaves.yml", "ansible_network_os: eos")
    path = write("site/hosts.txt", "\ufeff[leaves]\r\nleaf1\r\n")
    assert load_inventory(path).devices == (Device(name="leaf1", host="leaf1", platform="eos", groups=("leaves",)),)
    with pytest.raises(InputError, match="hosts, line 1: Ansible misreads a byte-order mark"):
        load_inventory(path.rename(path.with_suffix("")).parent)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"a.yml": "a: {hosts: {x: }}", "b": "y ansible_password='hunter2"},
            "Error parsing host definition; Completely",
        ),
        ({"a.yml": "a: {hosts: {x: }}\nb: {host: {y: }}"}, "Skipping unexpected key (host) in group (b)"),
        ({"a": "x", "group_vars/all.yml": "a: 1\nansible_password: hunter2: b"}, "YAML parsing failed: Colons"),
        ({"a": "x", "group_vars/all.yml": "$ANSIBLE_VAULT;1.1;AES256\n3030"}, "no vault secrets found"),
        ({"a.ini": "[a]\nx ansible_password=my hunter2"}, "Expected key=value host variable assignment"),
    ],
)
def test_an_inventory_that_ansible_reads_in_part_is_refused(write, tmp_path, files, message):
    for name, content in files.items():
        write(f"site/{name}", content)
    with pytest.raises(InputError) as refusal:
        load_inventory(tmp_path / "site")
    assert message in str(refusal.value)
    assert "hunter2" not in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_a_source_that_hangs_is_ended_with_all_that_it_started(write, tmp_path, monkeypatch):
    os.mkfifo(tmp_path / "alive")
    alive = os.open(tmp_path / "alive", os.O_RDONLY | os.O_NONBLOCK)
    script(write, "bin/ansible-inventory", "sleep 100 > alive &\nwait")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    monkeypatch.setattr(ansible_command, "TIMEOUT", 1)
    with pytest.raises(InputError, match="gave no answer in 1 s"):
        load_inventory(write("site.ini", SITE))
    # A pipe becomes readable when its last writer is gone.
    assert select.select([alive], [], [], 20)[0]
    os.close(alive)


def test_without_ansible(write, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    with pytest.raises(InputError, match="ansible-inventory is not installed: pip install ansible-core"):
        load_inventory(write("site.ini", SITE))
