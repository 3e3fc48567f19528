"""The private keys to offer: from files, each read once, and from the agent."""

import base64
import threading
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import NamedTuple

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from paramiko.pkey import UnknownKeyType

from snapval.collect.faults import Fault, NoAccess, Secret
from snapval.collect.ssh.config import in_home
from snapval.collect.ssh.endpoint import Identity

DEFAULT_FILES = ("~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa")


class Keys(NamedTuple):
    usable: list[tuple[str, paramiko.PKey]]
    """Each with its name for messages."""
    locked: list[NoAccess]
    """Why files that are encrypted could not be used."""


class _File(NamedTuple):
    key: paramiko.PKey | None
    public: bytes | None
    """Identifies the agent's copy of the key, for when the file itself cannot be used."""
    problem: str = ""
    encrypted: bool = False


class Keyring:
    def __init__(self, passphrase: str | None) -> None:
        self._passphrase = passphrase
        self._files: dict[str, _File] = {}
        self._reading = threading.Lock()

    def keys(self, identity: Identity, cleanup: ExitStack) -> Keys:
        """The agent's keys work until `cleanup` ends."""
        files = {name: self._file(name) for name in identity.files or DEFAULT_FILES}
        needs_agent = not identity.only or not all(file.key for file in files.values())
        agent = _agent_keys(cleanup) if needs_agent else {}
        others = {} if identity.only else {public: ("the agent's keys", key) for public, key in agent.items()}
        named: dict[bytes, tuple[str, paramiko.PKey]] = {}
        locked = []
        for name, file in files.items():
            if file.public and (key := file.key or agent.get(file.public)):
                named[file.public] = (f"key {name}", key)
                continue
            failure = NoAccess(Fault.KEY_FILE, file.problem)
            if file.encrypted:
                locked.append(failure if self._passphrase else failure.lacking(Secret.PASSPHRASE))
            if identity.required:
                raise failure
        # A device allows only a few attempts, so the keys that the user chose go first.
        return Keys(list((named | others | named if identity.files else others | named).values()), locked)

    def _file(self, name: str) -> _File:
        # Decrypting a key, or checking an RSA one, takes far longer than logging in with it.
        with self._reading:
            if name not in self._files:
                self._files[name] = _read(in_home(name), self._passphrase)
            return self._files[name]


def _agent_keys(cleanup: ExitStack) -> dict[bytes, paramiko.PKey]:
    # A broken agent is treated as no agent.
    with suppress(paramiko.SSHException, OSError):
        return {key.asbytes(): key for key in cleanup.enter_context(closing(paramiko.Agent())).get_keys()}
    return {}


def _read(path: Path, passphrase: str | None) -> _File:
    encrypted = False
    try:
        try:
            key = paramiko.PKey.from_path(path)
        except (TypeError, paramiko.PasswordRequiredException):  # TypeError is how cryptography asks for a passphrase.
            encrypted = True
            if not passphrase:
                problem = f"key file {path} is encrypted; load it with ssh-add, or set {Secret.PASSPHRASE.variable}"
                return _File(None, _public_half(path), problem, encrypted)
            # It is documented as taking text, but hands it to cryptography, which takes only bytes.
            key = paramiko.PKey.from_path(path, passphrase.encode(errors="surrogateescape"))  # type: ignore[arg-type]
        return _File(key, key.asbytes())
    except OSError as error:
        problem = f"cannot read key file {path}: {error.strerror}"
    except (ValueError, UnknownKeyType, UnsupportedAlgorithm, paramiko.SSHException):
        wrong = "does not open with the passphrase" if encrypted else "is not an Ed25519, ECDSA or RSA private key"
        problem = f"key file {path} {wrong}"
    return _File(None, _public_half(path), problem, encrypted)


def _public_half(path: Path) -> bytes | None:
    with suppress(OSError, ValueError, IndexError):
        return base64.b64decode(Path(f"{str(path).removesuffix('.pub')}.pub").read_bytes().split()[1])
    return None
