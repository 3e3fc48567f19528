"""Devices behind real sshds."""

import getpass
import socket
import threading
from contextlib import closing, suppress

import pytest

from snapval.collect.faults import Fault
from snapval.collect.ssh import dial, jumps
from snapval.collect.ssh.linux import transcript
from snapval.collect.ssh.source import Ssh
from snapval.platforms.commands import Command
from tests.collect.trying import at_once, echo, failure, outcome
from tests.replay_server import EOS, serving

pytestmark = pytest.mark.lab


@pytest.fixture
def bastions(sshd, new_sshd, home):
    """`outer` and `inner`, which take a key that the device does not, and give no shell."""
    servers = {name: new_sshd(home / name) for name in ("outer", "inner")}
    config = ""
    for name, server in servers.items():
        server.options |= {"AuthorizedKeysFile": sshd.keys / "stranger.pub", "MaxSessions": 0}
        config += f"Host {name}\nHostName 127.0.0.1\nPort {server.port}\nIdentityFile {sshd.keys}/stranger\n"
        config += f"UserKnownHostsFile {server.known_hosts}\n"
    (home / ".ssh/config").write_text(config)
    return servers.values()


def test_64_devices_share_one_connection_to_a_jump_host_with_its_own_key(sshd, new_sshd, home):
    bastion = new_sshd(home / "bastion")
    bastion.options["AuthorizedKeysFile"] = sshd.keys / "stranger.pub"
    jump = {"jump": f"{getpass.getuser()}@127.0.0.1:{bastion.port}", "jump_key_file": str(sshd.keys / "stranger")}
    sshd.known_hosts.write_text(f"127.0.0.1 {sshd.public('host')}\n")
    with sshd.daemon(["127.0.0.1"]) as port:
        devices = [sshd.device(name=f"leaf{n}", port=port, **jump) for n in range(64)]
        assert at_once(Ssh(), devices) == ["in"] * 64
    assert len(bastion.connections) == 1


def test_two_hops_are_each_one_connection_and_are_closed(sshd, bastions):
    assert at_once(Ssh(), [sshd.device(jump="outer,inner")] * 3) == ["in"] * 3
    for bastion in bastions:
        ((_, process),) = bastion.connections
        process.wait(60)


@pytest.mark.parametrize(
    ("hop", "option", "fault"),
    [
        ("outer", {"AuthorizedKeysFile": "none"}, Fault.KEY),
        ("inner", {"AuthorizedKeysFile": "none"}, Fault.KEY),
        ("outer", {"AllowTcpForwarding": "no"}, Fault.FORWARDING),
        ("inner", {"AllowTcpForwarding": "no"}, Fault.FORWARDING),
        ("inner", None, Fault.HOST_KEY_UNKNOWN),
    ],
)
def test_an_error_names_the_hop_that_failed_and_no_other(sshd, bastions, hop, option, fault):
    broken = dict(zip(("outer", "inner"), bastions, strict=True))[hop]
    if option:
        broken.options |= option
    else:
        broken.known_hosts.unlink()
    error = failure(sshd.device(jump="outer,inner"))
    assert (error.fault, str(error).startswith(f"jump host {hop}: "), str(error).count("jump host")) == (fault, True, 1)
    assert not sshd.connections


def test_a_jump_host_that_refuses_is_tried_once_however_many_devices_and_polls(sshd, bastions, monkeypatch):
    outer, _ = bastions
    outer.options["AuthorizedKeysFile"] = "none"
    monkeypatch.setattr(jumps, "RETRY_SECONDS", 0)
    access, devices = Ssh(), [sshd.device(name=f"leaf{n}", jump="outer") for n in range(40)]
    (reason,) = {*at_once(access, devices), *at_once(access, devices)}
    assert (reason.startswith("jump host outer: login refused"), len(outer.connections)) == (True, 1)


def test_each_device_gets_its_own_reason_from_the_jump_host(sshd, bastions, closed_port):
    outer, _ = bastions
    outer.options["PermitOpen"] = f"127.0.0.1:{sshd.port} 127.0.0.1:{closed_port}"
    ports = [closed_port, outer.port] * 10 + [sshd.port]
    refused = f"cannot connect from jump host outer to 127.0.0.1 port {closed_port}: Connection refused"
    barred = f"jump host outer: it does not allow forwarding to 127.0.0.1 port {outer.port}"
    assert at_once(Ssh(), [sshd.device(jump="outer", port=port) for port in ports]) == [refused, barred] * 10 + ["in"]


@pytest.mark.parametrize("dying", [0, 1], ids=["outer", "inner"])
def test_a_jump_connection_that_dies_is_named_and_opened_again(sshd, bastions, dying):
    name, bastion = ("outer", "inner")[dying], list(bastions)[dying]
    device = sshd.device(jump="outer,inner")

    def cut_then_run(session):
        bastion.cut_connections()
        return echo(session)

    with closing(Ssh()) as access:
        assert outcome(access, device, cut_then_run) == f"jump host {name}: connection lost"
        assert outcome(access, device) == "in"
        bastion.cut_connections()
        assert outcome(access, device) == "in"
    assert len(bastion.connections) == 3


def test_a_vendor_command_line_is_reached_through_a_jump_host(bastions, home):
    (home / "switch").mkdir()
    with serving(EOS.answering({"echo in": "in"}), home / "switch") as server:
        assert at_once(Ssh(), [server.device("eos", jump="outer")]) == ["in"]


def test_a_jump_connection_that_goes_silent_is_replaced(sshd, bastions, listen, monkeypatch):
    outer, _ = bastions
    silenced = []

    def relay(near):
        silenced.append(silent := threading.Event())

        def copy(source, sink):
            with suppress(OSError):
                while data := source.recv(65536):
                    sink.sendall(b"" if silent.is_set() else data)

        with socket.create_connection(("127.0.0.1", outer.port)) as far:
            threading.Thread(target=copy, args=[far, near], daemon=True).start()
            copy(near, far)

    device = sshd.device(jump=f"outer:{listen(relay)}", check_host_key=False)
    monkeypatch.setattr(dial, "CONNECT_SECONDS", 1)
    with closing(Ssh()) as access:
        assert outcome(access, device) == "in"
        silenced[0].set()
        assert (outcome(access, device), len(silenced)) == ("in", 2)


def test_a_device_that_hangs_or_floods_behind_a_jump_host_harms_no_other(sshd, bastions, listen, monkeypatch):
    monkeypatch.setattr(transcript, "MOST_STDERR", 1 << 20)
    outer, _ = bastions
    silent = sshd.device(jump="outer", port=listen(lambda sock: (sock.recv(999), sock.recv(999))), timeout=1)
    with closing(Ssh()) as access:
        good = sshd.device(jump="outer")
        assert outcome(access, good) == "in"
        assert "deadline of 1 s" in outcome(access, silent)
        assert "error messages" in outcome(access, good, lambda session: session.run([Command("yes >&2")]))
        assert (outcome(access, good), len(outer.connections)) == ("in", 1)
