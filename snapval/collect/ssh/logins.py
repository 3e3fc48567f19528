"""Logging in to SSH servers, for one run and one set of secrets."""

import random
import threading
import time
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from typing import cast

import paramiko

from snapval.collect.deadline import Deadline
from snapval.collect.faults import Dropped, Fault, NoAccess, Secret
from snapval.collect.lockout import MOST_KEY_REFUSALS
from snapval.collect.source import Source
from snapval.collect.ssh import dial, handshake
from snapval.collect.ssh.authentication import Authentication, Password
from snapval.collect.ssh.endpoint import Endpoint, Endpoints
from snapval.collect.ssh.host_keys import HostKeyCheck
from snapval.collect.ssh.jumps import JumpHost
from snapval.collect.ssh.keys import Keyring
from snapval.collect.ssh.transport import Transport
from snapval.device import Device
from snapval.platforms.commands import Unreachable

MOST_STARTUPS = 8
"""Logins under way at one address. Past ten, a default sshd drops connections at random (MaxStartups)."""
PAUSES = (0.1, 0.2, 0.4, 0.8, 1.0, 1.0, 1.0)
"""Seconds, at most, before each new try after such a drop. One sshd may answer at many addresses."""


class Logins:
    def __init__(self, source: Source) -> None:
        self.secrets, self._lockout, self._notes = dict(source.secrets), source.lockout, source.notes
        self._endpoints = Endpoints()
        self._keyring = Keyring(source.secrets.get(Secret.PASSPHRASE))
        self._jump_hosts: dict[Endpoint, JumpHost] = {}
        self._startups: dict[Hashable, threading.Semaphore] = {}

    @contextmanager
    def to(self, device: Device, deadline: Deadline) -> Iterator[Transport]:
        endpoint = deadline.run("reading the SSH configuration", lambda: self._endpoints.of(device))
        with ExitStack() as cleanup:
            transport = self._log_in(endpoint, device.name, Secret.PASSWORD, deadline, cleanup)
            with self._detecting_jump_host_loss(endpoint, transport.sock):
                yield transport

    def username(self, device: Device) -> str:
        return self._endpoints.of(device).username

    def close(self) -> None:
        for jump_host in reversed(list(self._jump_hosts.values())):
            jump_host.close()

    def _jump_host(self, endpoint: Endpoint) -> JumpHost:
        via = self._jump_host(endpoint.via) if endpoint.via else None
        log_in = partial(self._log_in, endpoint, f"jump host {endpoint.place}", Secret.JUMP_PASSWORD)
        return self._jump_hosts.setdefault(endpoint, JumpHost(endpoint.name, log_in, via))

    def _log_in(
        self, endpoint: Endpoint, name: str, secret: Secret, deadline: Deadline, cleanup: ExitStack
    ) -> Transport:
        """The connection lasts until `cleanup` ends. `secret` is the kind of password that it takes."""
        text = self.secrets.get(secret) or self.secrets.get(Secret.PASSWORD)
        # A jump host's refusals are counted apart, so that they do not stop devices that are not behind it.
        account = endpoint.username if secret is Secret.PASSWORD else f"{endpoint.username}@{endpoint.name}"
        password = Password(text, self._lockout.password(account, text)) if text else None
        with ExitStack() as agent:
            # Read before connecting, so that a bad file causes no failed login in the device's log.
            keys = deadline.run("reading keys", lambda: self._keyring.keys(endpoint.identity, agent))
            credentials = (tuple(key.asbytes() for _, key in keys.usable), text)
            guard = self._lockout.until_proven(f"the login of {account}", credentials, MOST_KEY_REFUSALS)

            def attempt() -> Transport:
                (password.guard if password and not keys.usable else guard).check(name)
                with self._startup(endpoint, deadline), ExitStack() as connection:
                    transport = self._shake_hands(endpoint, name, deadline, connection)
                    with self._detecting_jump_host_loss(endpoint, transport.sock), guard.attempt(name, deadline):
                        Authentication(transport, name, endpoint.username, deadline).run(keys, password)
                    cleanup.push(connection.pop_all())
                    return transport

            try:
                for pause in PAUSES:
                    with suppress(Dropped):
                        return attempt()
                    with deadline.paused():
                        time.sleep(pause * random.uniform(0.5, 1))
                return attempt()
            except NoAccess as failure:
                ours = failure.refused_login or failure.fault in (Fault.NO_CREDENTIALS, Fault.KEY_FILE)
                if ours and not failure.jump_host and failure.fault is not Fault.PROXY:
                    failure.lacking(secret, *(each for locked in keys.locked for each in locked.lacks))
                raise

    def _shake_hands(self, endpoint: Endpoint, name: str, deadline: Deadline, cleanup: ExitStack) -> Transport:
        check = deadline.run("reading host keys", lambda: HostKeyCheck(endpoint))
        # A ProxyCommand is often another ssh, whose logins can be refused too.
        proxies = endpoint.proxy_command and self._lockout.until_proven("the ProxyCommand's login", None)
        with proxies.attempt(name, deadline) if proxies else nullcontext(), ExitStack() as opened:
            stream: dial.Stream
            if endpoint.via:
                stream = self._jump_host(endpoint.via).forward(endpoint, deadline)
            elif endpoint.proxy_command:
                stream = opened.enter_context(dial.proxy(endpoint.proxy_command))
            else:
                stream = deadline.run("connecting", lambda: dial.open_socket(endpoint))
            transport = Transport(stream)
            opened.callback(transport.close)
            # This runs first. It wakes any step that the deadline abandoned, and keeps `close` from blocking.
            opened.callback(dial.hang_up, stream)
            with self._detecting_jump_host_loss(endpoint, stream):
                doing = f"waiting for an SSH greeting from {endpoint.place}"
                step = partial(handshake.shake_hands, transport, check, endpoint.place)
                deadline.run(doing, step, most=handshake.HANDSHAKE_SECONDS)
            cleanup.push(opened.pop_all())
        if check.added:
            self._notes.append(check.added)
        return transport

    @contextmanager
    def _startup(self, endpoint: Endpoint, deadline: Deadline) -> Iterator[None]:
        # Every ProxyCommand may well log in to the same bastion.
        address = None if endpoint.proxy_command else (endpoint.via, endpoint.host, endpoint.port)
        room = self._startups.setdefault(address, threading.Semaphore(MOST_STARTUPS))
        with deadline.paused():
            room.acquire()
        try:
            yield
        finally:
            room.release()

    @contextmanager
    def _detecting_jump_host_loss(self, endpoint: Endpoint, stream: object) -> Iterator[None]:
        try:
            yield
        except Unreachable as failure:
            if endpoint.via and isinstance(stream, paramiko.Channel):
                loss = self._jump_host(endpoint.via).loss(cast(Transport, stream.get_transport()), failure)
                raise loss or failure from None
            raise
