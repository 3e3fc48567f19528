"""Stopping before refused logins can lock an account."""

import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from snapval.collect.deadline import Deadline
from snapval.collect.faults import Fault, NoAccess

MOST_REFUSALS = 3
"""After this many devices have refused some credentials, no other is offered them."""
MOST_KEY_REFUSALS = 10
"""Higher, since refused keys rarely lock an account, and the first few devices may all be new and lack the key."""


class Guard:
    """Limits concurrent logins, so that the limit on refusals holds even if all of them are refused.

    Normally the limit ends when one login succeeds. A `strict` guard keeps it, because the next device may check the
    password with another AAA server.
    """

    def __init__(self, what: str, *, strict: bool, most: int = MOST_REFUSALS) -> None:
        self._what = what
        self._most = most
        self._strict = strict
        self.accepted = False
        self._refused_by: set[str] = set()
        self._under_way = 0
        self._changed = threading.Condition()

    def check(self, device: str) -> None:
        """Raise if this device is not to be tried."""
        with self._changed:
            if device in self._refused_by:
                reason = f"not tried again, as it has refused {self._what} once"
            elif len(self._refused_by) >= self._most and not self._proven:
                reason = f"not tried, so as not to lock the account: {self._most} devices refused {self._what}"
            else:
                return
        raise NoAccess(Fault.NOT_TRIED, reason, refused_login=True)

    @contextmanager
    def attempt(self, device: str, deadline: Deadline) -> Iterator[None]:
        """The attempt counts as refused if the block raises NoAccess with `refused_login`."""
        with deadline.paused(), self._changed:
            self._changed.wait_for(self._has_room)
            self.check(device)
            self._under_way += 1
        succeeded = refused = False
        try:
            yield
            succeeded = True
        except NoAccess as failure:
            refused = failure.refused_login
            raise
        finally:
            with self._changed:
                self._under_way -= 1
                self.accepted |= succeeded
                if refused:
                    self._refused_by.add(device)
                self._changed.notify_all()

    @property
    def _proven(self) -> bool:
        return self.accepted and not self._strict

    def _has_room(self) -> bool:
        return self._proven or not self._under_way or self._under_way + len(self._refused_by) < self._most


class Lockout:
    """One run's guards."""

    def __init__(self) -> None:
        self._guards: dict[Hashable, Guard] = {}

    def password(self, account: str, password: str) -> Guard:
        return self._guards.setdefault(("login", account, password), Guard(f"the password of {account}", strict=True))

    def sudo(self, account: str, password: str) -> Guard:
        """sudo's refusals count with those of logins, unless the password is known to be right for logging in."""
        if not (shared := self.password(account, password)).accepted:
            return shared
        return self._guards.setdefault(("sudo", account, password), Guard("the password for sudo", strict=True))

    def until_proven(self, what: str, credentials: Hashable, most: int = MOST_REFUSALS) -> Guard:
        return self._guards.setdefault((what, credentials), Guard(what, strict=False, most=most))
