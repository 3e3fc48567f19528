"""What planned work does to other people's captures. None of it is a false alarm."""

import json
from dataclasses import replace

from tests.platforms.eos.labs import (
    DESIGN_GUIDE,
    NEIGHBORS,
    PAIR,
    PORTS,
    ROUTES,
    SUZIEQ,
    VERSION,
    lab,
    news,
    rebooted,
    with_evpn,
)
from tests.platforms.test_frr_corpus import CORPUS, pytestmark  # noqa: F401

TEXT = "show_ip_bgp_neighbors_vrf_all.txt"
LEAF04 = "44:38:39:81:30:22"


def objects(value):
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from objects(each)
    if isinstance(value, dict):
        yield value


def unintended(result):
    return [line for line in news(result) if not line.startswith(("intended", "background"))]


def test_an_upgrade_from_the_format_of_an_older_release_is_quiet():
    def older(file, telling):
        """In the objects with the key `telling`, keep only the keys that 4.23 prints."""
        old = json.loads((CORPUS / "eos" / f"{DESIGN_GUIDE}LEAF1A" / file).read_text())
        printed = {key for each in objects(old) if telling in each for key in each}

        def edit(document):
            for each in [each for each in objects(document) if telling in each]:
                for key in each.keys() - printed:
                    del each[key]

        return file, edit

    edits = [older(VERSION, "version"), older(PORTS, "hardware"), older(NEIGHBORS, "state"), older(ROUTES, "vias")]
    window = replace(rebooted(version="4.37.1F"), before=lab(PAIR).edited({"r1": edits}).after)
    # The older JSON has no address families, and this capture lacks the text that tells them.
    (gap,) = unintended(window.judge("upgrade r1"))
    assert gap.startswith("unverified: r1 gave only part of bgp before")


def test_a_leaf_on_new_hardware_has_another_router_mac_everywhere():
    def new_macs(document):
        for each in objects(document):
            for key, value in each.items():
                if isinstance(value, str) and value.startswith(("0c:c7:31:47:54", "0c:c7:31:de:8c")):
                    each[key] = value.replace("0c:c7", "0c:c8")

    edits = {name: [(ROUTES, new_macs)] for name in lab(DESIGN_GUIDE).quiet.before.devices}
    edits["LEAF1A"] += [(PORTS, new_macs), (VERSION, new_macs)]
    assert unintended(lab(DESIGN_GUIDE).edited(edits).judge("replace LEAF1A")) == []


def test_a_shut_member_of_a_port_channel_passes():
    def dark(status):
        def edit(document):
            ports = document["interfaces"]
            ports["Ethernet5"].update(lineProtocolStatus="down", interfaceStatus=status, duplex="duplexUnknown")
            del ports["Port-Channel1"]["memberInterfaces"]["Ethernet5"]

        return [(PORTS, edit)]

    window = with_evpn(lab(SUZIEQ).edited({"leaf01": dark("disabled"), "leaf02": dark("notconnect")}))
    assert unintended(window.judge("shut leaf01:Et5")) == []


def test_the_vlans_of_tenants_may_be_renumbered():
    def renumber(document):
        document.update(json.loads(json.dumps(document).replace('1006"', '1007"')))

    window = lab(SUZIEQ).edited({"leaf01": [(PORTS, renumber), ("show_vrf_json.txt", renumber)]})
    assert news(with_evpn(window).judge()) == []


def test_the_lost_router_mac_of_a_drained_mlag_member_folds_under_the_drain():
    def without_leaf04(document):
        for route in (each for each in objects(document) if "vias" in each):
            route["vias"] = [via for via in route["vias"] if via.get("routerMac") != LEAF04] or route["vias"]

    def shut(text):
        return text.replace("BGP state is Established", "BGP state is Idle, Administratively shut down")

    def lost(text):
        blocks = text.split("BGP neighbor is ")
        return "BGP neighbor is ".join(
            each.replace("Established", "Active") if each.startswith("10.0.0.14,") else each for each in blocks
        )

    edits = {name: [(ROUTES, without_leaf04)] for name in ("leaf01", "leaf02", "exit01", "exit02")}
    edits |= {"leaf04": [(TEXT, shut)], "spine01": [(TEXT, lost)], "spine02": [(TEXT, lost)]}
    found = news(with_evpn(lab(SUZIEQ).edited(edits)).judge())
    assert found == ["unintended: leaf04 is drained: all its BGP sessions are shut"]
