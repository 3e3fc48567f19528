"""Running one program on an SSH exec channel."""

import time
from bisect import bisect_left
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

import paramiko

from snapval.platforms.commands import Unreachable

CHUNK = 1 << 20


@dataclass
class Transcript:
    """All that a program wrote, and when it arrived."""

    stdout: bytearray = field(default_factory=bytearray)
    stderr: bytes = b""
    _arrivals: list[tuple[int, float]] = field(default_factory=list)

    def add(self, chunk: bytes) -> None:
        self.stdout += chunk
        self._arrivals.append((len(self.stdout), time.time()))

    def time_at(self, length: int) -> float:
        """When stdout reached this length."""
        return self._arrivals[bisect_left(self._arrivals, (length, 0))][1]


def execute(transport: paramiko.Transport, program: str, stdin: bytes) -> Transcript:
    """Blocks until the program's output ends, so it needs a deadline around it. Raises Unreachable."""
    transcript = Transcript()
    try:
        with ThreadPoolExecutor(2) as pool, transport.open_session() as channel:
            channel.exec_command(program)
            # The three streams must move at once: any one left waiting stalls the others when its window fills.
            pool.submit(_send, channel, stdin)
            stderr = pool.submit(lambda: b"".join(iter(lambda: channel.recv_stderr(CHUNK), b"")))
            while chunk := channel.recv(CHUNK):
                transcript.add(chunk)
            transcript.stderr = stderr.result()
            # A lost connection looks like the end of the output. Only a live one goes on to send an exit status.
            if channel.recv_exit_status() == -1 and not _answers(transport):
                raise EOFError
    except (paramiko.SSHException, OSError, EOFError):
        if _answers(transport):
            raise Unreachable("logged in, but the device refuses to run commands") from None
        raise Unreachable("connection lost") from None
    return transcript


def _send(channel: paramiko.Channel, stdin: bytes) -> None:
    # A program that ends without reading it all shows that in its output.
    with suppress(OSError, EOFError, paramiko.SSHException):
        channel.sendall(stdin)
        channel.shutdown_write()


def _answers(transport: paramiko.Transport) -> bool:
    """Ask the device, because paramiko ends a lost connection's channels before it marks the connection dead."""
    with suppress(OSError, EOFError, paramiko.SSHException):
        transport.global_request("keepalive@openssh.com")
        return transport.is_active()
    return False
