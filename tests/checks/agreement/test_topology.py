"""The lab's cables against a plan."""

import pytest

from snapval.api import TextFile
from snapval.checks.agreement.cabling_plan import planned_cables
from snapval.checks.agreement.topology import Topology
from snapval.state import BGP, INTERFACES, LLDP, Interface, LldpNeighbor, Status
from tests.checks.agreement.staging import effects, found
from tests.judging import lines, window

CABLES = [f'"leaf{leaf}":"swp5{spine}" -- "spine{spine}":"swp{leaf}"' for leaf in (1, 2, 3, 4) for spine in (1, 2)]
SERVER = '"leaf1":"swp1" -- "server1":"eth1"'


def dot(*cables):
    return "\n".join(["graph G {", *cables, "}"])


def planned(name, *cables):
    return window(name).with_options("topology", plan={"path": "plan.dot", "text": dot(*cables or CABLES)})


def test_a_fabric_that_is_cabled_as_planned():
    assert found(planned("quiet")) == lines(planned("quiet").judge()) == []


def test_the_plan_may_be_written_in_any_of_dots_ways():
    first = [
        'hostnametype="fqdn" // a comment',
        'subgraph rack { spine1:swp1 -- "Leaf1.example.net":swp51 [LLDP=""]; }',
    ]
    assert found(planned("quiet", *first, *CABLES[1:], CABLES[1])) == []


def test_ports_may_be_abbreviated():
    staged = planned("quiet", '"leaf1":"Et9" -- "server1":"Eth1/1"').add(
        "leaf1", INTERFACES, Interface("Ethernet9", "up")
    )
    assert found(staged.add("leaf1", LLDP, LldpNeighbor("Ethernet9", "server1", "Ethernet1/1"))) == []


def test_two_swapped_cables_are_one_finding():
    staged = planned("cables_swapped")
    assert found(staged) == [
        "Cabling differs from the plan: leaf1:swp51 leads to spine1:swp2 (planned: spine1:swp1) "
        "and leaf2:swp51 leads to spine1:swp1 (planned: spine1:swp2)"
    ]
    result = staged.judge()
    assert len(result.findings) == 1
    assert found(staged)[0] in effects(result)


@pytest.mark.parametrize(
    ("name", "plan"),
    [
        ("uplink_down", ["shut leaf1:swp51"]),
        ("spine_down", ["remove device spine1"]),
        ("cable_moved", ["move spine1:swp4 to spine1:swp5"]),
        ("leaf_added", ["add device leaf5"]),
    ],
)
def test_planned_work_may_depart_from_the_cabling_plan(name, plan):
    assert planned(name).judge(*plan).verdict == "pass"


def test_a_new_device_is_held_to_the_plan():
    right, wrong = (
        planned("leaf_added", *CABLES, f"leaf5:swp51 -- spine{one}:swp5", f"leaf5:swp52 -- spine{other}:swp5")
        for one, other in ((1, 2), (2, 1))
    )
    assert right.judge("add device leaf5").verdict == "pass"
    assert [finding.check for finding in wrong.judge("add device leaf5").of_class("unintended")] == ["topology"]


def test_a_cable_that_is_missing():
    assert found(planned("quiet", *CABLES, "leaf1:swp53 -- spine1:swp9")) == [
        "Planned cable leaf1:swp53 - spine1:swp9 is without link"
    ]


def test_a_cable_that_is_not_in_the_plan():
    assert found(planned("quiet", *CABLES[1:])) == ["Cable leaf1:swp51 - spine1:swp1 is not in the cabling plan"]
    assert found(planned("quiet", *CABLES[2:])) == [], "the plan says nothing of leaf1"


def test_a_server_is_confirmed_only_by_lldp():
    staged = planned("quiet", *CABLES, SERVER)
    assert lines(staged.health()) == [
        "unverified: Planned cable leaf1:swp1 - server1:eth1 is up, but LLDP does not say where to"
    ]
    guest, server = LldpNeighbor("swp1", "guest", "eth0"), LldpNeighbor("swp1", "server1.example.net", "eth1")
    assert found(staged.add("leaf1", LLDP, server)) == found(staged.add("leaf1", LLDP, guest, server)) == []


def test_a_cable_of_which_neither_end_was_read():
    assert lines(planned("quiet", *CABLES, "a:p1 -- b:p1").health()) == [
        "unverified: Planned cable a:p1 - b:p1 is not verified: neither end was read"
    ]


def test_a_device_without_lldp_is_never_a_pass():
    staged = planned("quiet").lacking("*", LLDP, Status.UNSUPPORTED).drop("*", BGP)
    assert staged.health().verdict != "pass"
    assert lines(planned("quiet").lacking("leaf1", LLDP, Status.STOPPED).health()) == [
        "unverified: The cabling of leaf1 is not verified: LLDP is not running or was not read"
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (dot(CABLES[0], '"a":"b" -- ;'), "plan.dot, line 3: not valid DOT"),
        (dot(CABLES[0]) + "\nstray", "plan.dot, line 4: not valid DOT"),
        (dot(CABLES[0], "leaf2 -- spine1:swp2"), "plan.dot, line 3: leaf2 is not a device and a port"),
        (dot("a:p1 -- b:p1", "a:p1 -- b:p2"), "plan.dot, line 3: a:p1 is cabled to both b:p1 and b:p2"),
        (dot("a:p1 -- a:p1"), "plan.dot, line 2: a:p1 is cabled to itself"),
        (dot("{a b} -- c:p1"), "a group of nodes"),
        (dot(), "plan.dot has no cable"),
        ("", "plan.dot, line 1: not valid DOT"),
    ],
)
def test_a_bad_plan_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        Topology(plan=TextFile("plan.dot", text))


def test_plain_lines_are_read_as_pydot_reads_them():
    lines = [
        'graph [hostidtype="hostname", version="1:0"];',
        '  "a":"p1" -- "b":"p1" [LLDP="match_type=portdescr", left_mac="a]b"];\r',
        "a:p2 -- b:p2",
        '[BFD="upMinTx=200"]',
        "/*\na:p3 -- b:p3\n*/",
        '// it is 2" wide',
        "#a:p4 -- b:p4",
        'label="\na:p5 -- b:p5\n"',
        "a:p6 --\nb:p6",
        "a:p7 -- b:p7",
    ]
    text = dot(*lines)
    # On one line with something else, a cable is left to pydot.
    slowly = dot(*(f"x; {line}" if line.lstrip().startswith(("a", '"')) else line for line in lines))
    cables, expected = (sorted(planned_cables(TextFile("plan.dot", each))) for each in (text, slowly))
    assert cables == expected
    assert [near.name for near, _ in cables] == ["p1", "p2", "p6", "p7"]
