"""Harmful edits to FRR's recorded tables of routes and MACs. None may pass, and each cause is one finding."""

import json
import re
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from snapval.platforms.frr import evpn_routes, ip_routes, macs
from snapval.result import Verdict
from snapval.state import EVPN_ROUTES, MACS, REMOTE_MACS, ROUTES, Reading
from tests.accounting.samples import Sample
from tests.judging import lines, titles, window, with_reading
from tests.windows import unpack

EVERY = "spine1 spine2 leaf1 leaf2 leaf3 leaf4"
HOST, OTHER_HOST = "02:aa:00:00:10:01", "02:aa:00:00:10:02"
ESI = "03:02:00:5e:00:ff:01:00:00:09"


@cache
def samples(name):
    with TemporaryDirectory() as scratch:
        folder = unpack(name, Path(scratch)) / "post"
        return {each.name: Sample.recorded("frr", each, window(name)) for each in folder.iterdir() if each.is_dir()}


def edited(devices, command, edit, name="quiet"):
    """The window with `edit` applied to each document of the command's second output."""
    staged = window(name)
    for device in devices.split():
        sample = samples(name)[device]
        document = command.fields.document(sample.answers[command.file_name])
        documents = document if isinstance(document, list) else [document]
        for each in documents:
            edit(each)
        output = "\n".join(json.dumps(each, indent=1) for each in documents).encode()
        for read in sample.changed_tables(command, output):
            after = staged.after
            reading = Reading(read.status, read.reason, after.pool[read.table].pack(read.rows), read.without)
            staged = replace(staged, after=after.updated({device: with_reading(after, device, read.table, reading)}))
    return staged


def paths(kind, change, which=slice(None), origin="10.0.0.11"):
    """Edits the paths of one leaf's EVPN routes of a type."""

    def edit(table):
        for rd, routes in table.items():
            for key, route in routes.items() if rd.startswith(f"{origin}:") else ():
                if key.startswith(f"[{kind}]"):
                    for path in [path for listed in route["paths"] for path in listed][which]:
                        change(path)

    return evpn_routes.ROUTES, edit


def route(prefix, change):
    return ip_routes.IPV4_ROUTES, lambda table: [change(entry) for entry in table.get(prefix, ())]


def hops(prefix, change, which=slice(1)):
    return route(prefix, lambda entry: [change(hop) for hop in entry["nexthops"][which]])


def mac(address, change):
    return macs.MACS, lambda table: change(table["10010"]["macs"][address])


def sets(**values):
    return lambda holder: holder.update(values)


def drops(key):
    return lambda holder: holder.pop(key, None)


def community(pattern, new):
    return lambda path: path["extendedCommunity"].update(
        string=re.sub(pattern, new, path["extendedCommunity"]["string"], count=1)
    )


def prepend(path):
    if path["path"]:
        path["path"] += " 65101 65101"


ONE = slice(1, 2)
LOOPBACK, TENANT = "10.0.0.11/32", "172.20.2.0/24"

AT_THE_ORIGIN = {
    "sticky": paths(2, community("$", " MM:0, sticky MAC")),
    "default gateway": paths(2, community("$", " Default Gateway")),
    "router flag": paths(2, community("$", " ND:Router Flag")),
    "MPLS encapsulation": paths(3, community("ET:8", "ET:10")),
    "site of origin": paths(5, community("$", " SoO:65000:1")),
    "link bandwidth": paths(5, community("$", " LB:65101:125000 (1.000 Mbps)")),
    "ESI of a prefix": paths(5, sets(esi=ESI)),
    "gateway IP": paths(5, sets(gatewayIP="10.9.9.9")),
    "VNI": paths(5, sets(vni="50002")),
    "origin": paths(3, sets(origin="EGP")),
    "MED": paths(5, sets(metric=500)),
    "local preference": paths(5, sets(locPrf=10)),
    "prepending": paths(5, prepend),
    "another origin AS": paths(5, lambda path: path.update(path=path["path"].replace("65101", "65999"))),
    "no encapsulation": paths(3, community(" ?ET:8", "")),
    "a host's route target": paths(2, community(r"RT:\S+", "RT:9:9")),
}
ON_ONE_HOLDER = AT_THE_ORIGIN | {
    "ESI of a host": paths(2, sets(esi=ESI)),
    "weight": paths(5, sets(weight=100)),
    "invalid origin": paths(5, sets(rpkiInvalid=True)),
    "source of a route map": hops(LOOPBACK, sets(rmapSource="10.9.9.9")),
    "local MAC in another bridge": mac(OTHER_HOST, sets(intf="swp2")),
    "iBGP": paths(5, sets(pathFrom="internal")),
    "no best path": paths(2, drops("bestpath")),
    "removed": paths(3, sets(removed=True)),
    "damped": paths(5, sets(damped=True), ONE),
    "suppressed": paths(5, sets(suppressed=True)),
    "history": paths(5, sets(history=True), ONE),
    "one path's VTEP": paths(2, lambda path: path["nexthops"][0].update(ip="10.0.0.99"), ONE),
    "one path's target": paths(3, community(r"RT:\S+", "RT:9:9"), ONE),
    "one path without a target": paths(3, community(r"RT:\S+", ""), ONE),
    "one path's router MAC": paths(5, community(r"Rmac:\S+", "Rmac:02:ff:ff:ff:ff:ff"), ONE),
    "one path's MED": paths(5, sets(metric=9), ONE),
    "one path's encapsulation": paths(5, community("ET:8", "ET:9"), ONE),
    "queued": route(LOOPBACK, sets(queued=True)),
    "failed": route(LOOPBACK, sets(failed=True)),
    "trapped": route(LOOPBACK, sets(trapped=True)),
    "refused by the hardware": route(LOOPBACK, sets(offloaded=False)),
    "not installed": route(LOOPBACK, drops("installed")),
    "not selected": route(LOOPBACK, drops("selected")),
    "distance": route(LOOPBACK, sets(distance=250)),
    "metric": route(LOOPBACK, sets(metric=1000)),
    "tag": route(TENANT, sets(tag=666)),
    "kernel table": route(LOOPBACK, sets(table=77)),
    "kernel table in a VRF": route(TENANT, sets(table=77)),
    "blackhole flag": hops(LOOPBACK, sets(unreachable=True, blackhole=True)),
    "reject": route(TENANT, sets(nexthops=[{"fib": True, "unreachable": True, "reject": True, "active": True}])),
    "one hop not in the FIB": hops(LOOPBACK, drops("fib")),
    "no hop in the FIB": hops(TENANT, drops("fib"), slice(None)),
    "link down": hops(LOOPBACK, sets(linkDown=True)),
    "duplicate hop": hops(LOOPBACK, sets(duplicate=True)),
    "no longer onlink": hops(TENANT, drops("onLink"), slice(None)),
    "unequal weights": hops(LOOPBACK, sets(weight=200)),
    "hop in another VRF": hops(LOOPBACK, sets(vrf="mgmt")),
    "label": hops(LOOPBACK, sets(labels=[16])),
    "source": hops(LOOPBACK, sets(source="10.9.9.9")),
    "gateway": hops(LOOPBACK, sets(ip="fe80::dead")),
    "remote MAC at another VTEP": mac(HOST, sets(remoteVtep="10.0.0.14")),
    "remote MAC at a segment": mac(HOST, lambda entry: (entry.pop("remoteVtep"), entry.update(remoteEs=ESI))),
    "remote MAC duplicate": mac(HOST, sets(isDuplicate=True)),
    "remote MAC missing": (macs.MACS, lambda table: table["10010"]["macs"].pop(HOST)),
    "local MAC missing": (macs.MACS, lambda table: table["10010"]["macs"].pop(OTHER_HOST)),
    "local MAC duplicate": mac(OTHER_HOST, sets(isDuplicate=True)),
    "local MAC in another VLAN": mac(OTHER_HOST, sets(vlan=99)),
    "local MAC on an uplink": mac(OTHER_HOST, sets(intf="swp51")),
    "local MAC became remote": mac(OTHER_HOST, sets(type="remote", remoteVtep="10.0.0.14")),
    "remote MAC became local": mac(HOST, sets(type="local", intf="swp1")),
    "router MAC at another VTEP": (
        macs.ROUTER_MACS,
        lambda table: table["50001"]["02:00:00:00:11:99"].update(vtepIp="10.0.0.14"),
    ),
}


@pytest.mark.parametrize("name", ON_ONE_HOLDER)
def test_an_edit_on_one_holder_fails_and_names_it(name):
    result = edited("leaf2", *ON_ONE_HOLDER[name]).judge()
    assert result.verdict is Verdict.FAIL, lines(result)
    assert any("leaf2" in title for title in titles(result, "unintended"))


@pytest.mark.parametrize("name", AT_THE_ORIGIN)
def test_an_edit_at_the_origin_is_one_finding_for_the_fabric(name):
    result = edited(EVERY, *AT_THE_ORIGIN[name]).judge()
    assert len(titles(result, "unintended")) == 1, lines(result)


@pytest.mark.parametrize("name", ["sticky", "local preference", "metric", "queued", "remote MAC missing"])
def test_a_restart_excuses_no_edit(name):
    assert window("spine_restart").judge("restart spine1").verdict is Verdict.PASS
    assert edited("leaf2", *ON_ONE_HOLDER[name], "spine_restart").judge("restart spine1").verdict is Verdict.FAIL


@pytest.mark.parametrize(
    ("command", "edit"),
    [
        paths(2, community("$", " MM:3")),
        paths(2, community("$", " ND:Proxy")),
        paths(5, sets(multipath=True)),
        route(LOOPBACK, sets(offloaded=True)),
        hops(LOOPBACK, sets(weight=255), slice(None)),
        (
            ip_routes.IPV4_ROUTES,
            lambda table: [e.update(table=1002) for es in table.values() for e in es if e["vrfId"]],
        ),
    ],
)
def test_what_a_release_or_a_moving_host_changes_is_quiet(command, edit):
    assert lines(edited(EVERY, command, edit).judge()) == []


@pytest.mark.parametrize("name", ["MED", "prepending", "distance", "tag"])
def test_a_drain_excuses_no_edit_of_the_paths_that_remain(name):
    plan = "restart spine1", "drain spine1"
    assert window("gshut_left_on").judge(*plan).verdict is Verdict.PASS
    assert edited("leaf2", *ON_ONE_HOLDER[name], "gshut_left_on").judge(*plan).verdict is Verdict.FAIL


@pytest.mark.parametrize("new", ["Rmac:02:ff:ff:ff:ff:ff", ""])
def test_a_reboot_excuses_only_the_router_mac_that_the_vni_has(new):
    result = edited(EVERY, *paths(5, community(r"Rmac:\S+", new)), "leaf_reboot").judge("restart leaf1")
    assert "outage" in [each.severity for each in result.of_class("unintended")]


@pytest.mark.parametrize(
    ("devices", "command", "edit"),
    [
        (EVERY, *paths(2, community("$", " MM:900"))),
        ("leaf2", *mac(HOST, sets(detectionCount=4))),
    ],
)
def test_a_mac_that_keeps_moving(devices, command, edit):
    (title,) = titles(edited(devices, command, edit).judge(), "unintended")
    assert "kept moving" in title


@pytest.mark.parametrize(("sequence", "verdict"), [(2, "pass"), (40, "fail")])
def test_a_local_mac_that_left_and_came_back(sequence, verdict):
    assert window("quiet").set("leaf2", MACS, {"mac": OTHER_HOST}, sequence=sequence).judge().verdict == verdict


def test_a_vtep_that_advertises_no_host_though_others_still_hold_its_routes():
    staged = window("quiet").drop("leaf1", EVPN_ROUTES, type=2, originated=True)
    assert titles(staged.judge(), "unintended") == ["Every host of the VTEP is gone: 2 hosts on leaf1"]


def test_a_binding_that_stays_and_loses_its_paths_is_no_background():
    staged = window("quiet").set("leaf2", EVPN_ROUTES, {"mac": HOST, "ip": bool}, via=())
    assert staged.judge().verdict is Verdict.FAIL


def test_a_path_that_left_the_multipath_set():
    staged = window("quiet").set("leaf2", EVPN_ROUTES, {}, side="before", preference="")
    assert staged.judge().verdict is Verdict.FAIL


def test_a_route_that_left_the_hardware():
    staged = window("quiet").set("leaf2", ROUTES, {"prefix": LOOPBACK}, side="before", hardware="offloaded")
    assert lines(staged.judge()) == [
        "unintended: Prefix 10.0.0.11/32 is not offloaded to the hardware of leaf2: in software only"
    ]


def test_a_host_that_ages_out_between_two_commands_is_background():
    staged = window("quiet").drop("*", EVPN_ROUTES, mac=HOST)
    assert staged.judge().verdict is Verdict.PASS


def test_a_host_that_appears_between_two_commands_is_background():
    staged = window("quiet").drop("*", EVPN_ROUTES, "before", mac=HOST)
    staged = staged.drop("*", MACS, "both", mac=HOST).drop("*", REMOTE_MACS, "both", mac=HOST)
    assert staged.judge().verdict is Verdict.PASS


def test_a_local_mac_that_is_no_longer_advertised():
    staged = window("quiet").drop("*", EVPN_ROUTES, mac=HOST).drop("*", REMOTE_MACS, mac=HOST)
    judgement = staged.judgement()
    assert titles(judgement.result, "unintended") == [
        f"leaf1 no longer advertises host {HOST}, which is still in its MAC table"
    ]
    assert judgement.reread == ["leaf1"]


def test_a_misdirected_mac_is_read_again_and_found_without_a_baseline():
    staged = window("quiet").set("leaf2", REMOTE_MACS, {"mac": HOST}, vtep="10.0.0.14")
    assert staged.judgement().reread == ["leaf2"]
    assert staged.health().verdict is Verdict.FAIL
