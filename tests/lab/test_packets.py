"""The forwarding model against real packets, before and after each fault."""

import json
import sys
import time
from typing import NamedTuple

import pytest

import snapval
from tests.lab.ethernet.packets import FLOWS, End, Stream, arrivals

SOURCES, TARGETS, BORDER = (1, 3), (2, 3), 4
INTERNET = tuple(f"203.0.113.{n}" for n in range(1, 5))
ALL, SOME, NONE = "all", "some", "none"
ARRIVING = {"delivered": ALL, "outside": ALL, "partial": SOME, "dropped": NONE, "looped": NONE}


class Traffic(NamedTuple):
    stream: Stream
    leaf: str
    address: str
    options: dict
    """With `leaf` and `address`, what `trace` is asked."""


def wait_for(condition, what):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, f"timed out waiting for {what}"


def prepare(lab):
    """Add IPv6 and a border, and make the kernel use every ECMP branch."""
    # By default Linux hashes on addresses alone, and those of a tunnel are the same for all its flows.
    hashing = "sysctl -qw net.ipv4.fib_multipath_hash_policy=1 net.ipv6.fib_multipath_hash_policy=1"
    for node in lab.nodes:
        lab.on(node, "sh", "-c", hashing)
        lab.configure(node, router(node), "bgp route-map delay-timer 1")
        lab.configure(node, router(node), "address-family ipv6 unicast", "neighbor fabric activate")
    for n, leaf in enumerate(lab.leaves, start=1):
        # A VXLAN device keeps one cached route to each VTEP, unless it sets a type of service.
        commands = [
            f"ip netns exec red {hashing}",
            "ip link set vni10010 type vxlan tos 0x20",
            "ip -n red link set vni50001 type vxlan tos 0x20",
            *(f"ip address add {each}/64 dev lo nodad" for each in addresses6("fd00", n)),
            *(f"ip -n red address add {each}/64 dev lo nodad" for each in addresses6("fd16", n)),
        ]
        lab.on(leaf, "sh", "-ec", "\n".join(commands))
        lab.configure(leaf, router(leaf), "address-family ipv6 unicast", f"network fd00:{n}::/64")
        lab.configure(
            leaf,
            *(f"{router(leaf)} vrf red", "address-family ipv6 unicast", "redistribute connected", "exit"),
            *("address-family l2vpn evpn", "advertise ipv6 unicast"),
        )
        for other in set(TARGETS) - {n}:
            lab.add_neighbor(f"h{n}v10", f"10.1.10.{100 + other}", mac(other))
    commands = [
        "ip netns add internet",
        "ip -n red link add swp11 up type veth peer name eth0 netns internet",
        "ip -n red address add 198.51.100.1/31 dev swp11",
        "ip netns exec red sysctl -qw net.ipv4.ip_forward=1",
        "ip netns exec internet sysctl -qw net.ipv4.conf.all.rp_filter=0 net.ipv4.conf.eth0.rp_filter=0",
        *(f"ip -n internet address add {each} dev eth0" for each in ("198.51.100.0/31", *INTERNET)),
        "ip -n internet link set eth0 up",
    ]
    lab.on(f"leaf{BORDER}", "sh", "-ec", "\n".join(commands))
    lab.configure(f"leaf{BORDER}", "vrf red", "ip route 0.0.0.0/0 198.51.100.0")


def router(node):
    return f"router bgp {65199 if node.startswith('spine') else 65100 + int(node[-1])}"


def mac(n):
    return f"02:aa:00:00:10:0{n}"


def addresses6(start, n):
    return (f"{start}:{n}::1", f"{start}:{n}::2")


def all_traffic(lab):
    kinds = {
        "bridged": lambda n: End(lab.namespace_path(f"h{n}v10"), (f"10.1.10.{100 + n}",)),
        "underlay": lambda n: End(lab.namespace_path(f"leaf{n}"), (f"10.0.0.1{n}",)),
        "underlay6": lambda n: End(lab.namespace_path(f"leaf{n}"), addresses6("fd00", n)),
        "tenant": lambda n: End(lab.namespace_path(f"leaf{n}", "red"), tuple(f"172.16.{n}.{i}" for i in range(1, 6))),
        "tenant6": lambda n: End(lab.namespace_path(f"leaf{n}", "red"), addresses6("fd16", n)),
    }
    traffic = {}
    for source in SOURCES:
        leaf = f"leaf{source}"
        for kind, end in kinds.items():
            for target in set(TARGETS) - {source}:
                address, options = end(target).addresses[0], {"vrf": "red"} if "tenant" in kind else {}
                if kind == "bridged":
                    address, options = mac(target), {"vni": 10010}
                traffic[f"{kind} {source}>{target}"] = Traffic(Stream(end(source), end(target)), leaf, address, options)
        outside = Stream(kinds["tenant"](source), End(lab.namespace_path(f"leaf{BORDER}", "internet"), INTERNET))
        traffic[f"internet {source}"] = Traffic(outside, leaf, INTERNET[0], {"vrf": "red"})
    return traffic


class Bench:
    def __init__(self, lab, folder):
        self.lab, self.folder, self.traffic = lab, folder, all_traffic(lab)
        self.healthy = dict.fromkeys(self.traffic, ALL)
        lab.write_inventory(folder)

    def packets(self):
        counts = arrivals([each.stream for each in self.traffic.values()])
        return {name: {0: NONE, FLOWS: ALL}.get(n, SOME) for name, n in zip(self.traffic, counts, strict=True)}

    def settled_packets(self, expected):
        wait_for(lambda: expected.items() <= self.packets().items(), expected)
        readings = [self.packets()]
        wait_for(lambda: readings.append(self.packets()) or readings[-3:] == [readings[-1]] * 3, "packets to settle")
        return readings[-1]

    def traces(self):
        return {
            name: snapval.trace("CHG", each.leaf, each.address, db=self.folder / "snapval.db", **each.options)
            for name, each in self.traffic.items()
        }

    def snapval(self, *arguments):
        done = self.lab.run([sys.executable, "-m", "snapval", *arguments, "--json", "-"], cwd=self.folder)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def heal(self):
        """Zebra 8.4 loses router MACs when a path to them goes, and keeps the routes."""

        def is_healed():
            if not (healed := self.packets() == self.healthy):
                for leaf in self.lab.leaves:
                    self.lab.repair_router_macs(leaf)
            return healed

        wait_for(is_healed, "all flows to arrive")

    def judge(self, expected):
        """Hold the model to the packets, and return the traces and the unintended findings."""
        packets = self.settled_packets(expected)
        findings = [each for each in self.snapval("post", "CHG")["findings"] if each["class"] == "unintended"]
        traces = self.traces()
        assert {name: ARRIVING.get(each.before.outcome) for name, each in traces.items()} == self.healthy
        assert {name: ARRIVING.get(each.after.outcome) for name, each in traces.items()} == packets
        assert any(each["severity"] == "outage" for each in findings) == (packets != self.healthy), findings
        return traces, findings


@pytest.fixture(scope="module")
def prepared(ethernet_lab, tmp_path_factory):
    prepare(ethernet_lab)
    bench = Bench(ethernet_lab, tmp_path_factory.mktemp("packets"))
    ethernet_lab.wait_converged()
    bench.heal()
    assert bench.snapval("pre", "CHG")["verdict"] == "pass"
    return bench


@pytest.fixture
def bench(prepared):
    prepared.heal()
    return prepared


def policy(node, family, direction, *clause):
    """A route-map on all the node's sessions. The last line is the one that is undone."""
    name = f"{family.split()[0]}-{direction}"
    attach = f"neighbor fabric route-map {name} {direction}"
    return node, [
        f"route-map {name} {clause[0]} 10",
        *clause[1:],
        "exit",
        router(node),
        f"address-family {family}",
        attach,
    ]


FAULTS = {
    "discard route to a VTEP on a leaf": (
        [("leaf1", ["ip route 10.0.0.12/32 blackhole"])],
        {"bridged 1>2": NONE, "tenant 1>2": NONE, "tenant 3>2": ALL},
    ),
    "discard route to a VTEP on a spine": (
        [("spine1", ["ip route 10.0.0.12/32 blackhole"])],
        {"bridged 1>2": SOME, "tenant6 3>2": SOME, "underlay6 1>2": ALL},
    ),
    "discard default route": (
        [("leaf1", ["vrf red", "ip route 0.0.0.0/0 blackhole"])],
        {"internet 1": NONE, "internet 3": SOME},
    ),
    "forwarding off on a spine": (
        [("spine2", ["no ip forwarding"])],
        {"bridged 3>2": SOME, "internet 1": SOME, "underlay6 1>2": ALL},
    ),
    "IPv6 forwarding off on a spine": ([("spine2", ["no ipv6 forwarding"])], {"underlay6 1>2": SOME}),
    # FRR gives the neighbour on an unnumbered link this address.
    "static loop": (
        [
            ("spine1", ["ip route 10.0.0.12/32 169.254.0.1 swp1 onlink"]),
            ("leaf1", ["ip route 10.0.0.12/32 169.254.0.1 swp51 onlink"]),
        ],
        {"underlay 1>2": NONE, "tenant 3>2": SOME},
    ),
    "static route to a port with no gateway": ([("spine1", ["ip route 10.0.0.12/32 swp1"])], {"underlay 3>2": SOME}),
    "EVPN next hop that is no VTEP": (
        [policy("leaf1", "l2vpn evpn", "in", "permit", "set ip next-hop 10.0.0.21")],
        {"bridged 1>2": NONE, "tenant 1>2": NONE, "underlay 1>2": ALL},
    ),
    "route-map that cuts a leaf off": (
        [policy("leaf3", "ipv4 unicast", "in", "deny")],
        {"underlay 3>2": NONE, "tenant 3>2": NONE, "underlay 1>3": ALL},
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_that_loses_packets_is_an_outage(bench, fault):
    edits, expected = FAULTS[fault]
    try:
        for node, lines in edits:
            bench.lab.configure(node, *lines)
        traces, _ = bench.judge(expected)
    finally:
        for node, (*context, line) in edits:
            bench.lab.configure(node, *context, line[3:] if line.startswith("no ") else f"no {line}")
    assert (traces["underlay 1>2"].after.outcome == "looped") == ("loop" in fault)


def test_a_lost_uplink_loses_no_packets_and_the_capacity_that_was_predicted(bench):
    [predicted] = bench.snapval("pre", "--dry-run", "--expect", "shut leaf3:swp51")["predictions"]
    assert predicted["summary"] == ["Nothing will be cut off", "leaf3 will have 10 of 20 Gb/s to the fabric"]
    bench.lab.set_port("leaf3", "swp51", "down")
    try:
        wait_for(lambda: "swp51" not in bench.lab.on("leaf1", "ip", "route", "show", "10.0.0.13"), "BGP")
        bench.heal()
        traces, findings = bench.judge(bench.healthy)
    finally:
        bench.lab.set_port("leaf3", "swp51", "up")
    assert traces["tenant 1>3"].after.paths == [["leaf1", "spine2", "leaf3"]]
    [link] = [each for each in findings if each["severity"] == "degraded"]
    assert "leaf3 has 10 of 20 Gb/s to the fabric" in [each["title"] for each in link["effects"]]


def test_router_macs_that_zebra_loses_with_an_uplink_are_an_outage_for_each_family(bench):
    """Which uplink's loss does that depends on the best paths. Whatever happens, the model must agree with it."""
    lab = bench.lab
    for uplink in ("swp51", "swp52"):
        lab.set_port("leaf3", uplink, "down")
        try:
            wait_for(lambda port=uplink: port not in lab.on("leaf1", "ip", "route", "show", "10.0.0.13"), "BGP")
            bench.judge({"underlay 1>3": ALL})
            for leaf in lab.leaves:
                lab.repair_router_macs(leaf, families=["ipv4"])
            bench.judge({"tenant 1>3": ALL, "tenant 3>2": ALL})
        finally:
            lab.set_port("leaf3", uplink, "up")
        lab.wait_converged()
        bench.heal()
