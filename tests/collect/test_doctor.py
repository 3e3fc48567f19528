"""`snapval doctor`, and accepting new host keys, against real sshds that answer from a recording."""

import json
import stat

import pytest
from click.testing import CliRunner

from snapval.cli.doctor import doctor
from snapval.collect.ssh.source import Ssh
from snapval.platforms import platform
from snapval.platforms.kernel.sysctls import FORWARDING
from tests.collect.trying import at_once
from tests.windows import unpack

pytestmark = pytest.mark.lab


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    folder = unpack("ipv6_next_hop_lost", tmp_path_factory.mktemp("window")) / "pre/leaf1"
    (folder / "show_daemons.txt").write_text(" zebra bgpd staticd\n")
    for name in ("ip_j_rule_show", "ip_j_6_rule_show", "ip_j_neigh_show_nud_permanent"):
        (folder / f"{name}.txt").write_text("[]\n")
    # The inventory has no spines, so they are outside peers.
    for peer in ("swp51", "swp52"):
        (folder / f"show_bgp_l2vpn_evpn_neighbors_{peer}_advertised_routes_json.txt").write_text("{}")
        for family in ("ipv4", "ipv6"):
            name = f"show_bgp_vrf_default_{family}_unicast_neighbors_{peer}_advertised_routes_detail_json.txt"
            (folder / name).write_text("{}")
    return folder


@pytest.fixture
def examine(sshd, home, recording, monkeypatch):
    """`examine(*arguments, name={settings})` gives the exit code and the lines printed."""
    monkeypatch.chdir(home)
    commands = {command for reader in platform("frr").readers for command in reader.commands}
    for program in {"vtysh" if command.vtysh else command.text.split()[0] for command in commands} - {"cat", "grep"}:
        name = "$2" if program == "vtysh" else f"{program} $*"
        sshd.install(program, f'[ "$1" != -E ] && cat {recording}/$(echo -n {name} | tr -cs A-Za-z0-9 _).txt')
    sshd.install("grep", f"cat {recording}/{FORWARDING.file_name}")

    def run(*arguments, **devices):
        device = sshd.device()
        defaults = {key: getattr(device, key) for key in ("host", "port", "platform", "key_file", "known_hosts")}
        (home / "inventory.yaml").write_text(json.dumps({"defaults": defaults, "devices": devices}))
        result = CliRunner().invoke(doctor, arguments, catch_exceptions=False)
        run.notes = result.stderr
        return result.exit_code, result.stdout.splitlines()

    return run


def headlines(lines):
    return [line for line in lines if not line.startswith(" ")]


def test_all_is_well_and_nothing_is_stored(examine, home):
    assert examine(leaf1={}) == (0, ["1 of 1 device can be read."])
    assert not list(home.glob("*.db"))


def test_devices_with_one_fault_are_one_line_and_the_rest_are_unharmed(examine, sshd, home, closed_port, listen):
    (home / "changed").write_text(f"[127.0.0.1]:{sshd.port} {sshd.public('stranger')}\n")
    devices = {
        "leaf1": {},
        "port1": {"port": closed_port},
        "port2": {"port": closed_port, "host": "127.0.0.2"},
        "name": {"host": "empty..label"},
        "unknown": {"known_hosts": "absent"},
        "changed": {"known_hosts": "changed"},
        "key": {"key_file": str(sshd.keys / "stranger")},
        "locked": {"key_file": str(sshd.keys / "encrypted")},
        "hangs": {"port": listen(lambda sock: (sock.recv(999), sock.recv(999))), "timeout": 0.5},
        "behind": {"jump": f"127.0.0.1:{closed_port}"},
    }
    code, lines = examine(**devices)
    assert (code, headlines(lines)) == (
        4,
        [
            "FAIL  port1 and port2: connection refused",
            "FAIL  name: the name could not be resolved",
            "FAIL  unknown: host key unknown",
            "FAIL  changed: host key CHANGED",
            "FAIL  key: the key was refused",
            "FAIL  locked: the key file cannot be used",
            "FAIL  hangs: no answer in time",
            "FAIL  behind: jump host 127.0.0.1: connection refused",
            "1 of 10 devices can be read.",
        ],
    )
    assert (sum("To fix it: " in line for line in lines), examine.notes) == (8, "")
    _, verbose = examine("--verbose", "--limit", "port*", **devices)
    assert f"      port2: connection refused by 127.0.0.2 port {closed_port}" in set(verbose) - set(lines)


_SAVED_DENIED = '[ "$1" != -R ] && exec /bin/grep "$@"; echo Permission denied >&2; exit 2'


@pytest.mark.parametrize(
    ("program", "script", "code", "start", "table"),
    [
        ("lldpctl", "exit 127", 0, "note  leaf1: a command is missing", "lldp"),
        ("lldpctl", "echo Permission denied >&2; exit 1", 4, "FAIL  leaf1: permission denied", "lldp"),
        ("lldpctl", r"printf '{\033[2J\377'", 4, "FAIL  leaf1: a command failed, or its output", "lldp"),
        ("grep", _SAVED_DENIED, 0, "note  leaf1: the saved configuration cannot be read, so `ready`", "unsaved"),
        ("vtysh", "exit 127", 4, "FAIL  leaf1: a command is missing", "bgp"),
        ("sudo", "echo 'sudo: a password is required' >&2; exit 1", 4, "FAIL  leaf1: sudo: a password is", "bgp"),
    ],
)
def test_it_says_which_tables_will_not_be_read_and_why(examine, sshd, program, script, code, start, table):
    sshd.install(program, script)
    exit_code, lines = examine(leaf1={"sudo": program == "sudo"})
    assert (exit_code, lines[0].startswith(start), table in lines[0].partition(";")[2]) == (code, True, True)
    assert all(line.isprintable() for line in lines)


def test_accept_new_adds_each_key_once_and_keeps_the_rest_of_the_file(examine, sshd):
    before = f"# mine\nother {sshd.public('stranger')}"
    sshd.known_hosts.write_text(before)
    assert examine(a={})[0] == 4
    code, lines = examine("--accept-new", a={}, b={}, c={})
    assert (code, lines[0]) == (4, "FAIL  a, b and c: several names lead to one device")
    assert sshd.known_hosts.read_text() == f"{before}\n[127.0.0.1]:{sshd.port} {sshd.public('host')}\n"
    assert examine.notes.count("Added the host key of [127.0.0.1]") == examine.notes.count("SHA256:") == 1
    assert examine(a={})[0] == 0


@pytest.mark.parametrize(
    ("line", "reason"), [("{name} {stranger}", "CHANGED"), ("@revoked * {host}", "revoked")], ids=["changed", "revoked"]
)
def test_accept_new_never_accepts_a_changed_or_revoked_key(sshd, line, reason):
    text = line.format(name=f"[127.0.0.1]:{sshd.port}", stranger=sshd.public("stranger"), host=sshd.public("host"))
    sshd.known_hosts.write_text(text)
    assert reason in at_once(Ssh(), [sshd.device(accept_new_host_key=True)])[0]
    assert sshd.known_hosts.read_text() == text


def test_accept_new_makes_a_private_file_or_says_why_it_cannot(sshd, home):
    devices = [sshd.device(accept_new_host_key=True, known_hosts=f"{home}/{to}/hosts") for to in ("new", "no/such")]
    assert at_once(Ssh(), devices) == [
        "in",
        f"cannot add a host key to {home}/no/such/hosts: No such file or directory",
    ]
    assert stat.S_IMODE((home / "new/hosts").stat().st_mode) == 0o600
