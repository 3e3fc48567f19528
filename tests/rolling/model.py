"""A fabric made of rows, with a clock of its own. It stands in for the collector, so no test logs in or sleeps."""

import json
from collections import Counter, defaultdict
from datetime import UTC, datetime

from snapval import state
from snapval.state import DeviceState, Reading, Snapshot, Status

TWO_TIERS = {leaf: ["spine1", "spine2"] for leaf in ("leaf1", "leaf2", "leaf3", "leaf4")}
THREE_TIERS = {
    "leaf1": ["spine1", "spine2"],
    "leaf2": ["spine1", "spine2"],
    "leaf3": ["spine3", "spine4"],
    "leaf4": ["spine3", "spine4"],
    # Two planes, which meet only at the leaves.
    "spine1": ["super1"],
    "spine3": ["super1"],
    "spine2": ["super2"],
    "spine4": ["super2"],
}
TARGETS = ("65000:10010",)


def link(one, other):
    return frozenset((one, other))


def _two_bytes(leaf):
    return int(leaf.removeprefix("leaf")).to_bytes(2).hex(":")


def clos(pods, planes, leaves, supers):
    """`leaves` in each pod, and `supers` in each plane. The odd pods number their spines from the last plane."""
    uplinks = {}
    for pod in range(pods):
        spines = [f"spine{pod * planes + plane + 1}" for plane in range(planes)][:: -1 if pod % 2 else 1]
        uplinks |= {f"leaf{pod * leaves + leaf + 1}": [*spines] for leaf in range(leaves)}
        for plane, spine in enumerate(spines if pods > 1 else ()):
            uplinks[spine] = [f"super{plane * supers + each + 1}" for each in range(supers)]
    return uplinks


class Model:
    """Tests set its attributes to change the fabric. A port is named after the device at its far end."""

    def __init__(self, uplinks=TWO_TIERS):
        self.links = {link(low, high) for low, highs in uplinks.items() for high in highs}
        self.names = sorted(set().union(*self.links))
        self.now = 1_800_000_000
        self.versions = dict.fromkeys(self.names, "1.0")
        self.vteps = {name: self.router_id(name) for name in self.names if name.startswith("leaf")}
        self.hosts = {name: [f"02:aa:00:00:{_two_bytes(name)}"] for name in self.vteps}
        self.prefixes, self.segments, self.config = defaultdict(list), defaultdict(list), defaultdict(list)
        self.mlag, self.platforms, self.speed = {}, defaultdict(lambda: "frr"), None
        self.off, self.unreachable, self.drained, self.cut, self.sessions_down = set(), set(), set(), set(), set()
        self.stale = {}
        """device -> the neighbour whose route it keeps only for a graceful restart."""
        self.session_fields = defaultdict(dict)
        """link -> fields that both ends of its session have, in place of the usual ones."""
        self.readings = []
        """For each snapshot taken, whether it was a poll or a dump."""
        self._booted = dict.fromkeys(self.names, self.now - 9000)
        self._set_up = Counter({(one, other): 1 for one in self.names for other in self.names})
        self._set_up_at = dict.fromkeys(self.links, self.now - 8000)
        self._timers = []

    def router_id(self, name):
        return "10.0.{}.{}".format(*divmod(self.names.index(name) + 1, 256))

    def neighbors(self, name):
        return [other for other in self.names if link(name, other) in self.links]

    def write_inventory(self, path):
        groups = {"le": "leaves", "sp": "spines", "su": "superspines"}
        devices = {
            name: {"host": f"{name}.invalid", "platform": self.platforms[name], "groups": [groups[name[:2]]]}
            for name in self.names
        }
        path.write_text(json.dumps({"devices": devices}))

    # Work on the fabric

    def restart(self, name, version=None):
        self.now += 60
        self._booted[name] = self.now
        self.versions[name] = version or self.versions[name]
        for neighbor in self.neighbors(name):
            self.reset(name, neighbor)
            self._set_up[name, neighbor] = 1
        self.now += 60

    def reset(self, one, other):
        self._set_up.update([(one, other), (other, one)])
        self._set_up_at[link(one, other)] = self.now

    def pair(self, primary, secondary):
        for name, role in ((primary, "primary"), (secondary, "secondary")):
            self.mlag[name] = {"system_mac": f"44:38:39:ff:{_two_bytes(primary)}", "role": role, "peer_alive": True}

    # The clock

    def after(self, seconds, action):
        self._timers.append((self.now + seconds, action))

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += int(seconds)
        due = [action for when, action in self._timers if when <= self.now]
        self._timers = [(when, action) for when, action in self._timers if when > self.now]
        for action in due:
            action()

    # What the devices say

    def snapshot(self, names, pool, light):
        self.readings.append("poll" if light else "dump")
        states = {name: self._state(name, pool, light) for name in names}
        return Snapshot(pool, states, datetime.now(UTC).replace(microsecond=0), "tester")

    def _state(self, name, pool, light):
        if name in self.off | self.unreachable:
            return DeviceState(self.platforms[name], "connection timed out")
        age, neighbors = self.now - self._booted[name], self.neighbors(name)
        tables = {
            state.SYSTEM: [state.System(self.versions[name], name, None, self.now, self.now - 10**9, None, age)],
            state.INTERFACES: [self._port(name, each) for each in neighbors],
            state.LLDP: [state.LldpNeighbor(f"to-{each}", each, f"to-{name}") for each in neighbors],
            state.BGP: [self._session(name, each) for each in neighbors],
            state.MAINTENANCE: [state.Maintenance("graceful shutdown")] if name in self.drained else [],
            state.CONFIG: [state.ConfigEntry((), line) for line in self.config[name]],
            state.MLAG: [state.MlagPair(**self.mlag[name])] if name in self.mlag else [],
            state.VNIS: [state.Vni(10010, "l2", vtep=self.vteps[name], export_targets=TARGETS)]
            if name in self.vteps
            else [],
        }
        if not light:
            tables[state.EVPN_ROUTES] = list(self._routes(name))
        readings = {each.name: Reading(Status.COLLECTED, runs=pool[each].pack(rows)) for each, rows in tables.items()}
        return DeviceState(self.platforms[name], None, readings)

    def _is_lit(self, name, neighbor):
        return neighbor not in self.off and link(name, neighbor) not in self.cut

    def _port(self, name, neighbor):
        oper = "up" if self._is_lit(name, neighbor) else "down"
        return state.Interface(f"to-{neighbor}", oper, mtu=9216, speed=self.speed)

    def _session(self, name, neighbor):
        between = link(name, neighbor)
        fields = {"local_router_id": self.router_id(name), "times_established": self._set_up[name, neighbor]}
        if not self._is_lit(name, neighbor) or between in self.sessions_down:
            return state.BgpSession("default", f"to-{neighbor}", "active", **fields)
        fields |= {
            "families": ("evpn", "ipv4"),
            "hostname": neighbor,
            "router_id": self.router_id(neighbor),
            "established_at": self._set_up_at[between],
            "prefixes_received": 10,
        }
        return state.BgpSession("default", f"to-{neighbor}", "established", **fields | self.session_fields[between])

    def _routes(self, name):
        """A device's own routes. Only the first leaf's first prefix is passed on, to the spines."""

        def route(origin, kind, **fields):
            return state.EvpnRoute(f"{self.router_id(origin)}:2", self.router_id(origin), kind, 0, **fields)

        own = {"targets": TARGETS, "vtep": self.vteps.get(name, ""), "originated": True}
        yield from (route(name, 2, mac=mac, **own) for mac in self.hosts.get(name, []))
        yield from (route(name, 5, ip=prefix, **own) for prefix in self.prefixes[name])
        yield from (route(name, 4, segment=f"{esi} 32 {self.router_id(name)}", **own) for esi in self.segments[name])
        if name.startswith("spine") and self.prefixes["leaf1"]:
            stale = (f"to-{self.stale[name]}",) if name in self.stale else ()
            heard = {"targets": TARGETS, "vtep": self.vteps["leaf1"], "via": ("to-leaf1",), "stale": stale}
            yield route("leaf1", 5, ip=self.prefixes["leaf1"][0], **heard)


class ModelCollector:
    live = False
    refused = frozenset()

    def __init__(self, model, pool):
        self._model, self._pool = model, pool

    def snapshot(self, devices, *, light=False, activity=""):
        return self._model.snapshot([device.name for device in devices], self._pool, light)
