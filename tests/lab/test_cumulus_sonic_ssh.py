"""Cumulus Linux and SONiC through a real sshd and shell, with stand-ins for their programs."""

import json
import shlex

import pytest
from msgspec.structs import replace

from snapval.collect.device import Job, read_device
from snapval.collect.recording.replay import Replay
from snapval.collect.ssh.source import Ssh
from snapval.state import Status
from tests.collect.conftest import home, listen, new_sshd, ssh_keys, sshd  # noqa: F401
from tests.platforms.cumulus.releases import leaf, nvue_settings, roce
from tests.platforms.cumulus.switches import as_output
from tests.platforms.sonic.sonic_leaf import LEAF

pytestmark = pytest.mark.lab

# It answers from the file that a recording would have for its command line.
ANSWER = r"""
answer() {
    file="$HOME/answers/$(printf %s "$*" | sed 's/ -compressvlans//' | tr -cs 'A-Za-z0-9' _)"
    [ -e "$file" ] || file="$file"_
    [ -e "$file" ] && cat "$file" || { echo "% Unknown command: $*"; exit 1; }
}
"""
VTYSH = r"""
[ "$1" = -E ] && echo=yes && shift
while [ $# -gt 0 ]; do
    [ "$echo" ] && printf 'leaf1# %s\n' "$2"
    case $2 in !*) ;; *) answer "$2"; echo ;; esac
    shift 2
done
"""
PROGRAMS = "ip bridge lldpctl systemctl ntpq smonctl clagctl decode-syseeprom nv show sonic-cfggen"
SESSIONS = {"default": {"swp51": {"bgpState": "Established", "remoteAs": 65100}}}


def collected(server, switch, folder):
    (folder / "answers").mkdir()
    for name, answer in switch.answers.items():
        (folder / "answers" / name).write_bytes(as_output(answer).stdout)
    server.install("vtysh", ANSWER + VTYSH)
    for program in PROGRAMS.split():
        server.install(program, f'{ANSWER}answer {program} "$@"')
    device = replace(server.device(), platform=switch.platform)
    live = read_device(device, Job(Ssh(), record=folder / "recording"))
    assert live.unreachable is None
    assert read_device(device, Job(Replay(folder / "recording"))) == live
    return {each.table.name: each.rows for each in live.tables if each.status is Status.COLLECTED}


def test_cumulus(sshd, home):  # noqa: F811
    switch = leaf("5.14.0").but(
        show_bgp_vrf_all_neighbors_json=json.dumps(SESSIONS),
        nv_show_qos_roce_o_json=roce(),
        nv_show_router_adaptive_routing=nvue_settings(enable="on"),
    )
    release = shlex.quote(switch.answers["cat_etc_os_release"])
    sshd.install("cat", f'[ "$1" = /etc/os-release ] && printf %s {release} || exec /bin/cat "$@"')
    # The shell's own loop finds the ports. Only the kernel's list of those that are up is stood in for.
    lit = "printf '/sys/class/net/%s/operstate\\n' swp1 swp1.10"
    sshd.install("grep", f'[ "$1" = -lsx ] && {lit} || exec /bin/grep "$@"')
    counters = shlex.quote("  HwIfInPfc3Pkt: 5\n  HwIfInBufferDrops: 0\n  HwIfOutQDrops: 0")
    sshd.install("ethtool", f'[ "$1" = -S ] && echo {counters} || echo "  Speed: 25000Mb/s"')
    tables = collected(sshd, switch, home)
    for (
        table
    ) in "bgp hardware mlag mlag_bonds segments bonds vlans vnis services ntp sensors maintenance boot roce".split():  # noqa: SIM905
        assert tables[table] == switch.rows(table), table
    assert tables["system"][0].version == "5.14.0" and tables["system"][0].uptime is not None
    assert tables["interfaces"][0].speed == 25000
    assert [(row.port, row.pause_received) for row in tables["roce_counters"]] == [("swp1", 5)]


def test_sonic(sshd, home):  # noqa: F811
    switch = LEAF.but(show_bgp_vrf_all_neighbors_json=json.dumps(SESSIONS))
    tables = collected(sshd, switch, home)
    for table in ("bgp", "interfaces", "hardware", "maintenance", "config", "roce"):
        assert tables[table] == switch.rows(table), table
    assert tables["system"][0].version == "SONiC.202405.7-1a2b3c4"
