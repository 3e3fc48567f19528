"""Logging in to a device over SSH. Importing this loads Netmiko, which is slow, so import it late."""

import logging
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import paramiko
from netmiko.linux.linux_ssh import LinuxSSH
from paramiko.ssh_exception import IncompatiblePeer

from snapval.collect.credentials import Credentials
from snapval.collect.deadline import Deadline
from snapval.collect.exec_channel import Transcript, execute
from snapval.collect.host_keys import HostKeyCheck
from snapval.collect.linux_shell import LinuxShell
from snapval.collect.terminal import open_terminal
from snapval.inventory import Device
from snapval.platforms import platform
from snapval.platforms.commands import Session, Unreachable

# A device that is switched off should not use up its whole deadline.
CONNECT_SECONDS = 10
GREETING_SECONDS = 30

# With no handler at all, logging prints paramiko's tracebacks to standard error.
logging.getLogger("paramiko").addHandler(logging.NullHandler())


@contextmanager
def connect(device: Device, password: str | None = None, enable_secret: str | None = None) -> Iterator[Session]:
    """A session that lasts at most `device.timeout` seconds. Every failure, here or in it, is an Unreachable."""
    deadline = Deadline(device.timeout)
    credentials, host_key_check = deadline.run(
        "reading keys", lambda: (Credentials(device, password), HostKeyCheck(device))
    )
    with ExitStack() as cleanup:
        sock = cleanup.enter_context(deadline.run("connecting", lambda: _open_socket(device)))
        connection = _LinuxWithoutTerminal(device, sock, credentials, host_key_check)
        cleanup.callback(connection.disconnect)
        # This runs first. It wakes any step that the deadline abandoned, and leaves nothing for a goodbye to wait on.
        cleanup.callback(_hang_up, sock)
        transport = deadline.run("logging in", connection.log_in)
        if terminal := platform(device.platform).terminal:
            yield open_terminal(transport, terminal, enable_secret, deadline)
            return

        def execute_in_time(program: str, stdin: bytes) -> Transcript:
            return deadline.run("running commands", lambda: execute(transport, program, stdin))

        yield LinuxShell(execute_in_time, sudo=device.sudo)


class _LinuxWithoutTerminal(LinuxSSH):
    """Netmiko's Linux driver, less the interactive shell and its prompt, which exec channels have no use for."""

    def __init__(
        self, device: Device, sock: socket.socket, credentials: Credentials, host_key_check: HostKeyCheck
    ) -> None:
        super().__init__(
            device_type="linux",
            host=device.host,
            port=device.port or 22,
            username=credentials.username,
            sock=sock,
            conn_timeout=device.timeout,  # With a socket given, this bounds only the key exchange.
            banner_timeout=GREETING_SECONDS,
            auto_connect=False,
        )
        self.key_policy = self._host_key_check = host_key_check
        self._credentials = credentials

    def log_in(self) -> paramiko.Transport:
        """The first half of Netmiko's `establish_connection`, which would go on to open a terminal."""
        client = self.remote_conn_pre = self._build_ssh_client()
        options: dict[str, Any] = {"auth_strategy": self._credentials, "transport_factory": self._new_transport}
        try:
            client.connect(**self._connect_params_dict() | options)
        except Unreachable:
            raise
        except Exception as error:  # paramiko passes on whatever a garbled handshake makes its parsers raise.
            raise Unreachable(_handshake_failure(error, f"{self.host} port {self.port}")) from error
        transport = client.get_transport()
        assert transport is not None
        return transport

    def cleanup(self, command: str = "exit") -> None:
        """There is no shell to leave."""

    def _new_transport(self, sock: socket.socket, **options: Any) -> paramiko.Transport:
        transport = paramiko.Transport(sock, **options)
        self._host_key_check.prefer_trusted_kinds(transport)
        return transport


def _open_socket(device: Device) -> socket.socket:
    place = f"{device.host} port {device.port or 22}"
    try:
        sock = socket.create_connection((device.host, device.port or 22), timeout=CONNECT_SECONDS)
        # Otherwise each small request waits for a delayed acknowledgement.
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    except (socket.gaierror, UnicodeError):
        raise Unreachable(f"the name {device.host} could not be resolved") from None
    except ConnectionRefusedError:
        raise Unreachable(f"connection refused by {place}") from None
    except TimeoutError:
        raise Unreachable(f"connection to {place} timed out") from None
    except OSError as error:
        raise Unreachable(f"cannot connect to {place}: {error.strerror or error}") from None
    return sock


def _hang_up(sock: socket.socket) -> None:
    with suppress(OSError):
        sock.shutdown(socket.SHUT_RDWR)


def _handshake_failure(error: Exception, place: str) -> str:
    if isinstance(error, IncompatiblePeer):
        return f"no SSH version or algorithm in common with {place}: {error}"
    cause = error.__context__ or error
    if isinstance(cause, TimeoutError):
        return f"timed out waiting for an SSH greeting from {place}"
    if isinstance(cause, EOFError | OSError):
        return f"connection lost during the SSH handshake with {place}"
    return f"SSH handshake with {place} failed: {' '.join(str(error).split())[:120] or type(error).__name__}"
