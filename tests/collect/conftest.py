"""A real sshd on loopback."""

import os
import socket
import socketserver
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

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

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


class Sshd:
    """One sshd for each connection, as under inetd: no port to race for, and each test sets its own options."""

    def __init__(self, keys, folder):
        self.keys = keys
        self.options = {}
        self.known_hosts = folder / "known_hosts"
        self.programs = folder / "bin"
        self.programs.mkdir()
        self.port = None
        self._connections = []

    def serve(self, sock):
        options = {
            "AuthorizedKeysFile": self.keys / "client.pub",
            "StrictModes": "no",
            "UsePAM": "no",
            "PasswordAuthentication": "no",
            "KbdInteractiveAuthentication": "no",
            "PermitTTY": "no",
            "SetEnv": f"PATH={self.programs}:/usr/bin:/bin HOME={self.programs.parent}",
            **self.options,
        }
        argv = [find_program("sshd"), "-i", "-e", "-f", os.devnull, *(f"-o{k}={v}" for k, v in options.items())]
        argv += ["-h", self.keys / "host", "-h", self.keys / "host_rsa"]
        with subprocess.Popen(argv, stdin=sock, stdout=sock, stderr=subprocess.DEVNULL) as process:
            self._connections.append((sock, process))

    def cut_connections(self):
        for sock, process in self._connections:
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
        return Device(name="leaf1", platform="frr", **{"host": "127.0.0.1", "timeout": 60, **access, **settings})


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
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    (tmp_path / ".ssh").mkdir()
    return tmp_path


@pytest.fixture
def listen():
    """`listen(handle)` starts a server on loopback for the length of the test, and returns its port."""
    with ExitStack() as servers:
        yield lambda handle: servers.enter_context(listening(handle))


@pytest.fixture
def sshd(ssh_keys, home, listen):
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # As root, sshd insists on this folder, which its service would make.
    server = Sshd(ssh_keys, home)
    server.port = listen(server.serve)
    server.known_hosts.write_text(f"[127.0.0.1]:{server.port} {server.public('host')}\n")
    yield server
    server.cut_connections()
