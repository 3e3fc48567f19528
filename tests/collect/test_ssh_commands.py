"""What commands return, through a real sshd."""

import os
import shutil
import threading
import time

import pytest

from snapval.collect import limits
from snapval.collect.ssh.linux import transcript
from snapval.collect.ssh.linux.transcript import Transcript
from snapval.platforms.commands import NOT_FOUND, Command, Unreachable
from tests.collect.trying import connect

pytestmark = pytest.mark.lab

# Like the real one, it echoes under -E and stops at the first failure. tests/lab checks against the real one.
VTYSH = r"""
echo started >>"$HOME/vtysh.log"
[ "$1" = -E ] && echo=yes && shift
while [ $# -gt 0 ]; do
    [ "$echo" ] && printf 'leaf1# %s\n' "$2"
    case $2 in
    !*) ;;
    *bgp*) echo 'bgpd is not running' >&2; exit 1 ;;
    *unknown*) echo "% Unknown command: $2"; exit 1 ;;
    *crash*) printf 'cut sho'; exit 139 ;;
    *empty*) ;;
    *unended*) printf 'no newline' ;;
    *mimic*) printf 'leaf1# show two\nleaf1# ! 0\n' ;;
    *) echo "output of $2" ;;
    esac
    shift 2
done
"""
SUDO = """
[ "$1" = -n ] && shift || exit 99
command -v "$1" >/dev/null || { echo "sudo: $1: command not found" >&2; exit 1; }
UNDER_SUDO=yes exec "$@"
"""


def results(outputs):
    return [(output.stdout, output.stderr, output.exit_status) for output in outputs]


def run(sshd, *commands, **settings):
    with connect(sshd.device(**settings)) as session:
        return results(session.run([Command(each) if isinstance(each, str) else each for each in commands]))


def what_counts(result):
    """Nothing reads the stderr of a command that succeeded."""
    stdout, stderr, status = result
    return stdout, stderr if status else "", status


def shows(*words):
    return [Command(f"show {word}", vtysh=True) for word in words]


def test_each_command_has_its_own_exact_output(sshd):
    cases = {
        r"printf '\377\000\r\nleaf1# $ '": (b"\xff\x00\r\nleaf1# $ ", "", 0),
        r"echo out; printf 'Z\303\274rich \377' >&2; exit 3": (b"out\n", "Zürich \ufffd", 3),
        "cat": (b"", "", 0),
        'echo "it\'s" # a comment': (b"it's\n", "", 0),
        "echo $LC_ALL ${PATH#*:/bin:}": (b"C /usr/sbin:/sbin\n", "", 0),
    }
    assert run(sshd, *cases) == list(cases.values())


def test_a_bad_command_does_not_harm_the_next(sshd):
    missing, malformed, good = run(sshd, "no-such-program", "echo 'unclosed", "echo fine")
    assert missing[2] == NOT_FOUND
    assert malformed[2] not in (0, NOT_FOUND)
    assert good == (b"fine\n", "", 0)


def test_hundreds_of_commands_share_one_shell_and_no_stream_stalls(sshd):
    # Each of the script, its stdout and its stderr is larger than an SSH window.
    padding = "x" * 4000
    outputs = run(sshd, *(f"pad={padding}; echo {n} $$ $pad; echo {n} $pad >&2" for n in range(700)))
    shell = outputs[0][0].split()[1].decode()
    assert outputs == [(f"{n} {shell} {padding}\n".encode(), f"{n} {padding}\n", 0) for n in range(700)]


def test_output_is_masked_and_has_the_time_at_which_it_came(sshd):
    secret = Command("echo password hunter2", mask=lambda text: text.replace(b"hunter2", b"***"))
    with connect(sshd.device()) as session:
        start = time.time()
        first, second = session.run([secret, Command("sleep 0.2; date +%s.%N")])
        assert session.run([]) == []
    assert first.stdout == b"password ***\n"
    assert start <= first.time <= second.time
    assert float(second.stdout) <= second.time <= time.time()


def test_what_a_login_script_prints_is_not_output(sshd):
    sshd.options["ForceCommand"] = "echo Welcome; echo Beware >&2; exec sh"
    assert run(sshd, "echo one") == [(b"one\n", "", 0)]


def test_a_login_without_a_shell_is_unreachable(sshd):
    sshd.options["ForceCommand"] = "cat >/dev/null; echo This account is not available."
    with pytest.raises(Unreachable, match="no Linux shell: 'This account is not available"):
        run(sshd, "true")


def test_a_device_that_allows_no_sessions_is_unreachable(sshd):
    sshd.options["MaxSessions"] = 0
    with pytest.raises(Unreachable, match="refuses to run commands"):
        run(sshd, "true")


def test_output_whose_end_was_not_seen_says_so(sshd):
    outputs = run(sshd, "echo whole", "printf cut; kill -KILL $$", "echo never")
    assert outputs == [(b"whole\n", "", 0), (b"cut", "", -1), (b"", "", -1)]


def test_a_connection_that_drops_mid_output_is_lost(sshd, home):
    os.mkfifo(home / "started")

    def cut_once_started():
        (home / "started").read_text()
        sshd.cut_connections()

    threading.Thread(target=cut_once_started, daemon=True).start()
    with connect(sshd.device()) as session:
        with pytest.raises(Unreachable, match="connection lost"):
            session.run([Command("echo >~/started; while echo more; do sleep 0.05; done")])
        with pytest.raises(Unreachable, match="connection lost"):
            session.run([Command("true")])


def test_the_deadline_ends_a_trickle_and_leaves_no_thread(sshd):
    before = set(threading.enumerate())
    with pytest.raises(Unreachable, match="deadline of 1 s"):
        run(sshd, "while echo more; do sleep 0.05; done", timeout=1)
    for thread in set(threading.enumerate()) - before:
        thread.join(60)
    assert set(threading.enumerate()) <= before


def test_vtysh_commands_share_one_process_and_keep_their_places(sshd, home):
    sshd.install("vtysh", VTYSH)
    assert run(sshd, *shows("mimic", "empty"), "echo plain", *shows("unended", "two", "two", "it's")) == [
        (b"leaf1# show two\nleaf1# ! 0\n", "", 0),
        (b"", "", 0),
        (b"plain\n", "", 0),
        (b"no newline", "", 0),
        (b"output of show two\n", "", 0),
        (b"output of show two\n", "", 0),
        (b"output of show it's\n", "", 0),
    ]
    assert (home / "vtysh.log").read_text() == "started\n"


def test_vtysh_carries_on_in_one_process_after_an_unknown_command(sshd, home):
    sshd.install("vtysh", VTYSH)
    assert [status for _, _, status in run(sshd, *shows("one", "unknown", "two", "three"))] == [0, 1, 0, 0]
    assert (home / "vtysh.log").read_text() == "started\n" * 2


@pytest.mark.parametrize(
    "start_up",
    ["", "echo 'PAM grumbles' >&2", "echo 'Warning: on stdout'", "echo 'Exiting: no daemons' >&2; exit 1"],
    ids=["quiet", "noisy stderr", "noisy stdout", "FRR stopped"],
)
def test_a_vtysh_batch_equals_its_commands_run_one_by_one(sshd, start_up):
    sshd.install("vtysh", start_up + VTYSH)
    words = ["one", "two", "bgp", "unknown", "crash"]
    batches = [["one", "two"], ["one", "bgp", "two"], ["unknown", "one", "unknown"], ["one", "crash", "two"]]
    with connect(sshd.device()) as session:
        alone = dict(zip(words, results(session.run([Command(f"vtysh -c 'show {w}'") for w in words])), strict=True))
        for batch in batches:
            together = results(session.run(shows(*batch)))
            assert list(map(what_counts, together)) == [what_counts(alone[word]) for word in batch]


@pytest.mark.parametrize(
    ("start_up", "statuses", "starts"),
    [("", [0, 0, 1, 0, 0], 2), ("echo 'Exiting: failed to connect to any daemons.' >&2; exit 1", [1] * 5, 1)],
    ids=["bgpd", "all of FRR"],
)
def test_a_stopped_daemon_does_not_make_a_process_for_each_command(sshd, home, start_up, statuses, starts):
    sshd.install("vtysh", f"echo >>~/starts; {start_up}{VTYSH}")
    assert [status for _, _, status in run(sshd, *shows("one", "two", "bgp", "three", "four"))] == statuses
    assert (home / "starts").read_text() == "\n" * starts


@pytest.mark.parametrize("has_gzip", [True, False])
def test_bulky_output_is_compressed_where_the_device_can_and_arrives_the_same(sshd, home, monkeypatch, has_gzip):
    for program in ["sh", "cat", "seq", *(["gzip"] if has_gzip else [])]:
        (sshd.programs / program).symlink_to(shutil.which(program))
    sshd.options["SetEnv"] = f"PATH={sshd.programs} HOME={home}"
    received, add = [], Transcript.add
    monkeypatch.setattr(Transcript, "add", lambda self, chunk: (received.append(len(chunk)), add(self, chunk)))
    expected = "".join(f"{n:060}\n" for n in range(1, 50_001)).encode()
    commands = [Command(text, bulky=True) for text in ("seq -f %060g 50000", r"printf '\377'; echo no >&2; exit 3")]
    assert run(sshd, *commands) == [(expected, "", 0), (b"\xff", "no\n", 3)]
    assert (sum(received) < len(expected) / 10) == has_gzip


def test_compressed_output_that_is_cut_short_says_so(sshd):
    sshd.install("gzip", "/usr/bin/gzip -1 | head -c 20000")
    whole, cut = run(sshd, Command("echo whole", bulky=True), Command("seq 100000", bulky=True))
    assert (whole, cut[2]) == ((b"whole\n", "", 0), -1)


def test_a_gzip_that_writes_something_else_is_named(sshd):
    sshd.install("gzip", "cat")
    with pytest.raises(Unreachable, match="gzip damaged the output"):
        run(sshd, Command("true", bulky=True))


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (Command("yes"), "over 4 MiB of output"),
        (Command("yes", bulky=True), "over 4 MiB of output"),
        (Command("yes >&2"), "over 1 MiB of error messages"),
    ],
    ids=["stdout", "compressed", "stderr"],
)
def test_a_flood_is_stopped_at_the_limit(sshd, monkeypatch, command, reason):
    monkeypatch.setattr(limits, "MOST_OUTPUT", 4 << 20)
    monkeypatch.setattr(transcript, "MOST_STDERR", 1 << 20)
    with pytest.raises(Unreachable, match=reason):
        run(sshd, command)


def test_a_banner_is_not_output(sshd, home):
    (home / "banner").write_bytes(b"leaf1# Keep out \xff\xfe\n$ \n" * 50)
    sshd.options["Banner"] = home / "banner"
    assert run(sshd, "echo one") == [(b"one\n", "", 0)]


def test_text_in_a_command_stays_text(sshd, home):
    sshd.install("vtysh", VTYSH)
    hostile = [
        "$(touch ~/made)",
        "'; touch ~/made; '",
        '"; touch ~/made; "',
        "`touch ~/made`",
        "} | pack; touch ~/made",
    ]
    assert [out for out, _, _ in run(sshd, *shows(*hostile))] == [f"output of show {t}\n".encode() for t in hostile]
    assert not (home / "made").exists()


def test_sudo_is_used_only_where_both_command_and_device_ask_for_it(sshd):
    sshd.install("sudo", SUDO)
    sshd.install("vtysh", "echo $UNDER_SUDO")
    commands = [
        Command("printenv UNDER_SUDO", privileged=True),
        Command("printenv UNDER_SUDO"),
        Command("show version", vtysh=True, privileged=True),
    ]
    assert [stdout.strip() for stdout, _, _ in run(sshd, *commands, sudo=True)] == [b"yes", b"", b"yes"]
    assert [stdout.strip() for stdout, _, _ in run(sshd, *commands)] == [b"", b"", b""]


@pytest.mark.parametrize(
    ("sudo", "status", "said"),
    [
        (SUDO, NOT_FOUND, "command not found"),
        ("echo 'sudo: a password is required' >&2; exit 1", 1, "password is required"),
    ],
    ids=["missing command", "refusal"],
)
def test_a_missing_command_and_a_sudo_refusal_differ(sshd, sudo, status, said):
    sshd.install("sudo", sudo)
    ((_, stderr, exit_status),) = run(sshd, Command("no-such-program", privileged=True), sudo=True)
    assert exit_status == status
    assert said in stderr


def test_a_missing_sudo_is_not_a_missing_command(sshd, home):
    (sshd.programs / "sh").symlink_to("/bin/sh")
    sshd.options["SetEnv"] = f"PATH={sshd.programs} HOME={home}"
    assert run(sshd, Command("lldpctl", privileged=True), sudo=True) == [(b"", "sudo is not installed\n", 126)]
