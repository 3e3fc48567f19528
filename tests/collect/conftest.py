"""A real sshd on loopback."""

import os
import socket
import socketserver
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import paramiko
import pytest

from snapval.collect.faults import Secret
from snapval.inventory import Device
from tests.lab.requirements import find_program, require_programs


@contextmanager
def listening(handle):
    """Call `handle(socket)` on a thread for each connection to the port that this yields."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            handle(self.request)

    class Server(socketserver.ThreadingTCPServer):
        daemon_threads = True
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def _drain(descriptor):
    with os.fdopen(descriptor, "rb") as log:
        log.read()


class Sshd:
    """One sshd for each connection, as under inetd: no port to race for, and each test sets its own options."""

    def __init__(self, keys, folder):
        self.keys = keys
        self.options = {}
        self.known_hosts = folder / "known_hosts"
        self.programs = folder / "bin"
        self.programs.mkdir(parents=True)
        self.port = None
        self.wrapper = []
        self.connections = []

    def argv(self, *mode):
        options = {
            "AuthorizedKeysFile": self.keys / "client.pub",
            "StrictModes": "no",
            "UsePAM": "no",
            "PasswordAuthentication": "no",
            "KbdInteractiveAuthentication": "no",
            "PermitTTY": "no",
            "PermitUserRC": "no",
            "SetEnv": f"PATH={self.programs}:/usr/bin:/bin HOME={self.programs.parent}",
            **self.options,
        }
        argv = [find_program("sshd"), *mode, "-e", "-f", os.devnull, *(f"-o{k}={v}" for k, v in options.items())]
        return [*self.wrapper, *argv, "-h", self.keys / "host", "-h", self.keys / "host_rsa"]

    def serve(self, sock):
        with subprocess.Popen(self.argv("-i"), stdin=sock, stdout=sock, stderr=subprocess.DEVNULL) as process:
            self.connections.append((sock, process))

    @contextmanager
    def daemon(self, addresses):
        """One sshd that listens by itself, since only then does MaxStartups apply. Yields its port."""
        with socket.socket() as reserved:
            reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            reserved.bind(("127.0.0.1", 0))
            port = reserved.getsockname()[1]
            argv = self.argv("-D", "-oPidFile=none", *(f"-oListenAddress={each}:{port}" for each in addresses))
            with subprocess.Popen(argv, stderr=subprocess.PIPE) as process:
                try:
                    for _ in addresses:
                        assert b"listening" in process.stderr.readline()
                    threading.Thread(target=_drain, args=[os.dup(process.stderr.fileno())], daemon=True).start()
                    yield port
                finally:
                    process.terminate()

    def cut_connections(self):
        for sock, process in self.connections:
            with suppress(OSError):
                sock.shutdown(socket.SHUT_RDWR)
            process.kill()

    def public(self, key):
        return (self.keys / f"{key}.pub").read_text().strip()

    def install(self, name, script):
        """Put a shell script on the device's PATH."""
        (self.programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.programs / name).chmod(0o755)

    def device(self, **settings):
        access = {"port": self.port, "key_file": str(self.keys / "client"), "known_hosts": str(self.known_hosts)}
        return Device(**{"name": "leaf1", "platform": "frr", "host": "127.0.0.1", "timeout": 60, **access, **settings})


@pytest.fixture(scope="session")
def ssh_keys(tmp_path_factory):
    require_programs({"sshd": "openssh-server", "ssh-keygen": "openssh-client"})
    folder = tmp_path_factory.mktemp("keys")
    plain = ["-t", "ed25519", "-N", ""]
    kinds = {"host": plain, "client": plain, "stranger": plain, "host_rsa": ["-t", "rsa", "-b", "2048", "-N", ""]}
    kinds["encrypted"] = ["-t", "ed25519", "-a", "1", "-N", "a passphrase"]
    for name, options in kinds.items():
        subprocess.run(["ssh-keygen", "-q", "-C", "", "-f", folder / name, *options], check=True)
    return folder


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty home and no agent, so that no test touches the user's own keys."""
    monkeypatch.setenv("HOME", str(tmp_path))
    for variable in ("SSH_AUTH_SOCK", *(secret.variable for secret in Secret)):
        monkeypatch.delenv(variable, raising=False)
    (tmp_path / ".ssh").mkdir()
    return tmp_path


@pytest.fixture
def listen():
    """`listen(handle)` starts a server on loopback for the length of the test, and returns its port."""
    with ExitStack() as servers:
        yield lambda handle: servers.enter_context(listening(handle))


@pytest.fixture
def new_sshd(ssh_keys, listen):
    """`new_sshd(folder)` starts a server whose key is listed in the folder's known_hosts."""
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # As root, sshd insists on this folder, which its service would make.

    def start(folder):
        server = Sshd(ssh_keys, folder)
        server.port = listen(server.serve)
        server.known_hosts.write_text(f"[127.0.0.1]:{server.port} {server.public('host')}\n")
        cleanup.callback(server.cut_connections)
        return server

    with ExitStack() as cleanup:
        yield start


@pytest.fixture
def sshd(home, new_sshd):
    return new_sshd(home)


class MockDevice(paramiko.ServerInterface):
    """What sshd does only with real accounts, or never: passwords, a second factor, a hang at a chosen stage."""

    def __init__(self):
        self.hang_at = None
        self.methods = "publickey,password,keyboard-interactive"
        self.released = threading.Event()
        self.passwords = []
        self.takes = "hunter2"

    def reach(self, stage):
        if stage == self.hang_at:
            self.released.wait()

    def get_allowed_auths(self, username):
        return self.methods

    def check_auth_publickey(self, username, key):
        return paramiko.AUTH_PARTIALLY_SUCCESSFUL

    def check_auth_password(self, username, password):
        self.reach("login")
        self.passwords.append(password)
        return paramiko.AUTH_SUCCESSFUL if password == self.takes else paramiko.AUTH_FAILED

    def check_auth_interactive(self, username, submethods):
        return paramiko.InteractiveQuery("", "", ("Password: ", False))

    def check_auth_interactive_response(self, responses):
        """It asks again and again, as some devices do."""
        if self.check_auth_password("", responses[0]) == paramiko.AUTH_SUCCESSFUL:
            return paramiko.AUTH_SUCCESSFUL
        return self.check_auth_interactive("", "")

    def check_channel_request(self, kind, chanid):
        self.reach("channel")
        return paramiko.OPEN_SUCCEEDED

    def check_channel_exec_request(self, channel, command):
        self.reach("exec")
        return True


@pytest.fixture
def new_mock(listen, ssh_keys):
    host_key = paramiko.PKey.from_path(ssh_keys / "host")

    def start():
        mock = MockDevice()

        def serve(sock):
            with paramiko.Transport(sock) as transport:
                transport.add_server_key(host_key)
                transport.start_server(threading.Event(), mock)
                transport.join()

        mock.port = listen(serve)
        cleanup.callback(mock.released.set)
        return mock

    with ExitStack() as cleanup:
        yield start


@pytest.fixture
def mock_device(new_mock):
    return new_mock()


@pytest.fixture
def closed_port():
    with socket.socket() as bound_but_not_listening:
        bound_but_not_listening.bind(("127.0.0.1", 0))
        yield bound_but_not_listening.getsockname()[1]
