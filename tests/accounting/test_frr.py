"""The fields of FRR's and Linux's small tables: interfaces, LLDP, the system, sessions, VNIs and bridges."""

import tarfile
from functools import cache

import pytest

from snapval.platforms import linux
from snapval.platforms.frr import bgp, device, vnis, zebra_interfaces
from snapval.platforms.linux import switching
from tests.accounting.samples import Sample, edits_that_pass, unaccounted
from tests.judging import window
from tests.platforms.test_frr_corpus import CORPUS
from tests.windows import WINDOWS

RECORDINGS = CORPUS.parent / "recordings"
COMMANDS = (
    *(linux.LINKS, linux.ADDRESSES, linux.NEIGHBORS, linux.UPTIME, linux.CLOCK, linux.HOSTNAME),
    *(device.VERSION, device.BGPD_AGE, zebra_interfaces.INTERFACES, bgp.NEIGHBORS, vnis.VNIS, vnis.BGP_VNIS),
)
DECLARING = {each.file_name: each for each in (*COMMANDS, switching.VLANS, switching.TUNNELS)}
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


def always(_):
    return True


def is_virtual(link):
    return link.get("linkinfo", {}).get("info_kind") != "veth"


def is_not_lasting(address):
    return address["scope"] != "global"


# A made-up value of these means the same as the real one. tests/checks/test_kernel_and_frr_settings.py has true edits.
SAME_MEANING = (
    "operstate flags protodown linkinfo.info_data.vlan_filtering chassis.capability.type chassis.capability.enabled "
    "linkinfo.info_slave_data.ad_actor_oper_port_state linkinfo.info_slave_data.ad_partner_oper_port_state "
    "addressFamilyInfo.ipv4Unicast.commAttriSentToNbr addressFamilyInfo.l2VpnEvpn.commAttriSentToNbr "
    "advertiseAllVnis flooding vxlanFlooding rd"
)
INERT = dict.fromkeys(SAME_MEANING.split(), always) | {
    "address": is_virtual,
    "addr_info.local": is_not_lasting,
    "addr_info.prefixlen": is_not_lasting,
    "addr_info.scope": is_not_lasting,
    "interfaceType": lambda seen: seen["vrfName"] in ("default", "RED", "BLUE"),  # The kernel's is used.
    "speed": lambda seen: seen["interfaceType"] not in ("VETH", "bond"),
    "hardwareAddress": lambda seen: seen["interfaceType"] != "VETH",  # A virtual interface's may be random.
    "nexthopGlobal": lambda peer: peer["nexthopGlobal"].startswith("fe80:"),
    "vxlanId": always,  # The one VXLAN device serves several VNIs, and has none of its own.
    "ifname": lambda link: link.get("addr_info") == [],
    "numRemoteVteps": lambda vni: "remoteVteps" in vni,
    # A port is named by its ID or by its description, and a port that hears two neighbours is not a cable.
    "port.id.type": always,
    "port.id.value": lambda port_id: port_id["type"] == "mac",
    "name": always,
}


def test_no_edit_of_a_state_field_passes():
    assert edits_that_pass([sample("multihoming_quiet", "leaf1")], INERT) == []
