"""Running one program on an SSH exec channel."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import paramiko

from snapval.collect.faults import Fault, NoAccess
from snapval.collect.transcript import CHUNK, Transcript


def execute(transport: paramiko.Transport, program: str, stdin: bytes, earlier: int) -> Transcript:
    """Blocks until the program's output ends, so it needs a deadline around it. Raises Unreachable."""
    transcript, whole = Transcript(earlier=earlier), False
    try:
        with ThreadPoolExecutor(2) as pool, transport.open_session() as channel:
            channel.exec_command(program)
            # The three streams must move at once: any one left waiting stalls the others when its window fills.
            pool.submit(_send, channel, stdin)
            stderr = pool.submit(_receive_stderr, channel, transcript)
            while chunk := channel.recv(CHUNK):
                transcript.add(chunk)
            stderr.result()
            # A lost connection looks like the end of the output. Only a live one goes on to send an exit status.
            if channel.recv_exit_status() == -1 and not answers(transport):
                raise EOFError
        whole = True
    except (paramiko.SSHException, OSError, EOFError):
        if answers(transport):
            raise NoAccess(Fault.SHELL, "logged in, but the device refuses to run commands") from None
        raise NoAccess(Fault.LOST, "connection lost") from None
    finally:
        transcript.finish(keep=whole)
    return transcript


def answers(transport: paramiko.Transport) -> bool:
    """Ask the device, because paramiko ends a lost connection's channels before it marks the connection dead."""
    with suppress(OSError, EOFError, paramiko.SSHException):
        transport.global_request("keepalive@openssh.com")
        return transport.is_active()
    return False


def _send(channel: paramiko.Channel, stdin: bytes) -> None:
    # A program that ends without reading it all shows that in its output.
    with suppress(OSError, EOFError, paramiko.SSHException):
        channel.sendall(stdin)
        channel.shutdown_write()


def _receive_stderr(channel: paramiko.Channel, transcript: Transcript) -> None:
    try:
        while chunk := channel.recv_stderr(CHUNK):
            transcript.add_stderr(chunk)
    except NoAccess:
        channel.close()  # Which ends the wait for stdout.
        raise
