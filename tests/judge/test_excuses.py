"""Lost service passes only if a statement names it, and what is excused is shown beside the verdict."""

import io
import json
from xml.etree.ElementTree import fromstring

import msgspec
import pytest

from snapval.reports.junit import render_junit
from snapval.reports.markdown import render_markdown
from snapval.reports.page import render_html
from snapval.reports.terminal import print_result
from snapval.state import EVPN_ROUTES, INTERFACES, MACS, ROUTES, Interface, NextHop, Route
from tests.infiniband.recorded import window as infiniband
from tests.judging import changed, lines, window

FLAP = "Link leaf3:swp52 - spine2:swp3 went down and came back"
HINT = "name it with 'withdraw', 'remove' or 'shut', or waive it with 'snapval accept'"


def host_cut_off():
    """The port is only degraded. The outage is its effect."""
    staged = window("quiet")
    macs = {row.mac for row in staged.before.rows("leaf1", MACS) if row.port == "swp1"}
    staged = staged.set("leaf1", INTERFACES, {"name": "swp1"}, oper="down")
    return staged.drop("*", MACS, mac=macs.__contains__).drop("*", EVPN_ROUTES, mac=macs.__contains__)


LOSSES = [
    (lambda: window("vni_lost"), "vnis on leaf2", "remove vni 10020 on leaf2"),
    (lambda: window("type5_withdrawn"), "routes on *", "withdraw 172.16.4.0/24"),
    (host_cut_off, "interfaces on leaf1", "shut leaf1:swp1"),
    (lambda: infiniband("hca_vanished"), "ib-links on *", "shut gpu02:mlx5_0"),
    (lambda: infiniband("host_powered_off"), "ib-links on gpu07", "remove device gpu07"),
    (lambda: infiniband("leaf_vanished"), "ib-nodes on leaf04", "remove device leaf04"),
    (lambda: infiniband("pkey_removed"), "ib-pkeys on gpu02", "remove pkey 0x10 on gpu02:mlx5_0"),
]


@pytest.mark.parametrize(("staged", "allowed", "naming"), LOSSES)
def test_allow_does_not_excuse_an_outage_and_naming_the_loss_does(staged, allowed, naming):
    allow = f"allow {allowed} because it is planned"
    result = staged().judge(allow)
    [finding] = result.of_class("unintended")
    assert (result.verdict, finding.severity, result.excused) == ("fail", "outage", ())
    assert HINT in finding.advice
    assert staged().judge(allow, naming).verdict == "pass"


def first_screens(result):
    terminal = io.TextIOWrapper(io.BytesIO(), encoding="utf-8")
    print_result(result, terminal)
    terminal.seek(0)
    page = render_html(result)
    return {
        "terminal": terminal.read(),
        "html": page[page.index('id="attention"') :].partition("</section>")[0].replace("&#39;", "'"),
        "markdown": render_markdown(result).partition("### Intended")[0].replace("`", ""),
        "junit": "".join(fromstring(render_junit(result)).itertext()),
    }


def test_every_format_says_how_to_name_the_loss():
    for screen in first_screens(window("vni_lost").judge("allow vnis on leaf2 because renaming")).values():
        assert HINT in screen


def test_every_format_shows_what_was_allowed_beside_the_verdict():
    result = window("restart_plus_flap").judge("restart spine1", "allow interfaces on leaf3 because of a bad optic")
    screens = first_screens(result)
    screens["junit"] = "".join(fromstring(render_junit(result)).find("*/testcase").itertext())
    assert all(FLAP in screen for screen in screens.values())
    assert "passes with exceptions. 1 change was excused by 'allow'." in screens["terminal"]
    assert json.loads(msgspec.json.encode(result))["excused"] == [
        {"title": FLAP, "severity": "degraded", "by": "allow interfaces on leaf3 because of a bad optic"}
    ]


def test_an_allowance_that_was_not_needed_is_no_exception():
    assert window("quiet").judge("allow bgp on leaf1 because it is noisy").excused == ()


def test_a_move_does_not_excuse_a_prefix_that_was_lost_on_the_way():
    def on_swp1(rows):
        return [changed(row, next_hops=(NextHop("swp1"),)) if row.prefix == "172.16.4.0/24" else row for row in rows]

    staged = (
        window("type5_withdrawn")
        .rows("leaf4", ROUTES, on_swp1, side="before")
        .add("leaf4", INTERFACES, Interface("swp3", "down", mtu=1500), side="before")
        .add("leaf4", INTERFACES, Interface("swp3", "up", mtu=1500, master="br10"))
        .set("leaf4", INTERFACES, {"name": "swp1"}, oper="down", master=None)
        .set("leaf4", MACS, {"port": "swp1"}, port="swp3")
    )
    move = "move leaf4:swp1 to leaf4:swp3"
    result = staged.judge(move)
    assert [(each.severity, each.impact.prefixes) for each in result.of_class("unintended")] == [("outage", 1)]
    assert staged.judge(move, "withdraw 172.16.4.0/24").verdict == "pass"


def test_an_outage_that_only_skipped_checks_found_is_shown():
    staged = infiniband("pkey_removed")
    result = staged.with_inventory(checks=changed(staged.inventory.checks, only=("ib-links",))).judge()
    assert [(each.severity, each.by) for each in result.excused] == [("outage", "the settings")], lines(result)
    assert "Service was lost in 1 change that the settings excuse." in first_screens(result)["terminal"]


def test_service_that_went_with_a_volatile_port_is_shown_unless_it_is_volatile_too():
    subnet = Route("el-red", "172.16.4.0/24", "connected", True, (NextHop("swp1"),))
    staged = window("type5_withdrawn").drop("leaf4", ROUTES, side="before", prefix=subnet.prefix)
    staged = staged.add("leaf4", ROUTES, subnet, side="before").set("leaf4", INTERFACES, {"name": "swp1"}, oper="down")
    result = staged.with_inventory(volatile=("ports leaf*:swp1",)).judge()
    assert [(each.title, each.severity) for each in result.excused] == [("Port leaf4:swp1 went down", "outage")]
    assert staged.with_inventory(volatile=("ports leaf*:swp1", "prefixes 172.16.0.0/16")).judge().excused == ()
