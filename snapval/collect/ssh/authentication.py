"""Logging in with keys and a password, without ever prompting.

paramiko's SSHClient would ask for a second factor on standard input, give a password to every prompt that comes, and
report only its last failure.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import paramiko

from snapval.collect.deadline import Deadline
from snapval.collect.faults import FOR_SHA1, SET_PASSWORD, Dropped, Fault, NoAccess
from snapval.collect.lockout import Guard
from snapval.collect.ssh.dial import CONNECTION_ERRORS
from snapval.collect.ssh.keys import Keys
from snapval.words import listing

ANSWER_SECONDS = 60
"""Long enough for a device to give up on its AAA servers. Meanwhile others may be waiting for their turn."""


@dataclass(frozen=True)
class Password:
    text: str = field(repr=False)
    guard: Guard


class Authentication:
    """Keys first, then the password, each offered once."""

    def __init__(self, transport: paramiko.Transport, device: str, username: str, deadline: Deadline) -> None:
        self._transport = transport
        self._device = device
        self._username = username
        self._deadline = deadline
        self._refused: list[str] = []
        # The deadline bounds each offer. paramiko's own limit would look like a refusal.
        transport.auth_timeout = None  # type: ignore[assignment]

    def run(self, keys: Keys, password: Password | None) -> None:
        self._check_connected()
        for name, key in keys.usable:
            if self._accepts(name, partial(self._transport.auth_publickey, self._username, key)):
                return
        remark = "".join(f"; {failure}" for failure in keys.locked[:1])
        if password:
            if offer := self._way_to_offer(password.text):
                self._offer_password(offer, password.guard)
                return
            remark += "; it takes no passwords"
        if self._refused:
            # An old switch takes an RSA key only with a SHA-1 signature, and does not say so.
            if "ssh-rsa" not in paramiko.RSAKey.HASHES and any(key.get_name() == "ssh-rsa" for _, key in keys.usable):
                remark += f"; {FOR_SHA1}"
            raise self._refusal(Fault.KEY, remark)
        if keys.locked:
            raise NoAccess(Fault.KEY_FILE, str(keys.locked[0]))
        advice = remark or f", or {SET_PASSWORD}"
        raise NoAccess(Fault.NO_CREDENTIALS, f"nothing to log in with: set key_file, load a key with ssh-add{advice}")

    def _offer_password(self, offer: Callable[[], object], guard: Guard) -> None:
        try:
            with guard.attempt(self._device, self._deadline):
                self._check_connected()
                # Some devices refuse by hanging up, so that counts too.
                if not self._offer("the password", offer):
                    raise self._refusal(Fault.PASSWORD)
        except NoAccess as failure:
            if failure.fault is Fault.NOT_TRIED and self._refused:
                raise self._refusal(Fault.NOT_TRIED, f"; the password was {failure}") from None
            raise

    def _way_to_offer(self, password: str) -> Callable[[], object] | None:
        """One method only, since both lead to the same account and each failure counts against it."""
        methods: Sequence[str] = ["password"]

        def ask() -> None:
            nonlocal methods
            with suppress(*CONNECTION_ERRORS):
                try:
                    self._transport.auth_none(self._username)
                except paramiko.BadAuthenticationType as answer:
                    methods = answer.allowed_types

        self._deadline.run("logging in", ask, most=ANSWER_SECONDS)
        if self._transport.is_authenticated():
            return lambda: None
        if not self._transport.is_active():
            raise self._hung_up()
        if "password" in methods:
            return partial(self._transport.auth_password, self._username, password, fallback=False)
        if "keyboard-interactive" not in methods:
            return None
        unsaid = [password]

        def answer(title: str, instructions: str, prompts: Sequence[tuple[str, bool]]) -> list[str]:
            if prompts and (not unsaid or len(prompts) > 1):
                raise paramiko.AuthenticationException  # This ends the connection. Any answer would be another failure.
            return [unsaid.pop()] if prompts else []

        return partial(self._transport.auth_interactive, self._username, answer)

    def _accepts(self, name: str, offer: Callable[[], object]) -> bool:
        if self._offer(name, offer):
            return True
        if not self._transport.is_active():
            self._refused.pop()
            raise self._hung_up()
        return False

    def _offer(self, name: str, offer: Callable[[], object]) -> bool:
        with suppress(*CONNECTION_ERRORS):
            self._deadline.run("logging in", offer, most=ANSWER_SECONDS)
            if self._transport.is_authenticated():
                return True
            name += " without a second factor"
        self._refused.append(name)
        return False

    def _check_connected(self) -> None:
        if not self._transport.is_active():
            raise Dropped("connection lost before logging in")

    def _refusal(self, fault: Fault, remark: str = "") -> NoAccess:
        reason = f"login refused for {self._username} with {listing(self._refused)}{remark}"
        return NoAccess(fault, reason, refused_login=True)

    def _hung_up(self) -> NoAccess:
        if not self._refused:
            return NoAccess(Fault.LOST, "connection lost while logging in")
        # sshd allows only a few attempts, which an agent with many keys uses up.
        return self._refusal(Fault.KEY, ", and the device hung up; set key_file")
