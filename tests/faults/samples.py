"""A device of every platform, from the fixtures of that platform's own tests."""

from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from snapval.collect.device import read_table
from snapval.inventory import Device
from snapval.platforms import platform
from snapval.platforms.commands import NOT_FOUND, Command, Output
from snapval.platforms.kernel import fdb, next_hops, routes, sysctls
from snapval.platforms.platform import Outputs
from tests.infiniband import recorded, sources
from tests.platforms import hardware
from tests.platforms.cumulus import releases
from tests.platforms.cumulus.switches import as_output
from tests.platforms.eos import switch as eos
from tests.platforms.junos import switch as junos
from tests.platforms.kubernetes.cluster import Cluster
from tests.platforms.mlnxos import switch as mlnxos
from tests.platforms.nvos.test_nvos import OLD as NVOS
from tests.platforms.nxos import switch as nxos
from tests.platforms.sonic import sonic_leaf
from tests.servers.cluster import servers
from tests.windows import unpack

# For the tables of which those fixtures have no rows.
_HOP = {"ip": "fe80::1", "interfaceName": "swp51", "active": True, "fib": True}
_ROUTE = {"protocol": "bgp", "vrfName": "default", "selected": True, "installed": True, "nexthops": [_HOP]}
_FRR_NEXT_HOPS = """{"50001": {"numNextHops": 2,
  "10.0.0.12": {"nexthopIp": "10.0.0.12", "routerMac": "02:00:00:00:12:99"},
  "::ffff:a00:c": {"nexthopIp": "::ffff:a00:c", "routerMac": "02:00:00:00:12:99"}}}
"""
_FRR_ROUTES6 = {"default": {"2001:db8::/64": [_ROUTE | {"prefix": "2001:db8::/64"}]}}
_SEGMENT = {"esi": "03:aa:01", "accessPort": "bond7", "flags": ["local"], "dfPreference": 9, "vteps": [{"vtep": "::2"}]}
_ACCESS_PORT = {"ifname": "swp1", "vlans": [{"vlan": 1, "flags": ["PVID", "Egress Untagged"]}]}
_CUMULUS = {
    "nv_show_qos_roce_o_json": releases.roce(enable="on"),
    "ethtool_S_swp": "# swp1\nNIC statistics:\n  HwIfInBufferDrops: 0\n  HwIfOutQDrops: 0\n"
    "  HwIfInPfc3Pkt: 12\n  HwIfOutPfc3Pkt: 34\n",
    "show_evpn_es_detail_json": [_SEGMENT],
    **{name: answer for name, answer in NVOS.answers.items() if name.startswith("nv_config")},
    "grep_R_configuration_files": "/etc/network/interfaces:iface swp1\n/etc/network/interfaces:  mtu 9216\n",
}
_CUMULUS_HARDWARE = hardware.cumulus(["swp1"]) | {
    "nv_show_system_wjh_aggregate_buffer": hardware.drops(("swp1", "L3", "30", "Warn", "Blackhole route"))
}
_SONIC_HARDWARE = hardware.sonic(["Ethernet0"]) | {
    "show_pfcwd_stats": hardware.storms(("Ethernet0:3", "operational", "1/1", "9/1", "9/0"))
}
_SONIC_DATABASE = {"DEVICE_METADATA": {"localhost": {"hostname": "leaf1"}}, "PORT": {"Ethernet0": {"mtu": "9100"}}}
_SONIC_CONFIG = dict.fromkeys(
    ("sonic_cfggen_d_print_data", "cat_etc_sonic_config_db_json", "cat_etc_sonic_init_cfg_json"), _SONIC_DATABASE
)
_SONIC_COUNTERS = sonic_leaf.COUNTERS.replace("N/A", "  0")


@dataclass(frozen=True)
class Sample:
    device: Device
    answers: dict
    """Outputs by their file's name in a recording."""
    asked: list = field(default_factory=list)

    @property
    def readers(self):
        return [each for each in platform(self.device.platform).readers if not each.wanted or each.wanted(self.device)]

    def but(self, name, stdout, **outcome):
        return replace(self, answers=self.answers | {name: replace(self.answers[name], stdout=stdout, **outcome)})

    def run(self, commands):
        self.asked.extend(commands)
        return [each.masked(self.answers.get(each.file_name, Output(b"", exit_status=NOT_FOUND))) for each in commands]

    def read(self, reader):
        return read_table(reader, Outputs(self, platform(self.device.platform), self.device))

    def sources(self, reader):
        """The names of the answers that a table is read from."""
        listening = replace(self, asked=[])
        listening.read(reader)
        names = dict.fromkeys(command.file_name for command in listening.asked)
        return [name for name in names if name in self.answers and self.answers[name].stdout]

    def record_into(self, folder):
        folder.mkdir(parents=True)
        for name, output in self.answers.items():
            (folder / name).write_bytes(output.stdout)


def files_in(folder):
    return {path.name: Output(path.read_bytes()) for path in sorted(folder.glob("*.txt"))}


def _by_name(answers):
    return {f"{name}.txt": as_output(answer) for name, answer in answers.items()}


def _by_command(answers):
    return {Command(text).file_name: as_output(answer) for text, answer in answers.items()}


@cache
def samples():
    """By platform."""
    with TemporaryDirectory() as scratch:
        frr = files_in(unpack("quiet", Path(scratch, "ethernet")) / "pre" / "leaf1")
        live = files_in(unpack("kernel_fdb_wrong", Path(scratch, "kernel")) / "pre" / "leaf1")
        modern = files_in(unpack("multihoming_quiet", Path(scratch, "multihoming")) / "pre" / "leaf3")
        subnet = files_in(recorded.Recording("quiet", Path(scratch, "subnet")).folder / "pre" / "sm01")
        routed = files_in(recorded.Recording("ftree_resweep", Path(scratch, "routed")).folder / "pre" / "sm01")
        (objects := Cluster()).add_node_policy("storage", "24.10-0.7.0.0-0", "gpu03")
        objects.record(Path(scratch, "cluster"))
        cluster = files_in(Path(scratch, "cluster"))
    server = _by_command(servers(1, rails=1)[0].outputs())
    frr |= _by_name({"ps_C_bgpd_o_etimes_": "600\n", "show_ipv6_route_vrf_all_json": _FRR_ROUTES6})
    frr |= _by_name({"show_evpn_es_detail_json": [_SEGMENT], "bridge_j_compressvlans_vlan_show": [_ACCESS_PORT]})
    frr |= {each.file_name: live[each.file_name] for each in (routes.ROUTES, fdb.FDB, sysctls.FORWARDING)}
    frr |= {each.file_name: modern[each.file_name] for each in (routes.ROUTES6, next_hops.NEXT_HOPS)}
    rules = [{"priority": 0, "src": "all", "table": "local"}, {"priority": 32766, "src": "all", "table": "main"}]
    neighbors = [{"dst": "10.9.0.1", "dev": "swp9", "lladdr": "02:00:00:00:09:01", "state": ["PERMANENT"]}]
    frr |= _by_name({"ip_j_rule_show": rules, "ip_j_6_rule_show": rules, "ip_j_neigh_show_nud_permanent": neighbors})
    frr |= _by_name({"show_daemons": " zebra bgpd staticd\n"})
    frr |= _by_name({"show_evpn_next_hops_vni_all_json": _FRR_NEXT_HOPS})
    frr |= _by_name({"grep_R_etc_frr": "/etc/frr/frr.conf:router bgp 65101\n/etc/frr/frr.conf: network 10.0.0.0/8\n"})
    answers = {
        "frr": frr,
        "cumulus": frr | _by_name(releases.leaf("5.18.0").answers | _CUMULUS_HARDWARE | _CUMULUS),
        "sonic": frr
        | _by_name(
            sonic_leaf.LEAF.answers | _SONIC_HARDWARE | _SONIC_CONFIG | {"show_interfaces_counters": _SONIC_COUNTERS}
        ),
        "eos": _by_command(eos.fully_featured()),
        "host": server,
        "kubernetes": cluster,
        "nvos": _by_name(NVOS.answers),
        "nxos": _by_command(nxos.ANSWERS),
        "junos": _by_command(junos.ANSWERS),
        "mlnxos": _by_command(mlnxos.answers() | {"show interfaces ethernet | json-print": mlnxos.ethernet()}),
    }
    switches = {
        name: Sample(Device(name="leaf1", host="leaf1.invalid", platform=name), each) for name, each in answers.items()
    }
    host = routed | subnet | server
    return switches | {"infiniband": Sample(recorded.HOSTS[1], host), **_of_other_sources(host)}


def _of_other_sources(host):
    """A host that runs ibdiagnet, and the master of a UFM pair."""
    subnet = sources.Subnet(recorded.window("quiet").before)
    switch = subnet.guid("leaf02")[2:]
    subnet.warnings = [("leaf01", "NODE_WRONG_FW_VERSION")]
    subnet.alarms = [{"event_type": 110, "name": "Symbol Error", "object_name": f"{switch}_3", "severity": "Warning"}]
    subnet.unhealthy = [{"UnhealthyGUID": switch, "UnhealthyPortNumber": 2, "Condition": "FLAPPING"}]
    replies = subnet.replies() | {"/app/sharp/resources": [{"app_id": "job1"}]}
    commands = (command for reader in platform("ufm").readers for command in reader.commands)
    ufm = {
        each.file_name: as_output(replies[path]) for each in commands if (path := each.text.split("?")[0]) in replies
    }
    status = sources.STATUS.format(master="sm01", role="Primary", disk="UpToDate", peer_disk="UpToDate")
    ufm |= _by_command({"ufm_ha_cluster status": status})
    run = {"mktemp -d": "/tmp/snapval.ibsim0.1.aB3dE6gH\n", "ibdiagnet": "", "cat ibdiagnet2.db_csv": subnet.db_csv()}
    return {
        "ibdiagnet": Sample(recorded.host("sm01", discover=True, pkeys=True, ibdiagnet=True), host | _by_command(run)),
        "ufm": Sample(Device(name="sm01", host="sm01.invalid", platform="ufm", ha=True), host | ufm),
    }
