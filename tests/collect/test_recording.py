import json
import stat

import pytest

from snapval.collect.recording.recorder import Recorder, record_unreachable
from snapval.collect.recording.replay import Replay
from snapval.device import Device
from snapval.errors import SnapvalError
from snapval.platforms.commands import NOT_FOUND, Command, Output, Unreachable

VERSION = Command("show version", vtysh=True)
UPTIME = Command("cat /proc/uptime")


class Scripted:
    """A session that gives these answers in turn, and raises those that are exceptions."""

    def __init__(self, *answers):
        self.answers = list(answers)

    def run(self, commands):
        if isinstance(self.answers[0], BaseException):
            raise self.answers[0]
        return [self.answers.pop(0) for _ in commands]


def replay(folder):
    with Replay(folder).connect(Device(name="leaf1", host="leaf1", platform="frr")) as session:
        return session


def record(folder, commands, outputs):
    with Recorder(Scripted(*outputs), folder, "leaf1") as recorder:
        return recorder.run(commands)


@pytest.fixture
def leaf1(tmp_path):
    (tmp_path / "leaf1").mkdir()
    return tmp_path / "leaf1"


def test_a_replay_gives_exactly_what_the_live_run_had(tmp_path):
    commands = [VERSION, UPTIME, Command("lldpctl"), UPTIME, Command("ibstat -C mlx5_0", recorded_as="ibstat")]
    outputs = [
        Output(b"\xff\x00\r\nno newline", "Zürich\n", 1, 1798199013.7234567),
        Output(b"1.0\n", time=2.0),
        Output(b"", "sh: lldpctl: not found\n", NOT_FOUND, 3.0),
        Output(b"2.0\n", time=4.0),
        Output(b"cut sho", exit_status=-1),
    ]
    assert record(tmp_path, commands, outputs) == outputs
    assert replay(tmp_path).run(commands) == outputs


def test_the_layout_is_the_documented_one(tmp_path):
    record(tmp_path, [UPTIME], [Output(b"1.0\n", "warning", 2, 5.0)])
    manifest = json.loads((tmp_path / "leaf1/manifest.json").read_text())
    assert (tmp_path / "leaf1/cat_proc_uptime.txt").read_bytes() == b"1.0\n"
    assert manifest["reachable"] is True
    assert manifest["commands"] == {
        "cat_proc_uptime.txt": {"command": "cat /proc/uptime", "exit_status": 2, "stderr": "warning", "time": 5.0}
    }


def test_files_alone_are_a_recording_and_are_masked(leaf1):
    (leaf1 / "show_running_config.txt").write_bytes(b"password hunter2")
    config = Command("show running-config", mask=lambda text: text.replace(b"hunter2", b"***"))
    assert replay(leaf1.parent).run([config, UPTIME, config]) == [
        Output(b"password ***"),
        Output(b"", exit_status=NOT_FOUND),
        Output(b"password ***"),
    ]


def test_a_device_with_no_folder_is_unreachable(tmp_path):
    with pytest.raises(Unreachable, match=r"no folder .*leaf1"):
        replay(tmp_path)


@pytest.mark.parametrize(
    ("manifest", "reason"),
    [
        (b'{"reachable": false}', "unreachable when the recording was made"),
        (b'{"reachable": false, "error": "No route.\\n\\nCommon causes"}', r"\ANo route\.\Z"),
        (b'{"reachable": tr', r"manifest\.json is damaged"),
        (b"\xff", r"manifest\.json is damaged"),
        (b'{"commands": {"a.txt": {"exit_status": "0"}}}', r"manifest\.json is damaged"),
    ],
)
def test_a_manifest_can_make_a_device_unreachable(leaf1, manifest, reason):
    (leaf1 / "manifest.json").write_bytes(manifest)
    with pytest.raises(Unreachable, match=reason):
        replay(leaf1.parent)


def test_a_file_that_cannot_be_read_is_not_a_missing_command(leaf1):
    (leaf1 / UPTIME.file_name).mkdir()
    with pytest.raises(Unreachable, match=r"cannot read .*cat_proc_uptime\.txt"):
        replay(leaf1.parent).run([UPTIME])


def test_a_failed_login_replaces_an_earlier_recording(tmp_path):
    record(tmp_path, [UPTIME], [Output(b"1.0\n")])
    record_unreachable(tmp_path, "leaf1", "login refused", refused_login=True)
    with pytest.raises(Unreachable, match="login refused") as failure:
        replay(tmp_path)
    assert failure.value.refused_login
    assert [path.name for path in (tmp_path / "leaf1").iterdir()] == ["manifest.json"]


def test_a_lost_connection_is_recorded_even_if_the_caller_handles_it(tmp_path):
    with Recorder(Scripted(Unreachable("connection lost")), tmp_path, "leaf1") as recorder, pytest.raises(Unreachable):
        recorder.run([UPTIME])
    with pytest.raises(Unreachable, match="connection lost"):
        replay(tmp_path)


def test_an_interrupted_recording_never_reads_as_whole(tmp_path):
    session = Scripted(Output(b"1.0\n"), KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt), Recorder(session, tmp_path, "leaf1") as recorder:
        recorder.run([UPTIME])
        recorder.run([VERSION])
    with pytest.raises(Unreachable, match="not finished"):
        replay(tmp_path)


def test_recording_again_clears_recorded_files_and_no_others(tmp_path):
    record(tmp_path, [UPTIME], [Output(b"old")])
    (tmp_path / "leaf1/notes.txt").write_text("mine")
    record(tmp_path, [VERSION], [Output(b"new")])
    assert {path.name for path in (tmp_path / "leaf1").iterdir()} == {"manifest.json", "notes.txt", "show_version.txt"}


def test_a_recording_is_private(tmp_path):
    record(tmp_path / "out", [UPTIME], [Output(b"1.0\n")])
    assert {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")} == {
        "out": 0o700,
        "leaf1": 0o700,
        "manifest.json": 0o600,
        "cat_proc_uptime.txt": 0o600,
    }


def test_a_folder_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(SnapvalError, match=r"cannot write the recording at .*out"):
        record(tmp_path / "out", [UPTIME], [Output(b"")])
