"""Proving who we are to a device, without ever prompting."""

import getpass
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import cache, partial
from pathlib import Path

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from paramiko.pkey import UnknownKeyType

from snapval.inventory import Device
from snapval.platforms.commands import Unreachable
from snapval.words import listing

DEFAULT_KEYS = ("id_ed25519", "id_ecdsa", "id_rsa")


class Credentials:
    """An authentication strategy for paramiko: keys first, then the password, each offered once.

    paramiko's default would ask for a second factor on standard input, and reports only its last failure.
    """

    def __init__(self, device: Device, password: str | None) -> None:
        self.username = device.username or _local_user()
        self._password = password
        self._key_file = device.key_file
        # Read before connecting: a bad file is then no failed login in the device's log.
        self._key = _read_key(Path(device.key_file)) if device.key_file else None

    def authenticate(self, transport: paramiko.Transport) -> None:
        # The device's deadline bounds this. paramiko's own limit would look like a refusal.
        transport.auth_timeout = None  # type: ignore[assignment]
        refused: list[str] = []
        for name, offer in self._offers(transport):
            try:
                offer()
            except (paramiko.SSHException, OSError, EOFError):
                if not transport.is_active():
                    raise self._hung_up(refused) from None
            else:
                if transport.is_authenticated():
                    return
                name += " without a second factor"
            refused.append(name)
        if not refused:
            raise Unreachable("nothing to log in with: set key_file, load a key with ssh-add, or set SNAPVAL_PASSWORD")
        raise Unreachable(f"login refused for {self.username} with {listing(refused)}", refused_login=True)

    def _offers(self, transport: paramiko.Transport) -> Iterator[tuple[str, Callable[[], object]]]:
        for name, key in self._keys():
            yield name, partial(transport.auth_publickey, self.username, key)
        if self._password:
            yield "the password", partial(transport.auth_password, self.username, self._password)

    def _keys(self) -> Iterator[tuple[str, paramiko.PKey]]:
        if self._key:
            yield f"key {self._key_file}", self._key
            return
        offered = set()
        # An agent that is broken offers nothing, as one that is absent does.
        with suppress(paramiko.SSHException, OSError), closing(paramiko.Agent()) as agent:
            for agent_key in agent.get_keys():
                offered.add(agent_key.asbytes())
                yield "the agent's keys", agent_key
        for name in DEFAULT_KEYS:
            with suppress(Unreachable):
                key = _read_key(Path("~/.ssh", name).expanduser())
                if key.asbytes() not in offered:
                    yield f"key ~/.ssh/{name}", key

    def _hung_up(self, refused: list[str]) -> Unreachable:
        if not refused:
            return Unreachable("connection lost while logging in")
        # sshd allows only a few attempts, which an agent with many keys uses up.
        reason = f"login refused for {self.username} with {listing(refused)}, and the device hung up; set key_file"
        return Unreachable(reason, refused_login=True)


def _local_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        raise Unreachable("the local user has no name; set username in the inventory") from None


@cache
def _read_key(path: Path) -> paramiko.PKey:
    """Cached, because checking an RSA key takes longer than logging in with it."""
    try:
        return paramiko.PKey.from_path(path)
    except OSError as error:
        raise Unreachable(f"cannot read key file {path}: {error.strerror}") from None
    except (TypeError, paramiko.PasswordRequiredException):  # TypeError is how cryptography asks for a passphrase.
        raise Unreachable(f"key file {path} is encrypted; load it with ssh-add and leave key_file out") from None
    except (ValueError, UnknownKeyType, UnsupportedAlgorithm, paramiko.SSHException):
        raise Unreachable(f"key file {path} is not an Ed25519, ECDSA or RSA private key") from None
