"""Other people's captures of NX-OS, read where they lie, as recordings of whole fabrics."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from snapval.collect.collector import Collector, Watcher
from snapval.collect.recording.replay import Replay
from snapval.inventory import Device, Inventory
from snapval.state import Pool
from tests.judging import Staged
from tests.platforms.test_frr_corpus import CORPUS


@cache
def fabric(prefix, platforms=("nxos",)):
    """A window in which nothing happened, of the devices whose folders' names start so."""
    devices = []
    with TemporaryDirectory() as scratch:
        for platform in platforms:
            for folder in sorted((CORPUS / platform).glob(f"{prefix}*")):
                name = folder.name.removeprefix(prefix)
                (Path(scratch) / name).symlink_to(folder)
                devices.append(Device(name=name, host=name, platform=platform))
        snapshot = Collector(Replay(Path(scratch)), Pool(), Watcher()).snapshot(devices)
    return Staged(snapshot, snapshot, Inventory(devices=tuple(devices)))
