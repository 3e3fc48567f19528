"""Running commands at a vendor's command line, through Netmiko's driver for it."""

import paramiko

from snapval.collect.deadline import Deadline
from snapval.platforms.commands import Session, Unreachable
from snapval.platforms.platform import Terminal


def open_terminal(
    transport: paramiko.Transport, terminal: Terminal, enable_secret: str | None, deadline: Deadline
) -> Session:
    """A session on a connection that is logged in. It ends when the caller hangs up."""
    raise Unreachable("this platform cannot be read over SSH yet")
