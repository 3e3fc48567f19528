"""A line that moves is a change where order decides behaviour, and nowhere else."""

import pytest

from snapval.platforms.config_text import config_entries
from snapval.platforms.junos import PLATFORM as JUNOS
from snapval.platforms.junos.config import CONFIG as JUNOS_CONFIG
from snapval.platforms.junos.config import parse_config
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import CONFIG, ConfigEntry
from tests.judging import lines, window
from tests.platforms.frr_device import FrrDevice


def indented(block, members):
    enclosing = [" " * depth + line for depth, line in enumerate(block)]
    return list(config_entries("\n".join([*enclosing, *(" " * len(block) + line for line in members)])))


def braced(block, members):
    text = "\n".join([*(f"{line} {{" for line in block), *(f"{line};" for line in members), *"}" * len(block)])
    return parse_config(Outputs(FrrDevice({}).answering(JUNOS_CONFIG[0], text.encode()), JUNOS))


def staged(before, after):
    return window("quiet").add("leaf1", CONFIG, *before, side="before").add("leaf1", CONFIG, *after)


def swapped(style, block, *members):
    return staged(style(block, members), style(block, members[::-1])).judge()


FILTER = ("firewall", "filter hosts")
TERM = ("policy-options", "policy-statement out", "term 1")
MOVED = "unintended: The order of the configuration of leaf1 changed: 1 line moved"


@pytest.mark.parametrize(
    ("style", "block", "first", "second"),
    [
        (braced, FILTER, "term web", "term rest"),
        (braced, TERM[:2], "protect: term a", "term b"),
        (braced, ("groups", "all", *FILTER), "term a", "term b"),
        (braced, (*TERM, "then"), "community delete ALL", "community add GOLD"),
        (braced, (*TERM, "from"), "route-filter 10.0.0.0/8 upto /24 reject", "route-filter 10.0.0.0/8 orlonger"),
        (braced, ("security", "policies", "from-zone a to-zone b"), "policy web", "policy rest"),
        (braced, ("system", "tacplus-server"), "192.0.2.1", "192.0.2.2"),
        (indented, (), "bgp as-path access-list A deny _65001_", "bgp as-path access-list A permit .*"),
        (indented, (), "ip community-list standard A deny 1:1", "ip community-list standard A permit 1:2"),
        (indented, (), "access-list 10 deny 10.0.0.0/8", "access-list 10 permit any"),
        (indented, ("ip access-list A",), "permit tcp any any", "deny ip any any"),
        (indented, ("aaa group server tacacs+ A",), "server 192.0.2.1", "server 192.0.2.2"),
        (indented, (), "radius-server host 192.0.2.1", "radius-server host 192.0.2.2"),
        (indented, ("policy-map type qos A",), "class roce", "class rest"),
        (indented, ("traffic-policies", "traffic-policy A"), "match web ipv4", "match rest ipv4"),
        (indented, ("router general", "control-functions", "code unit A", "function a() {"), "med = 1;", "exit true;"),
    ],
)
def test_a_move_that_decides_behaviour_is_a_finding(style, block, first, second):
    assert lines(swapped(style, block, first, second)) == [MOVED]


@pytest.mark.parametrize(
    ("style", "block", "first", "second"),
    [
        (braced, ("interfaces",), "et-0/0/1", "et-0/0/2"),
        (braced, FILTER, "inactive: term web", "term rest"),
        (braced, ("policy-options",), "policy-statement a", "policy-statement b"),
        (braced, (*TERM, "from"), "route-filter 10.0.0.0/8 exact", "route-filter 10.1.0.0/16 exact"),
        (indented, (), "route-map A permit 10", "route-map A deny 20"),
        (indented, (), "ip prefix-list A seq 5 deny 10.0.0.0/8", "ip prefix-list A seq 10 permit any"),
        (indented, ("ip access-list A",), "10 permit tcp any any", "20 deny ip any any"),
        (indented, (), "ip as-path access-list A deny _1_", "ip as-path access-list B permit .*"),
        (indented, (), "ip as-path access-list A permit _1_", "ip as-path access-list A permit _2_"),
        (indented, ("router bgp 1",), "neighbor a remote-as 2", "neighbor b remote-as 3"),
    ],
)
def test_any_other_move_is_quiet(style, block, first, second):
    assert lines(swapped(style, block, first, second)) == []


def terms(names):
    return braced(FILTER, [f"term {name}" for name in names])


def test_only_the_line_that_moved_is_shown():
    (finding,) = staged(terms("abcd"), terms("dabc")).judge().findings
    assert [(line.sign, line.text) for line in finding.config] == [
        ("-", "term d"),
        ("+", "term d  (moved above term a)"),
    ]


def test_a_new_line_moves_no_others():
    (finding,) = staged(terms("abc"), terms("xabc")).judge().findings
    assert [(line.sign, line.text) for line in finding.config] == [("+", "term x")]


def test_a_move_fulfils_configure():
    assert staged(terms("ab"), terms("ba")).judge("configure leaf1").verdict == "pass"


def test_a_baseline_without_positions_raises_no_alarm():
    assert lines(staged([ConfigEntry(row.block, row.line) for row in terms("ab")], terms("ab")).judge()) == []


def test_a_configuration_that_is_nested_without_end_fails_only_its_table():
    with pytest.raises(Unreadable, match="nested more than 32 levels"):
        list(config_entries("".join(f"{' ' * depth}a\n" for depth in range(3000))))
