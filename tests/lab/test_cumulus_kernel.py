"""Bonds, bridges and Ethernet segments, from a real kernel, iproute2 and zebra in a namespace.

Bonding and VLAN filtering are options that small kernels lack, so these tests skip even where labs are required.
"""

import secrets
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from snapval.collect.ssh.linux.shell import LinuxShell
from snapval.collect.ssh.linux.transcript import Transcript
from snapval.state import Bond, BridgePort, Segment
from tests.lab.requirements import require_programs, require_root
from tests.platforms.cumulus.switches import Switch

pytestmark = pytest.mark.lab

ZEBRA = Path("/usr/lib/frr/zebra")
# The far end of the bond is in the same namespace. swp3 is cabled to a port that does not speak LACP.
SWITCH = """
ip link add bond1 address 02:00:00:00:00:b1 type bond mode 802.3ad lacp_rate fast miimon 100
ip link add far address 02:00:00:00:00:fa type bond mode 802.3ad lacp_rate fast miimon 100
for n in 1 2 3; do
    ip link add swp$n address 02:00:00:00:00:0$n type veth peer name eth$n
    ip link set swp$n master bond1
done
ip link set eth1 master far
ip link set eth2 master far
ip link add br0 type bridge vlan_filtering 1 vlan_default_pvid 0
ip link add vxlan48 type vxlan external local 10.0.0.1 dstport 4789 nolearning
ip link set bond1 master br0
ip link set vxlan48 master br0
bridge link set dev vxlan48 vlan_tunnel on
bridge vlan add dev bond1 vid 10 pvid untagged
bridge vlan add dev bond1 vid 11-20
bridge vlan add dev bond1 vid 30
bridge vlan add dev br0 vid 10 self
bridge vlan add dev vxlan48 vid 10-11
bridge vlan add dev vxlan48 vid 10-11 tunnel_info id 100010-100011
for name in lo far bond1 br0 vxlan48 eth3; do ip link set $name up; done
"""


class Namespace:
    def __init__(self, name):
        self.enter = ["ip", "netns", "exec", name]
        self.prelude = ""

    def sh(self, script):
        return subprocess.run([*self.enter, "sh", "-e"], input=self.prelude + script, text=True, capture_output=True)

    def execute(self, program, stdin):
        done = subprocess.run([*self.enter, program], input=self.prelude.encode() + stdin, capture_output=True)
        transcript = Transcript(stderr=done.stderr)
        transcript.add(done.stdout)
        return transcript

    def rows(self, table):
        class Live(Switch):
            run = staticmethod(LinuxShell(self.execute, sudo=False).run)

        return Live("cumulus", {}).rows(table)

    def settles_to(self, table, expected, pick=lambda rows: rows):
        deadline = time.monotonic() + 30
        while (rows := pick(self.rows(table))) != expected and time.monotonic() < deadline:
            time.sleep(0.2)
        assert rows == expected


@pytest.fixture(scope="module")
def switch():
    require_root()
    require_programs({"ip": "iproute2", "vtysh": "frr"})
    name = f"snapval-sw-{secrets.token_hex(4)}"
    subprocess.run(["ip", "netns", "add", name], check=True)
    try:
        namespace = Namespace(name)
        if namespace.sh("ip link add x type bond; ip link add y type bridge vlan_filtering 1").returncode:
            pytest.skip("needs a kernel with bonding and VLAN filtering")
        built = namespace.sh("ip link del x; ip link del y" + SWITCH)
        assert built.returncode == 0, built.stderr
        yield namespace
    finally:
        subprocess.run(["ip", "netns", "del", name], check=True)


def test_a_member_without_a_partner_is_left_out_of_the_bond(switch):
    bond = Bond("bond1", "802.3ad", ("swp1", "swp2", "swp3"), ("swp1", "swp2"), "02:00:00:00:00:fa")
    switch.settles_to("bonds", bond, lambda rows: next(row for row in rows if row.name == "bond1"))
    assert [row.mac[-2:] for row in switch.rows("interfaces") if row.name.startswith("swp")] == ["01", "02", "03"]


def test_vlans_and_tunnels(switch):
    assert switch.rows("vlans") == [
        BridgePort("bond1", "br0", 10, ((10, 20), (30, 30)), blocking=False),
        BridgePort("br0", "br0", None, ((10, 10),)),
        BridgePort("vxlan48", "br0", None, ((10, 11),), ((10, 100010), (11, 100011)), blocking=False),
    ]


def test_a_segment_follows_its_bond(switch):
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, "frr", "frr")
        options = ["--vty_socket", folder, "-z", f"{folder}/zserv", "-i", f"{folder}/pid", "-f", "/dev/null", "-P", "0"]
        switch.prelude = f'vtysh() {{ command vtysh --vty_socket {folder} -d zebra "$@"; }}\n'
        with subprocess.Popen([*switch.enter, ZEBRA, *options], stderr=subprocess.DEVNULL) as zebra:
            try:
                while switch.sh("vtysh -c 'show version'").returncode:
                    assert zebra.poll() is None
                assert switch.rows("segments") == []
                lines = ("configure", "interface bond1", "evpn mh es-id 7", "evpn mh es-sys-mac 02:00:00:00:00:AA")
                switch.sh("vtysh" + "".join(f" -c '{line}'" for line in (*lines, "evpn mh es-df-pref 500")))
                esi = "03:02:00:00:00:00:aa:00:00:07"
                switch.settles_to("segments", [Segment(esi, "bond1", True, (), 500, True)])
                switch.sh("ip link set bond1 down")
                switch.settles_to("segments", [False], lambda rows: [row.up for row in rows])
            finally:
                zebra.terminate()
                switch.prelude = ""
                switch.sh("ip link set bond1 up")
