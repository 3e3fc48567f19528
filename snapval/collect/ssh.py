"""A session on a device, over SSH. Importing this loads Netmiko, which is slow, so import it late."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import paramiko

from snapval.collect.access import Access
from snapval.collect.deadline import Deadline
from snapval.collect.exec_channel import execute
from snapval.collect.faults import Fault, NoAccess, Secret
from snapval.collect.linux_shell import LinuxShell
from snapval.collect.logins import Logins
from snapval.collect.sudo import Sudo
from snapval.collect.terminal import open_terminal
from snapval.collect.transcript import Transcript
from snapval.inventory import Device
from snapval.platforms import platform
from snapval.platforms.commands import Session, Unreachable
from snapval.platforms.platform import Terminal


@contextmanager
def open_session(device: Device, access: Access, logins: Logins) -> Iterator[Session]:
    deadline = Deadline(device.timeout)

    def report(failure: NoAccess) -> None:
        access.failures[device.name] = failure

    with logins.to(device, deadline) as transport:
        if terminal := platform(device.platform).terminal:
            yield _command_line(device, access, transport, terminal, deadline)
            return

        received = 0

        def execute_in_time(program: str, stdin: bytes) -> Transcript:
            nonlocal received
            transcript = deadline.run("running commands", lambda: execute(transport, program, stdin, received))
            received += len(transcript.stdout)
            return transcript

        sudo = None
        if device.sudo:
            text = access.secrets.get(Secret.SUDO_PASSWORD) or access.secrets.get(Secret.PASSWORD)
            guard = access.lockout.sudo(logins.username(device), text or "")
            sudo = Sudo(text, lambda: guard.attempt(device.name, deadline), report)
        yield LinuxShell(execute_in_time, sudo=sudo)


def _command_line(
    device: Device, access: Access, transport: paramiko.Transport, terminal: Terminal, deadline: Deadline
) -> Session:
    secret = access.secrets.get(Secret.ENABLE_SECRET)
    guard = access.lockout.until_proven("the enable secret", secret)
    with guard.attempt(device.name, deadline) if secret and terminal.enable else nullcontext():
        try:
            return open_terminal(transport, terminal, secret, deadline)
        except Unreachable as failure:
            if not failure.refused_login:
                raise
            raise NoAccess(Fault.ENABLE, str(failure), refused_login=True).lacking(Secret.ENABLE_SECRET) from None
