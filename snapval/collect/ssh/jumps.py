"""A jump host: one connection that every device behind it shares."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import cast

import paramiko

from snapval.collect.deadline import Deadline
from snapval.collect.faults import Fault, NoAccess
from snapval.collect.ssh import dial
from snapval.collect.ssh.endpoint import Endpoint
from snapval.collect.ssh.transport import Transport

RETRY_SECONDS = 5
"""For this long, one failed login is reported for every device, so that they do not each wait for it."""
_SIGNS_OF_LOSS = (Fault.LOST, Fault.TIMEOUT, Fault.ROUTE, Fault.HANDSHAKE)

LogIn = Callable[[Deadline, ExitStack], Transport]


class JumpHost:
    def __init__(self, name: str, log_in: LogIn, via: "JumpHost | None") -> None:
        self._name = name
        self._log_in = log_in
        self._via = via
        self._lock = threading.Lock()
        self._cleanup = ExitStack()
        self._transport: Transport | None = None
        self._failure: NoAccess | None = None
        self._failed_at = 0.0

    def forward(self, endpoint: Endpoint, deadline: Deadline, *, may_reconnect: bool = True) -> paramiko.Channel:
        transport = self._connected(deadline)
        try:
            return deadline.run(
                f"connecting from jump host {self._name}", lambda: transport.forward(endpoint, self._name)
            )
        except NoAccess as failure:
            if not (loss := self.loss(transport, failure)):
                raise
            if not may_reconnect or failure.fault is Fault.TIMEOUT:
                raise loss from None
        return self.forward(endpoint, deadline, may_reconnect=False)

    def loss(self, transport: Transport, failure: Exception) -> NoAccess | None:
        """If the real cause of `failure` is that this jump host was lost, the error to report in its place."""
        if isinstance(failure, NoAccess) and failure.fault not in _SIGNS_OF_LOSS:
            return None
        with suppress(NoAccess):
            if Deadline(dial.CONNECT_SECONDS).run("asking the jump host", transport.responds):
                return None
        stream = cast(paramiko.Channel, transport.sock)
        transport.close()  # A connection that is silent but open would otherwise be used again.
        nearer = self._via.loss(cast(Transport, stream.get_transport()), failure) if self._via else None
        return nearer or NoAccess(Fault.LOST, "connection lost", jump_host=self._name)

    def close(self) -> None:
        """It takes no lock, so that Ctrl-C does not wait for a login."""
        self._transport = None
        self._cleanup.close()

    def _connected(self, deadline: Deadline) -> Transport:
        with deadline.paused():
            self._lock.acquire()
        try:
            if (transport := self._transport) and transport.is_active():
                return transport
            self.close()
            failure = self._failure
            if not failure or (not failure.refused_login and time.monotonic() - self._failed_at > RETRY_SECONDS):
                try:
                    transport = self._transport = self._log_in(deadline, self._cleanup)
                    return transport
                except NoAccess as error:
                    self._failure, self._failed_at = error, time.monotonic()
                    failure = error
            raise failure.detached(self._name)
        finally:
            self._lock.release()
