"""From a byte stream to an encrypted connection with a host whose key is trusted."""

import logging

import paramiko
from paramiko.ssh_exception import IncompatiblePeer

from snapval.collect.faults import FOR_SHA1, Dropped, Fault, NoAccess, one_line
from snapval.collect.ssh.host_keys import HostKeyCheck

HANDSHAKE_SECONDS = 30

# With no handler at all, logging prints paramiko's tracebacks to standard error.
logging.getLogger("paramiko").addHandler(logging.NullHandler())


def shake_hands(transport: paramiko.Transport, host_key: HostKeyCheck, place: str) -> None:
    """Blocks, so it needs a deadline around it."""
    transport.banner_timeout = transport.handshake_timeout = 2 * HANDSHAKE_SECONDS
    host_key.prefer_trusted_kinds(transport)
    try:
        transport.start_client()
        key = transport.get_remote_server_key()
    except IncompatiblePeer as error:
        advice = "" if "ssh-rsa" in paramiko.RSAKey.HASHES else f"; {FOR_SHA1}"
        reason = f"no SSH version or algorithm in common with {place}: {one_line(str(error))}{advice}"
        raise NoAccess(Fault.ALGORITHMS, reason) from error
    except Exception as error:  # A garbled handshake can make paramiko's parsers raise anything.
        cause = error.__context__ or error
        if isinstance(cause, TimeoutError):
            raise NoAccess(Fault.HANDSHAKE, f"{place} answers, but not as an SSH server does") from error
        if isinstance(cause, EOFError | OSError):
            raise Dropped(f"connection lost during the SSH handshake with {place}") from error
        reason = f"SSH handshake with {place} failed: {one_line(str(error)) or type(error).__name__}"
        raise NoAccess(Fault.HANDSHAKE, reason) from error
    host_key.verify(key)
