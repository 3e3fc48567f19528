"""Getting in, and each way of failing to."""

import shutil
import socket
import subprocess
import sys
import threading
from contextlib import suppress

import paramiko
import pytest

from snapval.collect.deadline import Deadline
from snapval.collect.faults import Fault
from snapval.collect.ssh import handshake, keys, logins
from snapval.collect.ssh.session import session_on
from snapval.collect.ssh.source import Ssh
from snapval.platforms.commands import Command
from tests.collect.trying import agent_holding, at_once, connect, device_at, failure, logs_in
from tests.replay_server import EOS, serving

pytestmark = [pytest.mark.lab, pytest.mark.usefixtures("home")]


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


def test_the_agent_is_used_and_may_hold_too_many_keys(sshd, monkeypatch):
    with agent_holding(monkeypatch, *(sshd.keys / key for key in ("stranger", "host", "client"))):
        assert logs_in(sshd.device(key_file=None))
        sshd.options["MaxAuthTries"] = 2
        assert "with the agent's keys, and the device hung up" in str(failure(sshd.device(key_file=None)))


def test_a_key_file_that_is_encrypted_is_found_in_the_agent(sshd, home, monkeypatch):
    for suffix in ("", ".pub"):
        shutil.copy(sshd.keys / f"client{suffix}", home / f"locked{suffix}")
    subprocess.run(
        ["ssh-keygen", "-qp", "-a1", "-N", "unknown", "-f", home / "locked"], check=True, capture_output=True
    )
    sshd.options["MaxAuthTries"] = 1
    with agent_holding(monkeypatch, sshd.keys / "stranger", sshd.keys / "client"):
        assert logs_in(sshd.device(key_file=str(home / "locked")))


def test_an_encrypted_key_is_decrypted_once_with_the_passphrase_from_the_environment(sshd, monkeypatch):
    sshd.options["AuthorizedKeysFile"] = sshd.keys / "encrypted.pub"
    device = sshd.device(key_file=str(sshd.keys / "encrypted"))
    monkeypatch.setenv("SNAPVAL_PASSPHRASE", "not it")
    assert at_once(Ssh(), [device]) == [f"key file {device.key_file} does not open with the passphrase"]
    monkeypatch.setenv("SNAPVAL_PASSPHRASE", "a passphrase")
    reads, read = [], keys._read
    monkeypatch.setattr(keys, "_read", lambda *arguments: (reads.append(1), read(*arguments))[1])
    assert (at_once(Ssh(), [device] * 4), len(reads)) == (["in"] * 4, 1)


def test_a_refused_rsa_key_is_a_refused_login_and_an_accepted_one_works(sshd):
    device = sshd.device(key_file=str(sshd.keys / "host_rsa"))
    assert failure(device).refused_login
    sshd.options["AuthorizedKeysFile"] = sshd.keys / "host_rsa.pub"
    assert logs_in(device)


def test_devices_that_are_one_default_sshd_at_many_addresses_all_get_in(sshd):
    addresses = [f"127.0.0.{n}" for n in range(1, 9)]
    with sshd.daemon(addresses) as port:
        devices = [sshd.device(host=address, port=port, check_host_key=False) for address in addresses * 4]
        assert at_once(Ssh(), devices) == ["in"] * 32


def test_a_refused_login_names_what_was_tried_but_not_the_password(sshd):
    device = sshd.device(key_file=str(sshd.keys / "stranger"))
    assert str(failure(device, "hunter2")).endswith("stranger; it takes no passwords")
    sshd.options["PasswordAuthentication"] = "yes"
    error = failure(sshd.device(key_file=device.key_file, username="no-such-user"), "hunter2")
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


@pytest.mark.parametrize("methods", ["password,keyboard-interactive", "keyboard-interactive"])
def test_a_password_is_offered_by_one_method_and_to_one_prompt(mock_device, methods):
    mock_device.methods = methods
    assert failure(device_at(mock_device.port), "wrong").refused_login
    with connect(device_at(mock_device.port), "hunter2"):
        assert mock_device.passwords == ["wrong", "hunter2"]


def test_a_server_that_grants_the_login_service_only_once_is_offered_several_keys(home, ssh_keys):
    shutil.copy(ssh_keys / "stranger", home / ".ssh/id_ed25519")
    with serving(EOS, home) as server:
        shutil.copy(server.key_file, home / ".ssh/id_rsa")
        assert at_once(Ssh(), [server.device("frr", key_file=None)], lambda _: "in") == ["in"]


def test_a_second_factor_is_the_password_and_never_a_prompt(mock_device, ssh_keys):
    device = device_at(mock_device.port, key_file=str(ssh_keys / "client"))
    assert "without a second factor" in str(failure(device))
    with connect(device, "hunter2"):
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


def test_a_closed_port_is_refused(closed_port):
    assert "connection refused" in str(failure(device_at(closed_port)))


def test_a_server_that_never_greets_times_out_before_the_deadline(listen, monkeypatch):
    monkeypatch.setattr(handshake, "HANDSHAKE_SECONDS", 0.1)
    assert "timed out after 0.1 s while waiting for an SSH greeting" in str(failure(device_at(listen(read_to_the_end))))


@pytest.mark.parametrize(
    "noise", [b"x" * 100, b"HTTP/1.1 400\r\n", b"SSH-2.0-\xff\r\n", b"SSH-2.0-a\r\n\xff\xff\xff\xff"]
)
def test_a_flood_in_place_of_a_handshake_ends_before_the_deadline(listen, monkeypatch, noise):
    def flood(sock):
        with suppress(OSError):
            while True:
                sock.sendall(noise)

    monkeypatch.setattr(handshake, "HANDSHAKE_SECONDS", 0.3)
    monkeypatch.setattr(logins, "PAUSES", ())
    assert failure(device_at(listen(flood))).fault in (Fault.HANDSHAKE, Fault.TIMEOUT)


def test_no_common_algorithm_is_named(sshd):
    sshd.options["Ciphers"] = "chacha20-poly1305@openssh.com"
    assert "no SSH version or algorithm in common" in str(failure(sshd.device()))


@pytest.mark.parametrize("option", [("KexAlgorithms", "diffie-hellman-group14-sha1"), ("HostKeyAlgorithms", "ssh-rsa")])
def test_a_device_with_only_sha1_needs_paramiko_4_and_the_error_says_so(sshd, option):
    sshd.options.update([option])
    sshd.known_hosts.write_text(f"[127.0.0.1]:{sshd.port} {sshd.public('host_rsa')}")
    if paramiko.__version__.startswith("4."):
        assert logs_in(sshd.device())
    else:
        reason = str(failure(sshd.device()))
        assert reason.startswith("no SSH version or algorithm in common")
        assert reason.endswith("pip install 'paramiko>=4,<5'")


@pytest.mark.skipif(paramiko.__version__.startswith("4."), reason="paramiko 4 signs with SHA-1")
def test_a_device_that_takes_an_rsa_key_only_with_sha1_gets_the_same_advice(sshd, ssh_keys):
    sshd.options["PubkeyAcceptedAlgorithms"] = "ssh-rsa"
    reason = str(failure(sshd.device(key_file=str(ssh_keys / "host_rsa"))))
    assert reason.endswith("pip install 'paramiko>=4,<5'")


def test_a_broken_handshake_prints_nothing(listen):
    # In a process of its own, because pytest's log handlers would hide what paramiko prints.
    program = f"""
from snapval.collect.ssh import logins
from snapval.collect.ssh.source import Ssh
from snapval.device import Device
from snapval.platforms.commands import Unreachable
logins.PAUSES = ()
try:
    Ssh().connect(Device(name="a", host="127.0.0.1", platform="frr", port={listen(lambda sock: None)})).__enter__()
except Unreachable as error:
    print(error)
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout.startswith("connection lost during the SSH handshake")
    assert result.stderr == ""


@pytest.mark.parametrize(
    ("offered", "used"), [("aes128-ctr,aes256-gcm@openssh.com", "aes256-gcm@openssh.com"), ("aes256-ctr", "aes256-ctr")]
)
def test_gcm_is_chosen_where_it_is_offered_and_outlasts_a_change_of_keys(sshd, offered, used):
    sshd.options |= {"Ciphers": offered, "RekeyLimit": "64K"}
    source, deadline = Ssh(), Deadline(60)
    with logins.Logins(source).to(device := sshd.device(), deadline) as transport:
        session = session_on(transport, device, source, None, deadline)
        (output,) = session.run([Command("head -c 500000 /dev/zero")])
        assert (transport.remote_cipher, output.stdout) == (used, bytes(500000))
