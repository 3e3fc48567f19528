"""Harmful edits to other people's captures, judged end to end. The edits and their severities are model-labelled."""

import json
from dataclasses import replace
from functools import cache

import pytest

from snapval.platforms.junos.replies import Element, document
from snapval.result import Severity, Verdict
from snapval.state import SYSTEM, Reading
from tests.accounting.samples import Sample
from tests.judging import lines, with_reading
from tests.platforms import test_frr_corpus
from tests.platforms.junos.test_fabric import with_ports
from tests.platforms.nxos.fabrics import fabric

pytestmark = test_frr_corpus.pytestmark
CORPUS = test_frr_corpus.CORPUS / "junos"
NOTICE, DEGRADED, OUTAGE = Severity.NOTICE, Severity.DEGRADED, Severity.OUTAGE
DETAIL = "show_route_table_bgp_evpn_0_detail_display_json.txt"


def rereading(sample, file, output):
    command = next(each for each in sample.commands if each.file_name.startswith(file))
    snapshot = sample.window.after
    for each in sample.changed_tables(command, output):
        reading = Reading(each.status, each.reason, snapshot.pool[each.table].pack(each.rows), each.without)
        snapshot = snapshot.updated({sample.name: with_reading(snapshot, sample.name, each.table, reading)})
    return replace(sample.window, after=snapshot)


@cache
def leaf():
    return replace(Sample.recorded("junos", CORPUS / "suzieq-junos-fabric-leaf01", with_ports()), name="leaf01")


@cache
def node():
    """A device of its own, with the only capture of EVPN routes in detail."""
    window = fabric("batfish-evpn-type5-", ("junos",))
    brief = replace(Sample.recorded("junos", CORPUS / "batfish-evpn-type5-node2-1", window), name="node2-1")
    asked = replace(brief, answers=brief.answers | {DETAIL: brief.answers["show_route_display_json.txt"]})
    detail = brief.answers["show_route_protocol_bgp_detail_display_json.txt"]
    window = rereading(asked, DETAIL, detail)
    return replace(brief, answers={DETAIL: detail}, window=replace(window, before=window.after))


def named(element, name):
    """The first element, at any depth, in which some text starts so."""
    if any(text.startswith(name) for key in element for text in element.texts(key)):
        return element
    return next(filter(None, (named(child, name) for key in element for child in element.every(key))), None)


def edited(sample, file, *edits):
    """Each edit names an element, and gives a path within it and a new value. None removes the value."""
    whole = document(next(text for name, text in sample.answers.items() if name.startswith(file)))
    for name, path, value in edits:
        *parents, key = path.split(".")
        for holder in named(whole, name).every(*parents):
            holder[key] = value
            if value is None:
                del holder[key]
    return rereading(sample, file, json.dumps(whole).encode())


PORTS, PEERS, ROUTES, INSTANCES = "show_interface_", "show_bgp_neighbor", "show_route_display", "show_evpn_instance"
CONTEXTS, TUNNELS = "show_evpn_l3", "show_ethernet"
HOST, FLOOD, PREFIX = "2:172.16.0.1:1::10100::00:00:5e", "3:172.16.0.1:1::10100", "5:172.16.0.1:10000::0::172.16.100"
COMMUNITIES = "rt-entry.communities.extended-community"
EDITS = [
    (leaf, PORTS, "xe-0/0/0", "duplex", "Half-Duplex", DEGRADED),
    (leaf, PORTS, "xe-0/0/0", "loopback", "enabled", OUTAGE),
    (leaf, PORTS, "xe-0/0/2", "bpdu-error", "detected", DEGRADED),
    (leaf, PORTS, "xe-0/0/0", "if-flow-control", "enabled", NOTICE),
    (leaf, PORTS, "xe-0/0/0", "active-alarms.interface-alarms.ethernet-alarm-link-down", True, NOTICE),
    (leaf, PORTS, "xe-0/0/0.0", "address-family.mtu", "1500", DEGRADED),
    (leaf, PORTS, "xe-0/0/0.0", "if-config-flags.iff-device-down", True, DEGRADED),
    (leaf, PORTS, "xe-0/0/2.0", "address-family.address-family-name", "inet", OUTAGE),
    (leaf, PORTS, "xe-0/0/2.0", "address-family.address-family-flags.ifff-port-mode-trunk", True, NOTICE),
    (leaf, PORTS, "irb.30", "logical-interface-mac", "02:00:00:00:00:99", OUTAGE),
    (leaf, PORTS, "irb.30", "address-family.interface-address.ifa-flags.ifaf-duplicate", True, OUTAGE),
    (leaf, PORTS, "irb.30", "irb-domain.irb-bridge", "Vlan10", NOTICE),
    (leaf, PORTS, "vtep.32769", "if-config-flags.iff-disabled", True, OUTAGE),
    (leaf, PEERS, "10.0.0.21", "bgp-bfd.bfd-configuration-state", "enabled", DEGRADED),
    (leaf, PEERS, "10.0.0.21", "peer-refresh-capability", None, DEGRADED),
    (leaf, PEERS, "10.0.0.21", "bgp-option-information.import-policy", "REJECT", NOTICE),
    (leaf, PEERS, "10.0.0.21", "bgp-option-information.preference", "5", NOTICE),
    (leaf, PEERS, "10.0.0.21", "bgp-option-information.bgp-options", "Preference Passive", NOTICE),
    (leaf, PEERS, "10.0.0.21", "peer-fwd-rti", "evpn-vrf", NOTICE),
    (leaf, INSTANCES, "default-switch", "evpn-encap-type", "MPLS", OUTAGE),
    (
        leaf,
        INSTANCES,
        "default-switch",
        "irb-interface-status-table.irb-interface.irb-interface-status",
        "Down",
        OUTAGE,
    ),
    (leaf, INSTANCES, "xe-0/0/2.0", "evpn-interface-status", "Down", OUTAGE),
    (leaf, INSTANCES, "Extended", "interfaces-up", "0", OUTAGE),
    (leaf, INSTANCES, "Extended", "vlan-id", "99", OUTAGE),
    (leaf, INSTANCES, "Extended", "mac-sync-status", "Disabled", NOTICE),
    (leaf, CONTEXTS, "evpn-vrf", "context-router-mac", None, OUTAGE),
    (leaf, CONTEXTS, "evpn-vrf", "context-export-policy", "NOTHING", NOTICE),
    (leaf, TUNNELS, "30", "multicast-address", "239.1.1.1", OUTAGE),
    (leaf, ROUTES, "10.0.0.12/32", "rt-entry.nh-type", "Discard", OUTAGE),
    (leaf, ROUTES, "10.0.0.12/32", "rt-entry.nh-type", "Unusable", OUTAGE),
    (leaf, ROUTES, "10.0.0.12/32", "rt-entry.active-tag", None, OUTAGE),
    (leaf, ROUTES, "10.0.0.12/32", "rt-entry.preference", "250", DEGRADED),
    (leaf, ROUTES, "10.0.0.12/32", "rt-entry.metric", "65535", NOTICE),
    (node, DETAIL, HOST, "rt-entry.route-label", "10200", OUTAGE),
    (node, DETAIL, HOST, "rt-entry.mac-route-esi", "00:11:11:11:11:11:11:11:11:11", DEGRADED),
    (node, DETAIL, HOST, COMMUNITIES, ["target:65000:9999", "mac-mobility:0x1:sticky (sequence 0)"], DEGRADED),
    (node, DETAIL, FLOOD, "rt-entry.pmsi", "Flags 0x0: Label 10100: Type INGRESS-REPLICATION 10.9.9.9", DEGRADED),
    (node, DETAIL, PREFIX, "rt-entry.overlay-gateway-address", "10.9.9.9", OUTAGE),
    (node, DETAIL, PREFIX, "rt-entry.local-preference", "0", NOTICE),
    (node, DETAIL, PREFIX, "rt-entry.as-path", "AS path: 65001 65001 I", NOTICE),
    (node, DETAIL, PREFIX, "rt-entry.active-tag", None, OUTAGE),
    (node, DETAIL, PREFIX, "rt-entry.rt-entry-state", "Hidden Int Ext", DEGRADED),
    (node, DETAIL, PREFIX, "rt-entry.nhh.nh-type", "Unusable", OUTAGE),
    (node, DETAIL, PREFIX, "rt-entry.validation-state", "invalid", DEGRADED),
    (node, DETAIL, PREFIX, "rt-entry.bgp-rt-flag", "Malformed", OUTAGE),
]


@pytest.mark.parametrize(("device", "file", "name", "path", "value", "severity"), EDITS)
def test_a_harmful_edit_fails(device, file, name, path, value, severity):
    result = edited(device(), file, (name, path, value)).judge()
    assert result.verdict is Verdict.FAIL
    assert {each.severity for each in result.findings if each.class_ == "unintended"} == {severity}, lines(result)


def test_a_port_that_is_shut_explains_its_flags_and_its_bridge_domain():
    flags = ("xe-0/0/2.0", "if-config-flags", Element({"iff-device-down": True}))
    sample = leaf()
    window = edited(sample, PORTS, flags, *(("xe-0/0/2", f"{each}-status", "down") for each in ("admin", "oper")))
    assert window.judge("shut leaf01:xe-0/0/2").verdict is Verdict.PASS


def test_a_new_mtu_is_one_finding():
    window = edited(leaf(), PORTS, ("xe-0/0/2", "mtu", "9216"), ("xe-0/0/2.0", "address-family.mtu", "9216"))
    assert len([each for each in lines(window.judge()) if each.startswith("unintended")]) == 1


def test_an_upgrade_to_a_release_that_prints_other_fields_is_quiet():
    """The leaf's sessions are given the fields and the option words of release 25.4."""
    sample = leaf()
    newer = document((CORPUS / "batfish-evpn-type5-node2-1" / f"{PEERS}_display_json.txt").read_bytes())
    model = named(newer, "Internal")
    whole = document(sample.answers[f"{PEERS}_display_json.txt"])
    for peer in whole.every("bgp-information", "bgp-peer"):
        options = peer["bgp-option-information"]
        peer.update({name: model[name] for name in model.keys() - peer.keys() - {"route-reflector-client"}})
        options["bgp-options"] = options["bgp-options"].replace("Preference ", "")
    window = rereading(sample, PEERS, json.dumps(whole).encode())
    assert window.judge().verdict is Verdict.FAIL
    (system,) = window.after.rows("leaf01", SYSTEM)
    times = {"clock": system.clock + 900, "uptime": 300, "boot_time": system.clock + 600, "routing_uptime": 240}
    result = window.set("leaf01", SYSTEM, {}, version="25.4R1.12", **times).judge("upgrade leaf01 to 25.4R1.12")
    assert result.verdict is Verdict.PASS, lines(result)
