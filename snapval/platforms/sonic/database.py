"""Tables of the configuration database."""

import msgspec

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields
from snapval.platforms.platform import Outputs

Entries = dict[str, dict[str, object]]


def table(name: str, fields: Fields) -> Command:
    return Command(f'sonic-cfggen -d --var-json "{name}"', fields=fields)


def entries(outputs: Outputs, command: Command) -> Entries:
    return decoded(outputs.optional(command) or b"")


def decoded(output: bytes) -> Entries:
    """sonic-cfggen prints nothing for a table that has no entries."""
    return msgspec.json.decode(output, type=Entries) if output.strip() else {}
