"""Getting in, and each way of failing to."""

import shutil
import socket
import subprocess
import sys
import threading

import paramiko
import pytest

from snapval.collect import ssh
from snapval.inventory import Device
from snapval.platforms.commands import Command, Unreachable

pytestmark = pytest.mark.usefixtures("home")


def logs_in(device, password=None):
    with ssh.connect(device, password) as session:
        return session.run([Command("echo in")])[0].stdout == b"in\n"


def failure(device, password=None):
    with pytest.raises(Unreachable) as caught:
        logs_in(device, password)
    assert "\n" not in str(caught.value)
    return caught.value


def device_at(port, **settings):
    return Device(name="leaf1", host="127.0.0.1", platform="frr", port=port, check_host_key=False, **settings)


def read_to_the_end(sock):
    while sock.recv(4096):
        pass


@pytest.mark.parametrize(
    ("lines", "refusal"),
    [
        (["# note", "@cert-authority * {stranger}", "damaged", "|1|x|y {host}", "other,{name}\t{host} note"], None),
        (["{name} {host_rsa}"], None),
        (["{name} {stranger}", "{name} {host}"], None),
        (["[127.0.0.?]:* {host}"], None),
        (["127.0.0.1 {host}"], None),
        (["*,!{name},!127.0.0.1 {host}"], "host key unknown"),
        (["[127.0.0.1]:1 {host}", "@cert-authority * {host}"], "host key unknown"),
        (["{name} {stranger}", "127.0.0.1 {host}"], "host key CHANGED"),
        (["{name} {host}", "@revoked * {host}"], "is revoked"),
    ],
    ids=["clutter", "other kind", "two keys", "wildcard", "no port", "negated", "other port", "changed", "revoked"],
)
def test_known_hosts_is_read_as_openssh_reads_it(sshd, lines, refusal):
    keys = {key: sshd.public(key) for key in ("host", "host_rsa", "stranger")}
    text = "\n".join(lines).format(name=f"[127.0.0.1]:{sshd.port}", **keys)
    sshd.known_hosts.write_text(text)
    if refusal:
        error = failure(sshd.device())
        assert refusal in str(error)
        assert not error.refused_login
    else:
        assert logs_in(sshd.device())
    assert sshd.known_hosts.read_text() == text


def test_the_advice_for_an_unknown_or_changed_key_works(sshd):
    sshd.known_hosts.write_text(f"[127.0.0.1]:{sshd.port} {sshd.public('stranger')}\n")
    for problem in ("host key CHANGED", "host key unknown"):
        reason = str(failure(sshd.device()))
        assert reason.startswith(problem)
        subprocess.run(reason.rpartition(": ")[2], shell=True, check=True, capture_output=True)
    assert logs_in(sshd.device())


def test_the_defaults_are_in_the_home_folder_and_may_be_hashed(sshd, home):
    shutil.copy(sshd.keys / "client", home / ".ssh/id_ed25519")
    shutil.copy(sshd.known_hosts, home / ".ssh/known_hosts")
    subprocess.run(["ssh-keygen", "-H", "-f", home / ".ssh/known_hosts"], check=True, capture_output=True)
    assert logs_in(sshd.device(key_file=None, known_hosts=None))


def test_only_opting_out_accepts_a_key_that_nothing_lists(sshd):
    sshd.known_hosts.unlink()
    assert "host key unknown" in str(failure(sshd.device()))
    assert logs_in(sshd.device(check_host_key=False))
    assert not sshd.known_hosts.exists()


def test_the_agent_is_used_and_may_hold_too_many_keys(sshd, tmp_path_factory, monkeypatch):
    address = tmp_path_factory.mktemp("agent") / "s"
    monkeypatch.setenv("SSH_AUTH_SOCK", str(address))
    with subprocess.Popen(["ssh-agent", "-D", "-a", address], stdout=subprocess.PIPE) as agent:
        try:
            agent.stdout.readline()
            subprocess.run(["ssh-add", "-q", "stranger", "host", "client"], cwd=sshd.keys, check=True)
            assert logs_in(sshd.device(key_file=None))
            sshd.options["MaxAuthTries"] = 2
            assert "with the agent's keys, and the device hung up" in str(failure(sshd.device(key_file=None)))
        finally:
            agent.terminate()


def test_a_refused_login_names_what_was_tried_but_not_the_password(sshd):
    error = failure(sshd.device(key_file=str(sshd.keys / "stranger")), "hunter2")
    assert error.refused_login
    assert str(error).endswith(f"with key {sshd.keys / 'stranger'} and the password")
    assert "hunter2" not in str(error)


@pytest.mark.parametrize(
    ("key", "reason"),
    [
        ("absent", "absent: No such file"),
        ("encrypted", "is encrypted; load it with ssh-add"),
        ("client.pub", "is not an Ed25519, ECDSA or RSA private key"),
        (None, "nothing to log in with"),
    ],
)
def test_having_no_usable_key_is_not_a_refused_login(sshd, key, reason):
    error = failure(sshd.device(key_file=key and str(sshd.keys / key)))
    assert reason in str(error)
    assert not error.refused_login


class MockDevice(paramiko.ServerInterface):
    """What sshd does only with real accounts, or never: passwords, a second factor, a hang at a chosen stage."""

    def __init__(self, hang_at=None):
        self.hang_at = hang_at
        self.released = threading.Event()
        self.passwords = []

    def reach(self, stage):
        if stage == self.hang_at:
            self.released.wait()

    def get_allowed_auths(self, username):
        return "publickey,password,keyboard-interactive"

    def check_auth_publickey(self, username, key):
        return paramiko.AUTH_PARTIALLY_SUCCESSFUL

    def check_auth_password(self, username, password):
        self.reach("login")
        self.passwords.append(password)
        return paramiko.AUTH_SUCCESSFUL if password == "hunter2" else paramiko.AUTH_FAILED

    def check_channel_request(self, kind, chanid):
        self.reach("channel")
        return paramiko.OPEN_SUCCEEDED

    def check_channel_exec_request(self, channel, command):
        self.reach("exec")
        return True


@pytest.fixture
def mock_device(listen, ssh_keys):
    mock = MockDevice()

    def serve(sock):
        with paramiko.Transport(sock) as transport:
            transport.add_server_key(paramiko.PKey.from_path(ssh_keys / "host"))
            transport.start_server(threading.Event(), mock)
            transport.join()

    mock.port = listen(serve)
    yield mock
    mock.released.set()


def test_a_password_is_tried_once(mock_device):
    assert failure(device_at(mock_device.port), "wrong").refused_login
    with ssh.connect(device_at(mock_device.port), "hunter2"):
        assert mock_device.passwords == ["wrong", "hunter2"]


def test_a_second_factor_is_the_password_and_never_a_prompt(mock_device, ssh_keys):
    device = device_at(mock_device.port, key_file=str(ssh_keys / "client"))
    assert "without a second factor" in str(failure(device))
    with ssh.connect(device, "hunter2"):
        assert mock_device.passwords == ["hunter2"]


@pytest.mark.parametrize("stage", ["login", "channel", "exec", "output"])
def test_the_deadline_ends_a_hang_after_the_handshake(mock_device, stage):
    mock_device.hang_at = stage
    error = failure(device_at(mock_device.port, timeout=0.5), "hunter2")
    assert "deadline of 0.5 s" in str(error)
    assert not error.refused_login


@pytest.mark.parametrize("greeting", [b"", b"SSH-2.0-Silent\r\n"])
def test_the_deadline_ends_a_hang_in_the_handshake(listen, greeting):
    port = listen(lambda sock: (sock.sendall(greeting), read_to_the_end(sock)))
    assert "deadline of 0.2 s" in str(failure(device_at(port, timeout=0.2)))


def test_the_deadline_ends_a_hang_in_the_name_lookup(monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: released.wait() and [])
    try:
        assert "deadline of 0.1 s" in str(failure(device_at(22, timeout=0.1)))
    finally:
        released.set()


@pytest.mark.parametrize(
    ("error", "reason"),
    [
        (socket.gaierror(), "the name 127.0.0.1 could not be resolved"),
        (TimeoutError(), "connection to 127.0.0.1 port 22 timed out"),
        (OSError(113, "No route to host"), "cannot connect to 127.0.0.1 port 22: No route to host"),
    ],
)
def test_network_failures_are_told_apart(monkeypatch, error, reason):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(socket, "create_connection", fail)
    assert str(failure(device_at(22))) == reason


def test_a_closed_port_is_refused():
    with socket.socket() as bound_but_not_listening:
        bound_but_not_listening.bind(("127.0.0.1", 0))
        assert "connection refused" in str(failure(device_at(bound_but_not_listening.getsockname()[1])))


def test_a_server_that_never_greets_times_out_before_the_deadline(listen, monkeypatch):
    monkeypatch.setattr(ssh, "GREETING_SECONDS", 0.1)
    assert "timed out waiting for an SSH greeting" in str(failure(device_at(listen(read_to_the_end))))


def test_no_common_algorithm_is_named(sshd):
    sshd.options["Ciphers"] = "chacha20-poly1305@openssh.com"
    assert "no SSH version or algorithm in common" in str(failure(sshd.device()))


def test_a_broken_handshake_prints_nothing(listen):
    # In a process of its own, because pytest's log handlers would hide what paramiko prints.
    program = f"""
from snapval.collect.ssh import *
try:
    connect(Device(name="a", host="127.0.0.1", platform="frr", port={listen(lambda sock: None)})).__enter__()
except Unreachable as error:
    print(error)
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout.startswith("connection lost during the SSH handshake")
    assert result.stderr == ""
