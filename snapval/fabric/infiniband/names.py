"""Names for GUIDs: from the inventory and from node descriptions, or the GUID itself where those do not tell.

The baseline is named on its own, so that a plan means the same before the window as after it. What is new after the
window takes the name of the hardware that it replaced, which lets everything else compare by name.
"""

import re
from collections import Counter
from collections.abc import Collection
from sys import intern
from typing import NamedTuple

from snapval.fabric import subjects
from snapval.fabric.directory import short_name, usable_name
from snapval.fabric.infiniband.survey import End, Survey
from snapval.fabric.subjects import Subject

SHARP = "sharp"
"""An aggregation node is inside its switch, and is shown as a port of it with this name."""
NAMESAKE_SUFFIX = "-ib"

_MANAGED_SWITCH = re.compile(r"MF\d+;([^:]+):[^/]*(/.*)?")
_FACTORY_DEFAULT = re.compile(r"Mellanox Technologies|^MT\d+ |^NVIDIA ", re.IGNORECASE)


class Name(NamedTuple):
    device: str
    adapter: str = ""
    """Empty for a node that is a device of its own, whose ports go by number."""


class Names:
    def __init__(self, baseline: Survey, later: Survey, taken: Collection[str]) -> None:
        """`taken` are the names of other networks' devices, which a switch here must not share."""
        self._taken = {short_name(name) for name in taken}
        self._hosts = {short_name(name): name for name in (*later.snapshot.devices, *baseline.snapshot.devices)}
        self._names: dict[str, Name] = {}
        self._ports: dict[End, Subject] = {}
        self._numbered: set[str] = set()
        self._shared: set[Name | None] = set()
        """Descriptions that several nodes have, or had in the baseline."""
        self.namesakes: dict[str, str] = {}
        """The switches that had to take a suffix, by the name in their description."""
        self.chassis: dict[str, str] = {}
        """For each chip of a chassis that is in the inventory, that device."""
        self._enter(baseline, baseline)
        if later is not baseline:
            self._enter(later, baseline)

    def __getitem__(self, node: str) -> Name:
        return self._names[node]

    def port(self, end: End) -> Subject:
        if (port := self._ports.get(end)) is None:
            port = self._ports[end] = self._port(end)
        return port

    def _port(self, end: End) -> Subject:
        device, adapter = self._names[end.node]
        if not adapter:
            return subjects.port(device, intern(str(end.number)))
        return subjects.port(device, f"{adapter}/{end.number}" if end.node in self._numbered else adapter)

    def _enter(self, survey: Survey, baseline: Survey) -> None:
        owners = {end.node: Name(host, row.adapter) for end, (host, row) in survey.own.items()}
        present = survey.nodes.keys() | owners.keys()
        self._numbered |= {end.node for end in survey.own if end.number > 1 and end.node not in self._names}
        self._numbered |= {guid for guid, node in survey.nodes.items() if node.port_count > 1} - self._names.keys()
        self._learn_hostnames(survey, owners)
        new = sorted(present - self._names.keys())
        # Switches first: adapters are recognised by the switch port that they are in.
        for kinds in (("switch", "router"), ("adapter", SHARP)):
            wanted = {node: self._wanted(survey, node, owners.get(node)) for node in new if survey.kind(node) in kinds}
            uses = Counter([*wanted.values(), *(self._names[node] for node in present if node in self._names)])
            held = {self._names[node] for node in present if node in self._names}
            vacated = self._vacated(baseline, present) if survey is not baseline and wanted else {}
            for node, name in wanted.items():
                if uses[name] > 1:
                    self._shared.add(name)
                unique = None if name in self._shared else name
                if unique is None and node in owners:
                    unique = owners[node]
                # A new switch may still have its factory name. Another host in the same port is no replacement.
                if unique is None or survey.kind(node) == "switch":
                    old = self._predecessor(survey, node, vacated) if vacated else None
                    unique = old if old and old not in held and (old == name or not uses[old]) else unique
                self._names[node] = unique or Name(node)
                held.add(self._names[node])

    def _learn_hostnames(self, survey: Survey, owners: dict[str, Name]) -> None:
        """A host may be in the inventory under another name than the one that it gives its adapters."""
        claims = {
            (name.device, owner.device)
            for node, owner in owners.items()
            if node in survey.nodes and (name := _host_and_adapter(survey.nodes[node].description))
        }
        claimants = Counter(hostname for hostname, _ in claims)
        for hostname, host in claims:
            if claimants[hostname] == 1:
                self._hosts.setdefault(hostname, host)

    def _wanted(self, survey: Survey, node: str, owner: Name | None) -> Name | None:
        description = survey.nodes[node].description if node in survey.nodes else ""
        if survey.kind(node) == SHARP:
            switches = [far.node for far in survey.peers.get(node, {}).values() if far.node in self._names]
            return Name(self._names[switches[0]].device, SHARP) if switches else None
        if survey.kind(node) != "adapter":
            return self._switch(survey, node, description)
        if (name := _host_and_adapter(description)) is None:
            return owner
        if owner:
            return Name(owner.device, name.adapter or owner.adapter)
        return Name(self._hosts.get(name.device, name.device), name.adapter)

    def _switch(self, survey: Survey, node: str, description: str) -> Name | None:
        slot = ""
        if managed := _MANAGED_SWITCH.fullmatch(description):
            # The chips of one chassis differ only in their slot: /L01/U1, /S02/U1, /U2.
            description, slot = managed[1], (managed[2] or "").removesuffix("/U1")
        if device := survey.managed.device(node, description):
            if slot:
                self.chassis[device + slot] = device
            return Name(device + slot)
        description += slot
        if not description or _FACTORY_DEFAULT.search(description):
            return None
        name = _one_word(description)
        if short_name(name) in self._taken or short_name(name) in self._hosts:
            name = self.namesakes.setdefault(name.lower(), name + NAMESAKE_SUFFIX)
        return Name(name)

    def _vacated(self, baseline: Survey, present: Collection[str]) -> dict[Subject, tuple[str, Name]]:
        """The ports that led to a node that is no longer there, each with that node's kind and name."""
        return {
            self.port(end): (baseline.kind(far.node), self._names[far.node])
            for end, far in baseline.cables.items()
            if far.node not in present
        }

    def _predecessor(self, survey: Survey, node: str, vacated: dict[Subject, tuple[str, Name]]) -> Name | None:
        facing = [self.port(far) for far in survey.peers.get(node, {}).values() if far.node in self._names]
        votes = Counter(vacated[port] for port in facing if port in vacated)
        for (kind, name), number in votes.most_common(1):
            if kind == survey.kind(node) and 2 * number > len(facing):
                return name
        return None


def _host_and_adapter(description: str) -> Name | None:
    """`gpu03 mlx5_0`, as rdma-ndd writes it, or a host name alone."""
    host, _, adapter = description.partition(" ")
    if _FACTORY_DEFAULT.search(description) or not (name := usable_name(host)):
        return None
    return Name(_one_word(name), _one_word(adapter))


def _one_word(text: str) -> str:
    """Make the name one that can be typed in a statement."""
    return re.sub(r"[^\w./+-]+", "-", text.strip())
