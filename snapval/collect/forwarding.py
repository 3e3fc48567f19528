"""Mending paramiko for a connection that carries many others, and that none of them may bring down."""

import errno
import os
import threading
from contextlib import suppress
from typing import Any, cast

import paramiko
from paramiko.common import OPEN_FAILED_ADMINISTRATIVELY_PROHIBITED, cMSG_CHANNEL_CLOSE

from snapval.collect import dial
from snapval.collect.endpoint import Endpoint
from snapval.collect.faults import Fault, NoAccess

REKEY_BYTES = 1 << 35
"""Half of OpenSSH's limit for AES. paramiko changes keys after 512 MiB, and stalls if a channel closes meanwhile."""


class ForwardingTransport(paramiko.Transport):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.packetizer.REKEY_BYTES = REKEY_BYTES
        # paramiko keeps one reason for all refused channels, and drops its words. Each thread needs its own.
        self._opening = threading.local()
        self._refusals: dict[int, tuple[int, str]] = {}

    def forward(self, endpoint: Endpoint, jump_host: str) -> paramiko.Channel:
        self._opening.channel = None
        try:
            channel = self.open_channel(
                "direct-tcpip", (endpoint.host, endpoint.port), ("127.0.0.1", 0), timeout=dial.CONNECT_SECONDS
            )
        except (paramiko.SSHException, OSError, EOFError):
            code, words = self._refusals.pop(self._opening.channel, (None, "no answer"))
        else:
            channel.transport = cast(paramiko.Transport, _SilentOnceClosed(self))
            return channel
        if code == OPEN_FAILED_ADMINISTRATIVELY_PROHIBITED:
            raise NoAccess(Fault.FORWARDING, f"it does not allow forwarding to {endpoint.place}", jump_host=jump_host)
        # sshd passes on its C library's words.
        fault = Fault.PORT if words == os.strerror(errno.ECONNREFUSED) else Fault.ROUTE
        fault = Fault.NAME if "name" in words.lower() else fault
        raise NoAccess(fault, f"cannot connect from jump host {jump_host} to {endpoint.place}: {words}")

    def _next_channel(self) -> int:
        number: int = super()._next_channel()  # type: ignore[misc]
        self._opening.channel = number
        return number

    def _parse_channel_open_failure(self, message: paramiko.Message) -> None:
        copy = paramiko.Message(message.get_remainder())
        number, code = copy.get_int(), copy.get_int()
        self._refusals[number] = (code, dial.one_line(copy.get_string().decode(errors="replace")))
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
