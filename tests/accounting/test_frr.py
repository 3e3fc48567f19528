"""The fields of FRR's and Linux's small tables: interfaces, LLDP, the system, sessions, VNIs and bridges."""

import tarfile
from functools import cache

import pytest

from snapval.platforms import linux, linux_switching
from snapval.platforms.frr import bgp, device, vnis, zebra_interfaces
from tests.accounting.samples import Sample, unaccounted
from tests.judging import window
from tests.platforms.test_frr_corpus import CORPUS
from tests.windows import WINDOWS

RECORDINGS = CORPUS.parent / "recordings"
COMMANDS = (
    *(linux.LINKS, linux.ADDRESSES, linux.NEIGHBORS, linux.UPTIME, linux.CLOCK, linux.HOSTNAME),
    *(device.VERSION, device.BGPD_AGE, zebra_interfaces.INTERFACES, bgp.NEIGHBORS, vnis.VNIS, vnis.BGP_VNIS),
)
DECLARING = {each.file_name: each for each in (*COMMANDS, linux_switching.VLANS, linux_switching.TUNNELS)}
CORPUS_FILES = {
    "*bgp_vrf_all_neighbor*_json*": bgp.NEIGHBORS,
    "*show_evpn_vni_detail_json*": vnis.VNIS,
    "show_evpn_vni_101_json.txt": vnis.VNIS,
    "ip_j_link_show.txt": linux.LINKS,
    "ip_j_addr_show.txt": linux.ADDRESSES,
    "*lldp*json*": linux.NEIGHBORS,
}


class Small(Sample):
    @property
    def commands(self):
        return [each for each in super().commands if each in COMMANDS]


class OneOutput(Sample):
    """It is not parsed, so it needs none of the device's other outputs."""

    @property
    def commands(self):
        return [DECLARING[name] for name, output in self.answers.items() if output.strip()]


@cache
def outputs_of(name):
    with tarfile.open(WINDOWS / f"{name}.tar.xz") as archive:
        return {each.name.removeprefix("./"): archive.extractfile(each).read() for each in archive if each.isfile()}


def sample(name, node):
    prefix = f"post/{node}/"
    answers = {path.removeprefix(prefix): text for path, text in outputs_of(name).items() if path.startswith(prefix)}
    small = {each.file_name: answers[each.file_name] for each in COMMANDS if each.file_name in answers}
    return Small(f"{name}/{node}", "frr", small, window(name), node)


def unaccounted_in(outputs):
    """Given pairs of a file's name and its content."""
    samples = [OneOutput(name, "frr", {name: output}) for name, output in set(outputs) if name in DECLARING]
    assert samples
    return unaccounted(samples)


def test_every_field_of_the_fixtures_is_accounted_for():
    names = (path.name.partition(".")[0] for path in WINDOWS.iterdir())
    files = (item for name in names for item in outputs_of.__wrapped__(name).items())
    # The first spine and leaf stand for the others, which print the same fields.
    chosen = ((path.rpartition("/")[2], text) for path, text in files if path.startswith(("post/leaf1", "post/spine1")))
    assert unaccounted_in(chosen) == {}


@pytest.mark.skipif(not RECORDINGS.is_dir(), reason="no recordings beside the corpus")
def test_every_field_of_the_recordings_is_accounted_for():
    paths = (path for path in RECORDINGS.glob("*/*/post/*/*.txt") if path.name in DECLARING)
    assert unaccounted_in((path.name, path.read_bytes()) for path in paths) == {}


@pytest.mark.skipif(not CORPUS.is_dir(), reason="no corpus; SNAPVAL_CORPUS names one")
def test_every_field_of_the_corpus_is_accounted_for():
    outputs = (
        (command.file_name, path.read_bytes())
        for pattern, command in CORPUS_FILES.items()
        for system in ("frr", "cumulus", "sonic")
        for path in (CORPUS / system).glob(f"*/{pattern}")
        if command is not linux.NEIGHBORS or b'"interface": [' in path.read_bytes()
    )
    assert unaccounted_in(outputs) == {}
