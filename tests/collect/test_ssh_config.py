"""What the inventory leaves out comes from OpenSSH's configuration."""

import shlex
import shutil
import subprocess

import pytest

import snapval
from snapval.collect.faults import Fault, NoAccess
from snapval.collect.ssh.endpoint import Endpoints, Identity
from snapval.collect.ssh.source import Ssh
from snapval.errors import InputError
from snapval.inventory import Device, values
from snapval.store import Store
from tests.collect.trying import agent_holding, at_once, failure, logs_in
from tests.lab.requirements import require_programs

lab = pytest.mark.lab


@pytest.fixture
def configure(home):
    require_programs({"ssh": "openssh-client"})
    return (home / ".ssh/config").write_text


def named(host="leaf1", **settings):
    return Device(name=host, host=host, platform="frr", timeout=60, **settings)


def way_to(device):
    """Each hop as user@host:port, nearest first."""
    endpoint, hops = Endpoints().of(device), []
    while endpoint:
        hops.insert(0, f"{endpoint.username}@{endpoint.host}:{endpoint.port}")
        endpoint = endpoint.via
    return hops


def test_the_inventory_wins_and_none_reads_nothing(configure):
    configure("Host leaf1\nUser conf\nPort 2222\nIdentityFile /conf/%r-%h\nUserKnownHostsFile /conf/a /conf/b\n")
    left = Endpoints().of(named())
    assert (left.port, left.identity.files, left.trust.files) == (2222, ("/conf/conf-leaf1",), ("/conf/a", "/conf/b"))
    own = Endpoints().of(named(port=22, username="own", key_file="/own/key", known_hosts="/own/hosts"))
    assert (own.username, own.port, own.identity.files, own.trust.files) == ("own", 22, ("/own/key",), ("/own/hosts",))
    assert way_to(named(username="own", ssh_config="none")) == ["own@leaf1:22"]


@pytest.mark.parametrize("text", ["Host other\nPort 1\n", "StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\n"])
def test_a_configuration_that_says_nothing_usable_changes_nothing(configure, text):
    configure(text)
    assert Endpoints().of(named()) == Endpoints().of(named(ssh_config="none"))


def test_a_stored_inventory_still_follows_the_configuration(configure, home):
    configure("HostName elsewhere\nPort 2222\n")
    (home / "inventory.yaml").write_text("devices: {leaf1: {platform: frr, username: u}}")
    snapval.pre("C", inventory=home / "inventory.yaml", replay=home, db=home / "db")
    with Store.open(home / "db") as store:
        assert way_to(store.change("C").inventory.devices[0]) == ["u@elsewhere:2222"]


def test_include_and_match_are_followed(configure, home):
    configure("Include more/*\n")
    (home / ".ssh/more").mkdir()
    (home / ".ssh/more/fabric").write_text("Host leaf*\nHostName %h.example\nMatch user ops host *.example\nPort 830\n")
    assert way_to(named(username="ops")) == ["ops@leaf1.example:830"]
    assert way_to(named(username="dev")) == ["dev@leaf1.example:22"]


@pytest.mark.parametrize(
    ("settings", "hops"),
    [
        ({}, ["u@outer:22", "u@a.example:22", "me@b:2200", "u@leaf1:22"]),
        ({"host": "leaf2"}, ["u@leaf2:22"]),
        ({"jump": "none"}, ["u@leaf1:22"]),
        ({"jump": "x@[2001:db8::1]:23, a"}, ["x@2001:db8::1:23", "u@a.example:22", "u@leaf1:22"]),
    ],
)
def test_jump_hosts_are_resolved_as_ssh_resolves_them(configure, settings, hops):
    configure(
        "User u\nHost leaf2\nProxyJump none\nHost leaf*\nProxyJump a,me@b:2200\n"
        "Host a\nHostName a.example\nProxyJump outer\nHost b\nProxyJump overridden\n"
    )
    assert way_to(named(**settings)) == hops


def test_a_jump_host_has_its_own_key_or_else_may_use_the_devices(configure):
    configure("Host keyed\nIdentityFile /its/own\n")
    keys = [
        Endpoints().of(named(key_file="/device", **settings)).via.identity
        for settings in ({"jump": "keyed"}, {"jump": "other"}, {"jump": "keyed", "jump_key_file": "/given"})
    ]
    assert keys == [Identity(("/its/own",)), Identity(("/device",)), Identity(("/given",), only=True, required=True)]


@pytest.mark.parametrize(
    ("text", "settings", "reason"),
    [
        ("Host leaf1 b\nProxyJump a\nHost a\nProxyJump b\n", {}, "form a loop"),
        ("NoSuchOption yes\n", {}, r"line 1: Bad configuration option.*'ssh_config: none'"),
        ("", {"ssh_config": "/no/such/file"}, "No such file"),
        ("IdentityFile %C\n", {}, "cannot fill in %C"),
    ],
)
def test_a_configuration_that_cannot_be_used_says_why(configure, text, settings, reason):
    configure(text)
    with pytest.raises(NoAccess, match=reason):
        Endpoints().of(named(**settings))


@pytest.mark.parametrize("text", ["-oProxyCommand=touch${IFS}made", "a;touch${IFS}made", "$(touch${IFS}made)"])
def test_no_text_from_an_inventory_becomes_a_local_command(configure, home, monkeypatch, text):
    monkeypatch.chdir(home)
    configure('Match exec "true %h %r"\nProxyCommand true %h %r\n')
    assert failure(named(text)).fault is Fault.NAME
    assert "not safe" in str(failure(named(username=text)))
    with pytest.raises(InputError, match=r"expected \[user@\]host"):
        values.device_readers(home)["jump"](text)
    assert not (home / "made").exists()


def test_a_password_in_a_jump_host_is_refused_and_not_repeated(home):
    with pytest.raises(InputError) as refusal:
        values.device_readers(home)["jump"]("me:hunter2@bastion")
    assert "hunter2" not in str(refusal.value)


def test_ssh_is_asked_once_a_host_and_never_without_a_configuration(configure, monkeypatch):
    hosts, run = [], subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda argv, **more: (hosts.append(argv[-1]), run(argv, **more))[1])
    Endpoints().of(named())
    configure("Host leaf*\nProxyJump bastion\n")
    endpoints = Endpoints()
    for host in ("leaf1", "leaf2", "leaf1"):
        endpoints.of(named(host))
    assert hosts == ["leaf1", "bastion", "leaf2"]


@lab
def test_a_device_with_only_a_name_is_reached_by_its_configuration(sshd, configure, home, monkeypatch):
    (home / "fabric hosts").write_text(f"the-alias {sshd.public('host')}\n")
    shutil.copy(sshd.keys / "client.pub", home)
    configure(
        f"Host leaf1\nHostName 127.0.0.1\nPort {sshd.port}\nHostKeyAlias the-alias\n"
        f'UserKnownHostsFile "{home}/fabric hosts"\nIdentityFile ~/absent\nIdentityFile %d/client.pub\n'
        "IdentitiesOnly yes\n"
    )
    sshd.options["MaxAuthTries"] = 1
    with agent_holding(monkeypatch, sshd.keys / "stranger", sshd.keys / "client"):
        assert logs_in(named())
        (home / "client.pub").unlink()
        assert failure(named()).fault is Fault.NO_CREDENTIALS


@lab
def test_a_proxy_command_carries_the_connection_and_gets_no_secret(sshd, configure, home, monkeypatch):
    monkeypatch.setenv("SNAPVAL_PASSWORD", "hunter2")
    (home / "proxy").write_text(
        f"echo $* $SNAPVAL_PASSWORD >{home}/given\nexec {shlex.join(map(str, sshd.argv('-i')))}"
    )
    configure(f"ProxyCommand sh {home}/proxy %h %p\n")
    assert logs_in(sshd.device())
    assert ((home / "given").read_text(), sshd.connections) == (f"127.0.0.1 {sshd.port}\n", [])


@lab
def test_a_proxy_command_that_fails_is_quoted_and_one_that_is_refused_is_stopped(configure, home):
    configure(f"ProxyCommand sh -c 'echo >>{home}/runs; echo me@bastion: Permission denied. >&2'\n")
    reasons = at_once(Ssh(), [named(f"leaf{n}") for n in range(8)])
    assert reasons.count("the ProxyCommand failed: me@bastion: Permission denied.") == 3
    assert sum(reason.startswith("not tried") for reason in reasons) == 5
    assert (home / "runs").read_text() == "\n" * 3
