"""Turning the names in a statement into things in the baseline, or refusing them."""

import re
from collections import defaultdict
from functools import cached_property

from snapval.errors import InputError, did_you_mean
from snapval.fabric import Fabric, Subject, subjects
from snapval.fabric.directory import short_name
from snapval.inventory import Inventory
from snapval.port_names import ports_matching
from snapval.state import INTERFACES
from snapval.words import listing, matching, natural

_GLOB = re.compile(r"[*?\[]")


def items_of(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _spelt(pattern: str, ports: list[str]) -> list[str]:
    """`Et1` is Ethernet1, unless the device has a port of that very name."""
    return matching(pattern, ports) or sorted(ports_matching(pattern, ports), key=natural)


class Scope:
    def __init__(self, baseline: Fabric, inventory: Inventory) -> None:
        self.baseline = baseline
        self.inventory = inventory
        self.moves: dict[Subject, Subject] = {}
        """Where the plan moves each cable end. A move must know whether its far end moves too."""
        self.vlans: dict[Subject, list[int]] = {}
        """For each port, the VLANs that each statement about it names, in order. Their ranges may overlap."""
        self.exchanged: dict[tuple[Subject, str], set[str]] = defaultdict(set)
        """By session and event, the prefixes that the plan names. Prefixes that change alike are explained together."""
        self.drained: set[str] = set()
        """The devices that the statements so far have drained."""
        self.drained_links: set[Subject] = set()
        """The links that they have drained, each by one of its ports."""
        self.strict = False
        """Whether to refuse a port that only some of the named devices have. A stored plan was accepted already."""
        self._devices = dict.fromkeys(device.name for device in inventory.devices)
        self._groups: dict[str, list[str]] = defaultdict(list)
        for device in inventory.devices:
            for group in device.groups:
                self._groups[group.lower()].append(device.name)

    @cached_property
    def _nodes(self) -> list[str]:
        return [*self.baseline.nodes, *self.baseline.clusters.nodes]

    def devices(self, text: str, *, may_be_new: bool = False) -> list[str]:
        """Names, globs and groups. An Ethernet neighbour outside the inventory can be named, but not by a glob."""
        found = [name for item in items_of(text) for name in self._devices_for(item, may_be_new)]
        if not found:
            raise InputError("no device is named")
        return list(dict.fromkeys(found))

    def inventory_devices(self, text: str) -> list[str]:
        devices = self.devices(text)
        if outside := [name for name in devices if name not in self._devices]:
            raise InputError(f"{outside[0]} is not in the inventory, so snapval cannot look into it")
        return devices

    def ports(self, text: str) -> list[Subject]:
        """`leaf1:swp51,swp52` goes on with the same device."""
        found: list[Subject] = []
        devices = ""
        for item in items_of(text):
            if known := self.port_known_as(item):
                found.append(known)
                devices = known.device
                continue
            named, colon, name = item.partition(":")
            if not colon and not devices:
                raise InputError(f"'{item}' is not a port; write it as DEVICE:PORT")
            devices, name = (named, name) if colon else (devices, item)
            found += self._ports_for(devices, name)
        return list(dict.fromkeys(found))

    def port(self, text: str) -> Subject:
        ports = self.ports(text)
        if len(ports) > 1:
            raise InputError(f"'{text}' names {len(ports)} ports where one is needed")
        return ports[0]

    def port_known_as(self, text: str) -> Subject | None:
        """The port with this other name, such as a GUID."""
        return next(filter(None, (network.port_known_as(text) for network in self.baseline.networks)), None)

    def _discovered(self, item: str) -> list[str]:
        """The nodes of other networks and of Kubernetes, which need not be in the inventory."""
        networks = [network for network in self.baseline.networks if not network.routed]
        aliases = filter(None, (network.node_known_as(item) for network in networks))
        return list(aliases) or matching(item, self._discovered_nodes)

    @cached_property
    def _discovered_nodes(self) -> set[str]:
        networks = (network for network in self.baseline.networks if not network.routed)
        return {*(node for network in networks for node in network.nodes), *self.baseline.clusters.nodes}

    def _devices_for(self, item: str, may_be_new: bool) -> list[str]:
        if found := self._groups.get(item.lower()):
            return found
        found = matching(item, self._devices)
        # `leaf*` is meant for one network. If it matches an Ethernet device, it is that one.
        if not any(self.baseline.network_of_node(each).routed for each in found) and (_GLOB.search(item) or not found):
            found = sorted({*found, *self._discovered(item)}, key=natural)
        if found:
            return found
        if not _GLOB.search(item):
            if found := matching(item, self.baseline.nodes) or matching(short_name(item), self._nodes):
                return found
            if may_be_new:
                return [short_name(item)]
        raise InputError(f"no device or group matches '{item}'{did_you_mean(item, [*self._nodes, *self._groups])}")

    def _ports_for(self, item: str, pattern: str) -> list[Subject]:
        devices, written = self.devices(item), f"{item}:{pattern}"
        known: dict[str, list[str]] = {}
        # Where two networks have a switch of one name, the port says which is meant.
        for candidates in (devices, self._discovered(item)):
            known |= {device: self._port_names(device) for device in candidates}
            if found := [subjects.port(each, name) for each in candidates for name in _spelt(pattern, known[each])]:
                having = {port.device for port in found}
                # A device that was not read is a gap in the baseline already.
                lacking = [each for each in candidates if known[each] and each not in having]
                if lacking and self.strict and item != "*":
                    raise InputError(
                        f"'{written}' matches no port of {listing(lacking)}; name only the devices that have it"
                    )
                return found
        if not any(known.values()) and not self.baseline.has(devices[0], INTERFACES):
            raise InputError(f"the baseline does not have the ports of {devices[0]}, so '{written}' cannot be found")
        every = (f"{device}:{name}" for device, names in known.items() for name in names)
        raise InputError(f"no port matches '{written}'{did_you_mean(written, every)}")

    def _port_names(self, device: str) -> list[str]:
        own = self.baseline.ports_of(device)
        cabled = own or [self.baseline.cables[port] for port in self.baseline.ports_facing(device)]
        elsewhere = (port for network in self.baseline.networks for port in sorted(network.nodes.get(device, ())))
        return list(dict.fromkeys(port.name for port in (*cabled, *elsewhere)))
