"""What one run needs to get into its devices. Nothing in it is ever stored."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from snapval.collect.faults import NoAccess, Secret
from snapval.collect.lockout import Lockout
from snapval.inventory import Device
from snapval.platforms.commands import Session

if TYPE_CHECKING:
    from snapval.collect.logins import Logins


class Access:
    """Any number of threads may connect at once."""

    def __init__(self, password: str | None = None, enable_secret: str | None = None) -> None:
        given = {Secret.PASSWORD: password, Secret.ENABLE_SECRET: enable_secret}
        self.secrets = {secret: text for secret, text in given.items() if text}
        self.lockout = Lockout()
        self.failures: dict[str, NoAccess] = {}
        """By device, what was wrong the last time, even if some of its tables could be read."""
        self.notes: list[str] = []
        """What the user has yet to be told."""
        self._logins: Logins | None = None
        self._starting = threading.Lock()

    @classmethod
    def from_environment(cls) -> "Access":
        access = cls()
        access.secrets = {secret: text for secret in Secret if (text := os.environ.get(secret.variable))}
        return access

    def __reduce__(self) -> tuple[Callable[[], "Access"], tuple[()]]:
        """Secrets do not travel: another process uses its own."""
        return Access.from_environment, ()

    @contextmanager
    def connect(self, device: Device) -> Iterator[Session]:
        """A session that lasts at most `device.timeout` seconds. Every failure, here or in it, is an Unreachable."""
        # Netmiko takes most of a second to import.
        from snapval.collect.logins import Logins
        from snapval.collect.ssh import open_session

        with self._starting:
            logins = self._logins = self._logins or Logins(self.secrets, self.lockout, self.notes.append)
        self.failures.pop(device.name, None)
        try:
            with open_session(device, self, logins) as session:
                yield session
        except NoAccess as failure:
            self.failures[device.name] = failure.detached()
            raise

    def lacking(self, secret: Secret) -> list[str]:
        """The devices for which it was not given and might have helped."""
        return [] if secret in self.secrets else [name for name, each in self.failures.items() if secret in each.lacks]

    def supply(self, secret: Secret, text: str) -> None:
        """Not while devices are being read."""
        self.close()
        self.secrets[secret] = text
        self._logins = None

    def close(self) -> None:
        """Hang up on whatever devices share. A later `connect` opens it again."""
        if self._logins:
            self._logins.close()
