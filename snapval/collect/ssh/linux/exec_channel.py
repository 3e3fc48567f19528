"""Running one program on an SSH exec channel."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import paramiko

from snapval.collect.deadline import Deadline
from snapval.collect.faults import Fault, NoAccess
from snapval.collect.ssh.dial import CONNECTION_ERRORS
from snapval.collect.ssh.linux.transcript import CHUNK, Transcript
from snapval.collect.ssh.transport import Transport


def execute(transport: Transport, deadline: Deadline, program: str, stdin: bytes) -> Transcript:
    return deadline.run("running commands", lambda: _execute(transport, program, stdin))


def _execute(transport: Transport, program: str, stdin: bytes) -> Transcript:
    transcript, whole = Transcript(), False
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
            if channel.recv_exit_status() == -1 and not transport.responds():
                raise EOFError
        whole = True
    except CONNECTION_ERRORS:
        if transport.responds():
            raise NoAccess(Fault.SHELL, "logged in, but the device refuses to run commands") from None
        raise NoAccess(Fault.LOST, "connection lost") from None
    finally:
        transcript.finish(keep=whole)
    return transcript


def _send(channel: paramiko.Channel, stdin: bytes) -> None:
    # A program that ends without reading it all shows that in its output.
    with suppress(*CONNECTION_ERRORS):
        channel.sendall(stdin)
        channel.shutdown_write()


def _receive_stderr(channel: paramiko.Channel, transcript: Transcript) -> None:
    try:
        while chunk := channel.recv_stderr(CHUNK):
            transcript.add_stderr(chunk)
    except NoAccess:
        channel.close()  # This ends the wait for stdout.
        raise
