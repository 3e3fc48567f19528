"""From a byte stream to an encrypted connection with a host whose key is trusted."""

import logging
from typing import Any

import paramiko
from netmiko.linux.linux_ssh import LinuxSSH
from paramiko.common import cMSG_SERVICE_REQUEST
from paramiko.ssh_exception import IncompatiblePeer

from snapval.collect.dial import Stream, one_line
from snapval.collect.endpoint import Endpoint
from snapval.collect.faults import FOR_SHA1, Dropped, Fault, NoAccess
from snapval.collect.forwarding import ForwardingTransport
from snapval.collect.host_keys import HostKeyCheck

HANDSHAKE_SECONDS = 30

# With no handler at all, logging prints paramiko's tracebacks to standard error.
logging.getLogger("paramiko").addHandler(logging.NullHandler())


class Connection(LinuxSSH):
    """Netmiko's Linux driver, less the interactive shell and its prompt, which exec channels have no use for."""

    def __init__(self, endpoint: Endpoint, stream: Stream, host_key_check: HostKeyCheck) -> None:
        # These limits end only a step that the deadline has abandoned.
        super().__init__(
            device_type="linux",
            host=endpoint.host,
            port=endpoint.port,
            username=endpoint.username,
            sock=stream,  # type: ignore[arg-type]
            conn_timeout=2 * HANDSHAKE_SECONDS,
            banner_timeout=2 * HANDSHAKE_SECONDS,
            auto_connect=False,
        )
        self.key_policy = self._host_key_check = host_key_check
        self._place = endpoint.place

    def shake_hands(self) -> ForwardingTransport:
        """The start of Netmiko's `establish_connection`, which would go on to log in and open a terminal."""
        client = self.remote_conn_pre = self._build_ssh_client()
        options: dict[str, Any] = {"auth_strategy": _NotYet(), "transport_factory": self._new_transport}
        try:
            client.connect(**self._connect_params_dict() | options)
        except NoAccess:
            raise
        except Exception as error:  # paramiko passes on whatever a garbled handshake makes its parsers raise.
            raise _failure(error, self._place) from error
        transport = client.get_transport()
        assert isinstance(transport, ForwardingTransport)
        return transport

    def cleanup(self, command: str = "exit") -> None:
        """There is no shell to leave."""

    def _new_transport(self, sock: Any, **options: Any) -> paramiko.Transport:
        transport = _Transport(sock, **options)
        self._host_key_check.prefer_trusted_kinds(transport)
        return transport


class _Transport(ForwardingTransport):
    """Asks for the login service only once, as ssh does.

    paramiko asks again before each key or password, and a strict server hangs up at the second request. Its remedy,
    ServiceRequestingTransport, fails in `auth_none`, can miss a quick answer, and waits for ever on a lost connection.
    """

    _has_asked = False

    def _send_message(self, data: paramiko.Message) -> None:
        if data.asbytes().startswith(cMSG_SERVICE_REQUEST):
            if self._has_asked:
                # The server's consent would repeat the request's words.
                self.auth_handler._parse_service_accept(paramiko.Message(data.asbytes()[1:]))  # type: ignore[union-attr]
                return
            self._has_asked = True
        super()._send_message(data)  # type: ignore[misc]


class _NotYet:
    """Logging in is a step of its own, because it may have to wait its turn."""

    def authenticate(self, transport: paramiko.Transport) -> None:
        pass


def _failure(error: Exception, place: str) -> NoAccess:
    if isinstance(error, IncompatiblePeer):
        advice = "" if "ssh-rsa" in paramiko.RSAKey.HASHES else f"; {FOR_SHA1}"
        reason = f"no SSH version or algorithm in common with {place}: {one_line(str(error))}{advice}"
        return NoAccess(Fault.ALGORITHMS, reason)
    cause = error.__context__ or error
    if isinstance(cause, TimeoutError):
        return NoAccess(Fault.HANDSHAKE, f"{place} answers, but not as an SSH server does")
    if isinstance(cause, EOFError | OSError):
        return Dropped(f"connection lost during the SSH handshake with {place}")
    return NoAccess(
        Fault.HANDSHAKE, f"SSH handshake with {place} failed: {one_line(str(error)) or type(error).__name__}"
    )
