"""paramiko's Transport, with three faults corrected. Only this module uses paramiko's private methods."""

import errno
import os
import threading
from contextlib import suppress
from typing import Any, cast

import paramiko
from paramiko.common import OPEN_FAILED_ADMINISTRATIVELY_PROHIBITED, cMSG_CHANNEL_CLOSE, cMSG_SERVICE_REQUEST

from snapval.collect.faults import Fault, NoAccess, one_line
from snapval.collect.ssh import dial
from snapval.collect.ssh.dial import CONNECTION_ERRORS
from snapval.collect.ssh.endpoint import Endpoint

REKEY_BYTES = 1 << 35
"""Half of OpenSSH's limit for AES. paramiko changes keys after 512 MiB, and stalls if a channel closes meanwhile."""


class Transport(paramiko.Transport):
    def __init__(self, stream: dial.Stream) -> None:
        super().__init__(stream)
        # paramiko would wake ten times a second to see if it was closed. Hanging up wakes it at once anyway.
        stream.settimeout(1)
        self._service_requested = False
        self.packetizer.REKEY_BYTES = REKEY_BYTES
        # With any other cipher, paramiko checks each packet's MAC in Python, byte by byte.
        options = self.get_security_options()
        options.ciphers = sorted(options.ciphers, key=lambda name: "-gcm@" not in name)
        # paramiko keeps one reason for all refused channels, and drops the server's text. Each thread needs its own.
        self._opening = threading.local()
        self._refusals: dict[int, tuple[int, str]] = {}

    def forward(self, endpoint: Endpoint, jump_host: str) -> paramiko.Channel:
        self._opening.channel = None
        try:
            channel = self.open_channel(
                "direct-tcpip", (endpoint.host, endpoint.port), ("127.0.0.1", 0), timeout=dial.CONNECT_SECONDS
            )
        except CONNECTION_ERRORS:
            code, words = self._refusals.pop(self._opening.channel, (None, "no answer"))
        else:
            channel.transport = cast(paramiko.Transport, _SilentOnceClosed(self))
            return channel
        if code == OPEN_FAILED_ADMINISTRATIVELY_PROHIBITED:
            raise NoAccess(Fault.FORWARDING, f"it does not allow forwarding to {endpoint.place}", jump_host=jump_host)
        # sshd passes on the error text of its C library.
        fault = Fault.PORT if words == os.strerror(errno.ECONNREFUSED) else Fault.ROUTE
        fault = Fault.NAME if "name" in words.lower() else fault
        raise NoAccess(fault, f"cannot connect from jump host {jump_host} to {endpoint.place}: {words}")

    def responds(self) -> bool:
        """Ask the server, because paramiko ends a lost connection's channels before it marks the connection dead."""
        with suppress(*CONNECTION_ERRORS):
            self.global_request("keepalive@openssh.com")
            return self.is_active()
        return False

    def _send_message(self, data: paramiko.Message) -> None:
        """Request the login service only once, as ssh does. A strict server hangs up at paramiko's second request.

        ServiceRequestingTransport is meant for this, but it fails in `auth_none`, can miss a quick answer, and waits
        for ever on a lost connection.
        """
        if data.asbytes().startswith(cMSG_SERVICE_REQUEST):
            if self._service_requested:
                # The server's answer would have the same content as the request.
                self.auth_handler._parse_service_accept(paramiko.Message(data.asbytes()[1:]))  # type: ignore[union-attr]
                return
            self._service_requested = True
        super()._send_message(data)  # type: ignore[misc]

    def _next_channel(self) -> int:
        number: int = super()._next_channel()  # type: ignore[misc]
        self._opening.channel = number
        return number

    def _parse_channel_open_failure(self, message: paramiko.Message) -> None:
        copy = paramiko.Message(message.get_remainder())
        number, code = copy.get_int(), copy.get_int()
        self._refusals[number] = (code, one_line(copy.get_string().decode(errors="replace")))
        super()._parse_channel_open_failure(message)  # type: ignore[misc]


class _SilentOnceClosed:
    """One channel's view of its transport.

    paramiko checks that a channel is open, and only then sends. In between, another thread may confirm its closing.
    sshd answers the late packet by ending the whole connection.
    """

    def __init__(self, transport: paramiko.Transport) -> None:
        self._transport = transport
        self._sending = threading.RLock()
        self._closed = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def _send_user_message(self, message: paramiko.Message) -> None:
        # A lost connection closes the channel, which is how its reader finds out.
        with self._sending, suppress(EOFError):
            if not self._closed:
                self._closed = message.asbytes().startswith(cMSG_CHANNEL_CLOSE)
                self._transport._send_user_message(message)  # type: ignore[attr-defined]
