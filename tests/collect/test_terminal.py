"""Netmiko's real drivers against a played command line, and what can go wrong on the way."""

import logging
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import paramiko
import pytest

from snapval.collect import limits
from snapval.collect.deadline import Deadline
from snapval.collect.ssh.terminal import session as terminal_module
from snapval.collect.ssh.terminal.session import open_terminal
from snapval.platforms.commands import Command, Unreachable
from snapval.platforms.platform import Stopped, Terminal, Unreadable, Unsupported
from tests.collect.trying import connect
from tests.replay_server import DROP, EOS, FLOOD, HANG, JUNOS, MLNXOS, NXOS, Pause, serving

pytestmark = pytest.mark.lab

TERMINAL = Terminal("arista_eos", denied="% Denied", rejected="% Invalid", switched_off="% Inactive", enable=True)
SECRET = "back\\slash-sécret"


@pytest.fixture
def log_in(tmp_path):
    """`log_in(cli)` gives a session, and the lines that the device is sent."""

    @contextmanager
    def session(cli, terminal=TERMINAL, secret=None, seconds=30):
        with serving(cli, tmp_path) as server, paramiko.Transport(("127.0.0.1", server.port)) as transport:
            log_in.typed = server.typed
            transport.connect(username="admin", pkey=paramiko.PKey.from_path(server.key_file))
            yield open_terminal(transport, terminal, secret, Deadline(seconds))

    def log_in(cli, **options):
        return stack.enter_context(session(cli, **options))

    with ExitStack() as stack:
        yield log_in


def run(session, *texts):
    return [(output.stdout, output.exit_status) for output in session.run([Command(text) for text in texts])]


@pytest.mark.parametrize(
    ("cli", "driver", "enable"),
    [
        (EOS, "arista_eos", True),
        (NXOS, "cisco_nxos", True),
        (JUNOS, "juniper_junos", False),
        (MLNXOS, "mellanox_mlnxos", True),
    ],
)
def test_each_driver_prepares_its_device_and_answers_come_back_exactly(log_in, cli, driver, enable):
    answers = {"show a | json": "{\n}", "show nothing": "", "show b": "  one\n\ntwo\n"}
    cli = cli.answering(answers, banner="#####\n# Keep out > all of you #\n#####\n")
    session = log_in(cli, terminal=replace(TERMINAL, driver=driver, enable=enable))
    assert run(session, *answers) == [(b"{\n}\n", 0), (b"", 0), (b"  one\n\ntwo\n", 0)]
    assert log_in.typed == [*cli.set_up, *(["enable"] if cli.enabled_prompt else []), *answers]


@pytest.mark.parametrize("echoes_ahead", [False, True])
@pytest.mark.parametrize("inside", ["leaf1#", "leaf1#\nleaf1#", "description to leaf1#", "rack #"])
def test_a_prompt_inside_the_data_and_then_a_pause_does_not_end_it(log_in, inside, echoes_ahead):
    answers = {"show a": [f"first\n{inside}", Pause(), "\nlast\n"], "show b": "other"}
    (first, status), second = run(log_in(EOS.answering(answers, echoes_ahead=echoes_ahead)), *answers)
    assert (first.split(), status) == (f"first {inside} last".encode().split(), 0)
    assert second == (b"other\n", 0)


def test_data_that_imitates_the_reply_to_enter_is_found_out_by_the_next_command(log_in):
    answers = {"show a": ["first\nleaf1#", Pause(), "\nleaf1#", Pause(), "\nlast\n"], "show b": "other"}
    first, second = run(log_in(EOS.answering(answers)), *answers)
    assert first[1] == -1 or b"last" in first[0]
    assert second == (b"other\n", 0)


def test_bytes_arrive_as_they_were_sent_however_they_are_split(log_in):
    answers = {"show split": [b"Z\xc3", Pause(0.05), b"\xbcrich"], "show invalid": b"caf\xe9 \xff"}
    answers["show colour"] = [b"\x1b[3", Pause(0.05), b"1mred\x1b[0m"]
    assert run(log_in(EOS.answering(answers)), *answers) == [
        ("Zürich\n".encode(), 0),
        (b"caf\xe9 \xff\n", 0),
        (b"red\n", 0),
    ]


def test_a_long_answer_is_whole(log_in):
    text = b"".join(b"row %d of leaf1#\n" % number for number in range(200_000))
    assert run(log_in(EOS.answering({"show a": text})), "show a") == [(text, 0)]


def test_a_lost_connection_cuts_off_that_answer_and_all_after_it(log_in):
    answers = {"show a": "whole", "show b": ["half\n", DROP], "show c": "never"}
    assert run(log_in(EOS.answering(answers)), *answers) == [(b"whole\n", 0), (b"half\n", -1), (b"", -1)]


def test_a_connection_lost_at_a_prompt_inside_the_data_is_no_end(log_in):
    assert run(log_in(EOS.answering({"show a": ["half\nleaf1#", DROP]})), "show a")[0][1] == -1


def test_a_connection_lost_before_the_first_prompt_is_noticed(log_in):
    with pytest.raises(Unreachable, match="closed its command line"):
        log_in(replace(EOS, banner=["Too many sessions\n", DROP]))


def test_a_hang_ends_at_the_deadline_and_names_the_command(log_in):
    session = log_in(EOS.answering({"show a": ["half\n", HANG]}))
    session._deadline = Deadline(0.2)
    with pytest.raises(Unreachable, match="passed while running 'show a'"):
        run(session, "show a")


def test_a_device_that_never_prompts_ends_at_the_deadline(log_in):
    with pytest.raises(Unreachable, match="the deadline of"):
        log_in(replace(EOS, banner=[HANG]), seconds=0.5)


def test_another_vendors_command_line_is_named_as_such(log_in, monkeypatch):
    monkeypatch.setattr(terminal_module, "SET_UP_SECONDS", 0.3)
    with pytest.raises(Unreachable, match="not as arista_eos expects"):
        log_in(NXOS)


def test_a_flood_is_stopped(log_in, monkeypatch):
    monkeypatch.setattr(limits, "MOST_OUTPUT", 1 << 20)
    with pytest.raises(Unreachable, match="the device sent over 1 MiB"):
        run(log_in(EOS.answering({"show a": [FLOOD]})), "show a")


def test_an_answer_takes_room_in_the_memory_that_all_devices_share_and_gives_it_back(log_in, monkeypatch):
    held = []
    monkeypatch.setattr(limits.memory, "grow", lambda _, size: held.append(size))
    monkeypatch.setattr(limits.memory, "leave", lambda _: held.append(0))
    run(log_in(EOS.answering({"show a": "x" * 2000})), "show a")
    assert (max(held) > 2000, held[-1]) == (True, 0)


def test_a_flood_in_place_of_the_first_prompt_is_stopped(log_in):
    with pytest.raises(Unreachable, match="without a prompt"):
        log_in(replace(EOS, banner=[FLOOD]))


def test_output_is_masked_even_if_it_is_cut_off(home):
    answers = {"show a": "key abc", "show b": ["key abc", DROP]}
    with serving(EOS.answering(answers), home) as server, connect(server.device("eos")) as session:
        outputs = session.run([Command(text, mask=lambda out: out.replace(b"abc", b"*")) for text in answers])
    assert [output.stdout.strip() for output in outputs] == [b"key *", b"key *"]


def test_the_enable_secret_is_sent_once_and_reaches_no_log(log_in, caplog):
    caplog.set_level(logging.DEBUG)
    session = log_in(EOS.answering({"show running-config": "end"}, enable_secret=SECRET), secret=SECRET)
    assert run(session, "show running-config") == [(b"end\n", 0)]
    assert log_in.typed.count(SECRET) == 1
    assert "terminal length 0" in caplog.text
    assert "slash" not in caplog.text


@pytest.mark.parametrize(("secret", "message"), [(None, "needs a secret"), ("wrong-one", "secret was refused")])
def test_a_missing_or_wrong_enable_secret_is_a_refused_login(log_in, secret, message):
    with pytest.raises(Unreachable, match=message) as failure:
        log_in(replace(EOS, enable_secret=SECRET), secret=secret)
    assert failure.value.refused_login
    assert "wrong-one" not in str(failure.value)
    assert log_in.typed[len(EOS.set_up) :] == ["enable", *filter(None, [secret])]


def test_a_user_who_may_not_enable_is_told_what_the_device_said(log_in):
    with pytest.raises(Unreachable, match="may not enter enable mode: '% Denied'"):
        log_in(EOS.answering({"enable": "% Denied"}, enabled_prompt=None), secret=SECRET)
    assert SECRET not in log_in.typed


def test_a_prompt_that_is_privileged_already_is_left_alone(log_in):
    log_in(replace(EOS, prompt="leaf1#", enable_secret=SECRET), secret=SECRET)
    assert log_in.typed == list(EOS.set_up)


def test_netmikos_logger_keeps_no_filter_for_each_device(log_in):
    before = list(logging.getLogger("netmiko").filters)
    log_in(EOS)
    assert logging.getLogger("netmiko").filters == before


def test_refusals_are_told_apart(log_in):
    answers = {"show secret": "% Denied", "show off": "% Inactive", "show on": "fine"}
    asked = [Command(text) for text in (*answers, "show unknown")]
    outputs = log_in(EOS.answering(answers)).run(asked)
    kinds = [type(TERMINAL.refusal(command, output.stdout)) for command, output in zip(asked, outputs, strict=True)]
    assert kinds == [Unreadable, Stopped, type(None), Unsupported]
