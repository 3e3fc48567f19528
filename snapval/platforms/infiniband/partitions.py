"""Each adapter's partition table. The manager's own copy is refused without its key, so the ports are asked."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields
from snapval.platforms.infiniband.discovery import last_words
from snapval.platforms.infiniband.vantage import from_port, links_by_port, read_nodes
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import IbPartition
from snapval.state.infiniband import ACTIVE, FULL_MEMBER, guid_of, is_unicast, pkey_of

_LINE = re.compile(r"^\s*\d+:((?: 0x[0-9a-f]{4})+)", re.MULTILINE)
_UNUSED = {f"{0:#06x}", f"{FULL_MEMBER:#06x}"}


def _entries(text: str) -> list[dict[str, Any]]:
    """The entries in use, each with its index."""
    entries = enumerate("".join(_LINE.findall(text)).split())
    return [{"index": index, "key": entry} for index, entry in entries if entry not in _UNUSED]


_FIELDS = Fields(columns="index key", document=lambda output: _entries(output.decode(errors="replace")))
PKEYS = Command("smpquery pkeys", privileged=True, fields=_FIELDS)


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
    rows: dict[str, IbPartition] = {}
    # A table may hold a key twice, as a limited and as a full member. Full membership counts, at the first index.
    for entry in _entries(text):
        key, full = pkey_of(int(entry["key"], 16)), int(entry["key"], 16) & FULL_MEMBER
        row = rows.setdefault(key, IbPartition(guid, key, "limited", entry["index"]))
        rows[key] = replace(row, membership="full") if full else row
    return [rows[key] for key in sorted(rows)]
