"""A byte stream that ends at an SSH server, by TCP or through a ProxyCommand."""

import os
import signal
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import paramiko

from snapval.collect.faults import Fault, NoAccess, one_line
from snapval.collect.ssh.endpoint import Endpoint

Stream = socket.socket | paramiko.Channel
CONNECTION_ERRORS = (paramiko.SSHException, OSError, EOFError)

# A device that is switched off should not use up its whole deadline.
CONNECT_SECONDS = 10


def open_socket(endpoint: Endpoint) -> socket.socket:
    try:
        sock = socket.create_connection((endpoint.host, endpoint.port), timeout=CONNECT_SECONDS)
        # Otherwise each small request waits for a delayed acknowledgement.
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    except (socket.gaierror, UnicodeError):
        raise NoAccess(Fault.NAME, f"the name {endpoint.host} could not be resolved") from None
    except ConnectionRefusedError:
        raise NoAccess(Fault.PORT, f"connection refused by {endpoint.place}") from None
    except TimeoutError:
        raise NoAccess(Fault.ROUTE, f"connection to {endpoint.place} timed out") from None
    except OSError as error:
        raise NoAccess(Fault.ROUTE, f"cannot connect to {endpoint.place}: {error.strerror or error}") from None
    return sock


def hang_up(stream: Stream) -> None:
    with suppress(*CONNECTION_ERRORS):
        stream.shutdown(socket.SHUT_RDWR)
    with suppress(*CONNECTION_ERRORS):
        stream.close()


@contextmanager
def proxy(command: str) -> Iterator[socket.socket]:
    """A socket to the command's input and output. If the handshake fails, the reason is its error output."""
    ours, theirs = socket.socketpair()
    with ours, tempfile.TemporaryFile() as said:
        with theirs:
            # It gets no terminal, so that dozens of proxies cannot all prompt at once.
            process = subprocess.Popen(
                f"exec {command}",
                shell=True,
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=said,
                env=_without_secrets() | {"SSH_ASKPASS_REQUIRE": "never"},
                start_new_session=True,
            )
        try:
            yield ours
        except NoAccess as failure:
            said.seek(0)
            if failure.fault is Fault.HANDSHAKE and (words := said.read(4096).decode(errors="replace").strip()):
                reason = f"the ProxyCommand failed: {one_line(words)}"
                raise NoAccess(Fault.PROXY, reason, refused_login="Permission denied" in words) from None
            raise
        finally:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _without_secrets() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith("SNAPVAL_")}
