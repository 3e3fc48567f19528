"""Which device comes before which."""

from collections import defaultdict
from collections.abc import Iterable

from snapval.fabric import Fabric
from snapval.fabric.infiniband.ufm_pairs import ufm_pairs
from snapval.fabric.pairs import partners
from snapval.fabric.tiers import tiers
from snapval.state import MLAG
from snapval.words import natural


def in_sequence(fabric: Fabric, devices: Iterable[str]) -> list[str]:
    """The highest tier first, and a pair's secondary just before its primary."""
    tier, paired, last = tiers(fabric), pairs(fabric), primaries(fabric)

    def place(device: str) -> tuple[int, list[str | int], bool, list[str | int]]:
        return -tier.get(device, 0), min(map(natural, {device, *paired[device]})), device in last, natural(device)

    return sorted(devices, key=place)


def pairs(fabric: Fabric) -> dict[str, set[str]]:
    """For each device, the others of its MLAG, anycast or UFM pair and of its Ethernet segments."""
    found = defaultdict(set, {device: set(others) for device, others in partners(fabric).items()})
    for pair in ufm_pairs(fabric.snapshot):
        for member in pair.members:
            found[member] |= pair.members.keys() - {member}
    return found


def primaries(fabric: Fabric) -> set[str]:
    of_mlag = {device for device, row in fabric.snapshot.all_rows(MLAG) if row.role == "primary"}
    return of_mlag | {pair.master for pair in ufm_pairs(fabric.snapshot) if pair.master}
