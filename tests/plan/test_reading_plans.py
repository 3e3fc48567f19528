import re

import pytest

from snapval.errors import InputError
from snapval.plan import parse, read_plan
from tests.judging import window


def understood(statement):
    return window("quiet").plan(statement).clauses[0].terms.understood


@pytest.mark.parametrize(
    ("statement", "complaint"),
    [
        ("restrat spine1", "did you mean 'restart DEVICES'"),
        ("restart", "did you mean 'restart DEVICES'"),
        ("restart spine1 spine2", "did you mean 'restart DEVICES'"),
        ("add vni 10040", "did you mean 'add vni N on DEVICES'"),
        ("frobnicate", "statements begin with add, allow"),
        ("", "statements begin with"),
        ("restart spin1", "did you mean 'spine1'"),
        ("restart border*", "no device or group matches 'border*'"),
        ("shut leaf1:swp511", "did you mean 'leaf1:swp51'"),
        ("shut swp51", "write it as DEVICE:PORT"),
        ("move leaf1:swp5* to leaf1:swp1", "names 2 ports where one is needed"),
        ("set leaf1:swp51 mtu jumbo", "'jumbo' is not a number"),
        ("set leaf1:swp51 speed fast", "not a speed"),
        ("add vni 0 on leaf1", "between 1 and"),
        ("remove vni 10021 on leaf1", "did you mean '10020'"),
        ("remove peer swp9 on leaf1", "has no peer swp9"),
        ("withdraw 172.16.4.1/24", "host bits set"),
        ("withdraw 172.16.9.0/24", "has no prefix 172.16.9.0/24"),
        ("withdraw 172.16.4.0/24 vrf blue", "it is in vrf el-red"),
        ("withdraw 172.16.4.0/24 on leaf1", "comes from leaf4"),
        ("allow bpg on leaf1 because x", "did you mean 'bgp'"),
        ("allow bgp on leaf1", "because REASON"),
    ],
)
def test_a_bad_statement_is_refused_with_its_cause(statement, complaint):
    with pytest.raises(InputError, match=re.escape(complaint)):
        understood(statement)


def test_the_plan_is_said_back():
    assert understood("restart spine1") == "4 links and 4 sessions may reset; all must return"
    assert understood("withdraw 172.20.2.0/24 on leaf4") == "172.20.2.0/24 must go from leaf4; it stays on leaf3"
    assert "already so for leaf1:swp51" in understood("unshut leaf1:swp51")
    assert understood("restart spines").startswith("2 devices (spine1 and spine2); 8 links")


@pytest.mark.parametrize("devices", ["spine1,spine2", "spine1, spine2", "spine*", "SPINES", "Spine1,spines"])
def test_devices_go_by_name_glob_or_group(devices):
    assert window("quiet").plan(f"Restart  {devices}").devices == ["spine1", "spine2"]


def test_a_port_list_may_go_on_with_the_same_device():
    promises = window("quiet").plan("set leaf1:swp51,swp52, spines:swp1 mtu 9000").clauses[0].promises
    assert [str(each.subject) for each in promises] == ["leaf1:swp51", "leaf1:swp52", "spine1:swp1", "spine2:swp1"]


def test_a_version_stays_text():
    assert parse("upgrade leaf1 to 5.10").arguments["version"] == "5.10"


@pytest.mark.parametrize(("text", "mbits"), [("100G", 100_000), ("2.5g", 2500), ("1000", 1000), ("400Gbps", 400_000)])
def test_speeds(text, mbits):
    assert parse(f"set leaf1:swp1 speed {text}").arguments["speed"] == mbits


def test_a_plan_file_as_notepad_saves_it(tmp_path):
    (tmp_path / "plan").write_bytes(b"\xef\xbb\xbf# CHG42\r\n\r\ndrain\tspine1  # first\r\n  restart spine1\r\n")
    assert read_plan(tmp_path / "plan") == ["drain spine1", "restart spine1"]


@pytest.mark.parametrize(
    "line",
    [
        "UPGRADE\N{NO-BREAK SPACE}leaf1,leaf2 To 5.10\r",
        "upgrade “leaf1”, “leaf2” to „5.10“",
        '"upgrade leaf1,leaf2 to 5.10",,\r\n,,',
        "upgrade\tleaf1,leaf2\tto\t5.10;",
        "\N{ZERO WIDTH SPACE}“upgrade leaf1,leaf2 to 5.10”",
    ],
)
def test_a_plan_as_people_type_it(tmp_path, line):
    (tmp_path / "plan").write_bytes(line.encode())
    (text,) = read_plan(tmp_path / "plan")
    assert parse(text).arguments == {"devices": "leaf1,leaf2", "version": "5.10"}


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"drain spine1\nrestrat spine1\n", "line 2: statement 'restrat spine1'"),
        (b"drain spine1; restart spine1", "line 1: .* one statement a line"),
        ("drain spine1\r# Zürich".encode("cp1252"), "line 2: not UTF-8"),
        ("restart spine1".encode("utf-16-le"), "not UTF-8"),
        pytest.param(b"restart a\n" * 50_001, "the limit is 50,000", id="many"),
        pytest.param(b"restart " * 100_000, r"line 1: statement '.{200}\.\.\.' is not understood", id="long"),
        (b"# nothing\n", "has no statements"),
        ("restart spine1".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_plan_file(tmp_path, content, complaint):
    (tmp_path / "plan").write_bytes(content)
    with pytest.raises(InputError, match=complaint):
        read_plan(tmp_path / "plan")
