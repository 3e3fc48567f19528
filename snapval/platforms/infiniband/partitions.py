"""Each adapter's partition table. The manager's own copy is refused without its key, so the ports are asked."""

import re
from collections.abc import Iterator

from snapval.platforms.commands import Command
from snapval.platforms.infiniband.discovery import last_words
from snapval.platforms.infiniband.vantage import from_port, links_by_port, read_nodes
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import IbPartition
from snapval.state.infiniband import ACTIVE, FULL_MEMBER, guid_of, is_unicast, pkey_of

PKEYS = Command("smpquery pkeys", privileged=True)

_LINE = re.compile(r"^\s*\d+:((?: 0x[0-9a-f]{4})+)", re.MULTILINE)


def read_partitions(outputs: Outputs) -> Iterator[IbPartition]:
    """A port that does not answer has no rows. One that does always has some, for the default partition."""
    if outputs.device is None:
        yield from parse_partitions(outputs.text(PKEYS), guid_of("0"))
        return
    adapters = {guid for node in read_nodes(outputs) if node.kind == "adapter" for _, guid in node.port_guids}
    queries = {
        link.guid: from_port(PKEYS, port, link.lid)
        for port, links in outputs.once(links_by_port).items()
        for link in links
        if link.guid in adapters and link.state == ACTIVE and is_unicast(link.lid)
    }
    outputs.fetch(queries.values())
    failures = []
    for guid, query in queries.items():
        try:
            yield from parse_partitions(outputs.text(query), guid)
        except Unreadable as failure:
            failures.append(failure)
    if failures and len(failures) == len(queries):
        raise failures[0]


def parse_partitions(text: str, guid: str) -> list[IbPartition]:
    if "pkeys capacity" not in text:
        raise Unreadable(f"'smpquery pkeys' did not reach its end: {last_words(text)}")
    entries = {int(entry, 16) for line in _LINE.findall(text) for entry in line.split()}
    return [
        IbPartition(guid, pkey_of(key), "full" if key | FULL_MEMBER in entries else "limited")
        for key in sorted({entry & ~FULL_MEMBER for entry in entries} - {0})
    ]
