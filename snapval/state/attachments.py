"""Files that other tools wrote, and the throughput that was measured."""

from typing import Literal

from msgspec import Struct

from snapval.state.table import Table

ATTACHED = "attached"
"""The platform of a snapshot's entries that hold the rows of files. They are sources, and no nodes of the fabric."""
FILES = "attached files"
"""The source that lists the files and holds the measured runs. No inventory name can have a space in it."""
BANDWIDTH_PROBE = "bandwidth probe"
"""The source that holds the runs which snapval made itself."""
PROBED = "probe=bandwidth"
"""The only parameter of those runs, since their command is always the same."""


class AttachedFile(Struct, frozen=True):
    file: str
    """Its path within the folder that was attached."""
    status: Literal["read", "left out", "unreadable"]
    """A file is left out if it is of no known kind. One that is unreadable is a gap."""
    kind: str = ""
    reason: str = ""


ATTACHED_FILES = Table("attached_files", AttachedFile, key=("file",), noun="attached file")

Outcome = Literal["measured", "no measurement", "wrong data", "failed", "hung"]
MICROSECONDS = "us"


class Measurement(Struct, frozen=True):
    """One run of perftest or nccl-tests."""

    file: str
    number: int
    """Its position in the file."""
    test: str
    """`all_reduce`, `ib_write_bw`. Only the tool's name, if the run ended before it said which test it was."""
    parameters: tuple[str, ...] = ()
    """Those that bear on the result, each as `name=value`."""
    servers: tuple[str, ...] = ()
    """Host names, in order of name."""
    ends: tuple[str, ...] = ()
    """Of perftest, the client and then the server: an IP address or GID, `LID 7`, or `HOST:ADAPTER`."""
    adapter: str = ""
    """The device that the side which wrote the file used."""
    place: str = ""
    """What identifies a run that names no host: the file's path, or nothing if it was the only file named."""
    outcome: Outcome = "measured"
    problem: str = ""
    unit: str = ""
    """`Gb/s`, `GB/s` (bus bandwidth) or `us`."""
    results: tuple[tuple[int, float], ...] = ()
    """By message size in bytes, smallest first."""
    digest: str = ""
    """Tells this run from a repeat of it."""


THROUGHPUT = Table(
    "throughput", Measurement, key=("file", "number"), uncompared=("problem", "results", "digest"), noun="run"
)


class ProbeDrops(Struct, frozen=True):
    """How far a counter of lost packets rose while a `post` ran the bandwidth probe."""

    holder: str
    """The device whose table has the counter."""
    table_name: str
    port: str
    counter: str
    before: int
    after: int


PROBE_DROPS = Table("probe_drops", ProbeDrops, key=ProbeDrops.__struct_fields__[:4], noun="drop counter")
