from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

from snapval.reports import render
from snapval.reports.text import plain
from snapval.result import Severity, Verdict

from . import builders


def suite_of(result):
    return ElementTree.fromstring(render(result, "junit").encode()).find("testsuite")


@pytest.mark.parametrize(
    "result",
    [
        *(example() for example in builders.EXAMPLES),
        builders.result(builders.FLAP, fail_on=Severity.OUTAGE),
        builders.result(verdict=Verdict.INCONCLUSIVE),
    ],
)
def test_it_is_green_exactly_when_the_verdict_is_a_pass(result):
    suite = suite_of(result)
    failures, errors = len(suite.findall("testcase/failure")), len(suite.findall("testcase/error"))
    assert (failures + errors == 0) == (result.verdict is Verdict.PASS)
    assert [int(suite.get(name)) for name in ("tests", "failures", "errors")] == [len(suite), failures, errors]
    assert len(suite) == 1 + len(result.findings)


def test_each_class_has_its_outcome():
    waived = replace(builders.FLAP, waiver=builders.WAIVER)
    suite = suite_of(builders.result(builders.LOST_VNI, waived, builders.NOT_SHUT, builders.GAP, builders.UPGRADE))
    assert [(case.get("classname"), case[0].tag) for case in suite] == [
        ("snapval.post", "failure"),
        ("snapval.post.unintended", "failure"),
        ("snapval.post.unintended", "skipped"),
        ("snapval.post.missing", "failure"),
        ("snapval.post.unverified", "error"),
        ("snapval.post.intended", "system-out"),
    ]


def test_hostile_text_stays_text_and_equal_titles_stay_apart():
    text = builders.HOSTILE + "\udcff\uffff"
    names = [case.get("name") for case in suite_of(builders.hostile(text))]
    assert names[1:] == [f"{plain(text)} [bad001]", f"{plain(text)} [bad002]"]
