"""Running commands at a vendor's command line, through Netmiko's driver for it."""

import re
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import netmiko
import paramiko
from netmiko.channel import SSHChannel
from netmiko.ssh_dispatcher import ssh_dispatcher

from snapval.collect.deadline import Deadline
from snapval.collect.faults import Fault, NoAccess, Secret
from snapval.collect.ssh.dial import CONNECTION_ERRORS
from snapval.collect.ssh.terminal.screen import Closed, Screen, receive
from snapval.platforms.commands import END_NOT_SEEN, Command, Output, Session, Unreachable
from snapval.platforms.platform import Terminal

SET_UP_SECONDS = 30
"""How long the driver waits for each reply that it expects."""

_MOST_AT_LOGIN = 1 << 20
_HUNG_UP = (Closed, *CONNECTION_ERRORS)
_WIDTH, _HEIGHT = 511, 1000
_ASKS_FOR_SECRET = re.compile(rb"(?i)password: ?\Z")


def open_terminal(
    transport: paramiko.Transport, terminal: Terminal, enable_secret: str | None, deadline: Deadline
) -> Session:
    """A session on a connection that is logged in. It ends when the caller hangs up."""
    channel = deadline.run("opening a terminal", lambda: _open_shell(transport))
    try:
        screen = Screen(channel, deadline.run("waiting for a prompt", lambda: _prepare(channel, terminal.driver)))
        if terminal.enable and deadline.run("entering enable mode", lambda: _enable_needs_secret(screen)):
            _give_secret(screen, enable_secret, deadline)
    except _HUNG_UP:
        raise Unreachable("logged in, but the device closed its command line") from None
    return _CommandLine(screen, deadline)


class _CommandLine:
    def __init__(self, screen: Screen, deadline: Deadline) -> None:
        self._screen = screen
        self._deadline = deadline

    def run(self, commands: Sequence[Command]) -> list[Output]:
        outputs: list[Output] = []
        for command in commands:
            answer = self._deadline.run(f"running '{command.text}'", partial(self._screen.ask, command.text))
            if answer.after_leftovers and outputs:
                outputs[-1] = replace(outputs[-1], exit_status=END_NOT_SEEN)
            outputs.append(Output(answer.text, "", 0 if answer.whole else END_NOT_SEEN, time.time()))
        return outputs


class _WatchedChannel(SSHChannel):
    """Netmiko's own channel does not notice that it is closed, and has no limit on what it reads."""

    _received = 0

    def read_channel(self) -> str:
        channel = self.remote_conn
        assert channel is not None
        waiting = channel.recv_ready() or channel.closed or channel.eof_received
        chunk = receive(channel) if waiting else b""
        self._received += len(chunk)
        if self._received > _MOST_AT_LOGIN:
            raise Unreachable("logged in, but the device writes on and on without a prompt")
        return chunk.decode(errors="replace")


def _open_shell(transport: paramiko.Transport) -> paramiko.Channel:
    try:
        channel = transport.open_session()
        channel.get_pty("vt100", _WIDTH, _HEIGHT)
        channel.invoke_shell()
    except CONNECTION_ERRORS:
        raise Unreachable("logged in, but the device gives no terminal") from None
    return channel


def _prepare(channel: paramiko.Channel, device_type: str) -> str:
    """Let the driver turn off paging and line wrapping. Returns the prompt, less its last character."""
    driver = ssh_dispatcher(device_type)(
        host="logged in", device_type=device_type, read_timeout_override=SET_UP_SECONDS, auto_connect=False
    )
    driver.remote_conn, driver.channel = channel, _WatchedChannel(channel, "utf-8")
    try:
        # As Netmiko does, because some drivers expect an extra prompt.
        driver.write_channel(driver.RETURN)
        driver.session_preparation()
    except (netmiko.exceptions.NetmikoBaseException, netmiko.NetmikoTimeoutException, ValueError) as error:
        detail = str(error).strip().partition("\n")[0][:120]
        raise Unreachable(f"logged in, but the command line is not as {device_type} expects ({detail})") from None
    finally:
        # This removes the filter that each driver adds to Netmiko's logger. With no channel, it sends nothing.
        driver.remote_conn, driver.channel = None, SSHChannel(None, "utf-8")
        driver.disconnect()
    return driver.base_prompt


def _enable_needs_secret(screen: Screen) -> bool:
    """Not the driver's `enable`, which logs a secret that holds a backslash, and waits long after a wrong one."""
    if screen.reply("").endswith(b"#"):
        return False
    reply = screen.reply("enable", or_until=_ASKS_FOR_SECRET, echoed=True)
    if _ASKS_FOR_SECRET.search(reply):
        return True
    if reply.endswith(b"#"):
        return False
    said = reply.decode(errors="replace").rpartition("\n")[0].strip()[:200]
    raise _enable_refused(f"this user may not enter enable mode: {said!r}")


def _give_secret(screen: Screen, secret: str | None, deadline: Deadline) -> None:
    """Any reply other than the prompt counts as a refusal, so that the secret is not sent again."""
    if not secret:
        raise _enable_refused("enable mode needs a secret: set SNAPVAL_ENABLE_SECRET")
    try:
        reply = deadline.run("entering enable mode", lambda: screen.reply(secret, or_until=_ASKS_FOR_SECRET))
    except (Unreachable, *_HUNG_UP):
        raise _enable_refused("the device hung up or fell silent at the enable secret") from None
    if not reply.endswith(b"#"):
        raise _enable_refused("the enable secret was refused")


def _enable_refused(reason: str) -> NoAccess:
    return NoAccess(Fault.ENABLE, reason, refused_login=True).lacking(Secret.ENABLE_SECRET)
