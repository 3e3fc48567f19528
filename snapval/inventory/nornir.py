"""Nornir's SimpleInventory: hosts, with the groups and the defaults that they inherit from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from snapval.errors import did_you_mean
from snapval.inventory import values
from snapval.inventory.files import Mistake, mistakes_in, read_bytes
from snapval.inventory.listing import PREFIX, Host, Listing, Setting, list_hosts, refuse_too_many, renamed
from snapval.inventory.yaml_nodes import DEEPEST, entries, is_null, items, known_entries, parse, scalar

_ATTRIBUTES = {"hostname": "host", "port": "port", "username": "username", "platform": "platform"}
HOST_KEYS = (*_ATTRIBUTES, "password", "groups", "data", "connection_options")
_NETMIKO_EXTRAS = {"device_type": "platform", "key_file": "key_file", "ssh_config_file": "ssh_config"}
_FILES = {"host_file": "hosts.yaml", "group_file": "groups.yaml", "defaults_file": "defaults.yaml"}


@dataclass(frozen=True, eq=False)
class _Element:
    """What one host, one group or the defaults say themselves. No password gets this far."""

    line: int | None
    parents: Sequence[str]
    attributes: Sequence[Setting]
    variables: Sequence[Setting]
    more_groups: Sequence[str]
    netmiko: Sequence[Setting]
    extras: Sequence[Setting] | None
    """Inherited as a whole."""


def read_hosts(top: yaml.Node, path: Path) -> Listing:
    if path.stem in ("groups", "defaults"):
        raise Mistake(f"these are Nornir's {path.stem}; name its hosts.yaml or its config.yaml")
    return _listing(top, path, beside(path.parent, "groups"), beside(path.parent, "defaults"), Path())


def beside(folder: Path, stem: str) -> Path | None:
    return next(filter(Path.is_file, (folder / f"{stem}.yaml", folder / f"{stem}.yml")), None)


def read_config(top: yaml.Node, path: Path) -> Listing:
    section = _mapping(_mapping(top, "the configuration").get("inventory"), "inventory")
    if "plugin" in section and (plugin := scalar(section["plugin"], "plugin", str)) != "SimpleInventory":
        raise Mistake(f"of Nornir's inventory plugins snapval reads only SimpleInventory, not {plugin}")
    options = known_entries(section.get("options"), "inventory: options", [*_FILES, "encoding"])
    named = _FILES | {key: scalar(node, key, values.not_blank) for key, node in options.items()}
    hosts, groups, defaults = (Path(named[key]).expanduser() for key in _FILES)
    # Nornir starts from the current folder, which is usually, but not always, the configuration's.
    folder = Path() if hosts.exists() and not (path.parent / hosts).exists() else path.parent
    with mistakes_in(folder / hosts):
        group_file, defaults_file = (file if file.exists() else None for file in (folder / groups, folder / defaults))
        return _listing(_document(folder / hosts), folder / hosts, group_file, defaults_file, folder)


def _listing(top: yaml.Node | None, path: Path, groups: Path | None, defaults: Path | None, folder: Path) -> Listing:
    with mistakes_in(defaults or path):
        family = _Family(_element(_document(defaults), "defaults", None))
    listed = _elements(top, "host")
    # containerlab names groups, but writes no file of them.
    named = [group for each in listed.values() for group in each.parents if path.stem == "nornir-simple-inventory"]
    with mistakes_in(groups or path):
        family.add_groups(dict.fromkeys(named, _element(None, "", None)) | _elements(_document(groups), "group"))
    hosts = [family.host(name, element) for name, element in listed.items()]
    return list_hosts(renamed(hosts), path, folder, f"give it or one of its groups 'platform', or {PREFIX}platform")


class _Family:
    """Nornir's order of inheritance: depth first through the groups as they are listed, and then the defaults."""

    def __init__(self, defaults: _Element) -> None:
        self._defaults = defaults
        self._groups: dict[str, _Element] = {}
        self._lines: dict[str, list[str]] = {}

    def add_groups(self, groups: dict[str, _Element]) -> None:
        self._groups = groups
        for name, group in groups.items():
            self._ancestors(group, f"group {name}", (name,))

    def host(self, name: str, own: _Element) -> Host:
        groups = self._ancestors(own, f"host {name}", ())
        line = [own, *(self._groups[group] for group in groups), self._defaults]
        # For a connection's options Nornir turns to the defaults as soon as it meets a group that has no parent.
        root = next(index for index, each in enumerate(line) if not each.parents) + 1
        for_netmiko = [*line[:root], self._defaults, *line[root:]]
        settings = [
            *(setting for each in line for setting in each.variables),
            *next((each.extras for each in for_netmiko if each.extras is not None), ()),
            *(setting for each in for_netmiko for setting in each.netmiko),
            *(setting for each in line for setting in each.attributes),
            Setting("host", name, "hostname"),
        ]
        return Host(name, [*groups, *(group for each in line for group in each.more_groups)], settings, own.line)

    def _ancestors(self, element: _Element, what: str, below: tuple[str, ...]) -> list[str]:
        for parent in element.parents:
            if parent not in self._groups:
                hint = did_you_mean(parent, self._groups) or "; Nornir's groups are in groups.yaml"
                raise Mistake(f"{what}: there is no group {parent!r}{hint}", element.line)
            if parent in below or len(below) > DEEPEST:
                raise Mistake(f"{what}: its groups include itself, or nest too deeply", element.line)
            if parent not in self._lines:
                above = self._ancestors(self._groups[parent], f"group {parent}", (*below, parent))
                self._lines[parent] = [parent, *above]
        return list(dict.fromkeys(name for parent in element.parents for name in self._lines[parent]))


def _elements(top: yaml.Node | None, kind: str) -> dict[str, _Element]:
    listed = entries(top, f"Nornir's {kind}s") if top else {}
    refuse_too_many(len(listed))
    return {name: _element(entry.value, f"Nornir's {kind} {name}", entry.line) for name, entry in listed.items()}


def _element(node: yaml.Node | None, what: str, line: int | None) -> _Element:
    given = known_entries(node, what, [*HOST_KEYS, "name"])
    data = _mapping(given.get("data"), f"{what}: data")
    keys = {label: label[len(PREFIX) :] for label in data if label.lower().startswith(PREFIX)}
    keys.pop(f"{PREFIX}groups", None)
    netmiko = _mapping(_mapping(given.get("connection_options"), what).get("netmiko"), f"{what}: netmiko")
    extras = _mapping(netmiko["extras"], f"{what}: extras") if "extras" in netmiko else None
    more_groups = _each(data.get(f"{PREFIX}groups"))
    return _Element(
        line=line,
        parents=[scalar(item, f"{what}: groups", str) for item in _each(given.get("groups"))],
        attributes=_settings(given, _ATTRIBUTES, what),
        variables=_settings(data, keys, what),
        more_groups=[name for item in more_groups for name in scalar(item, what, values.group_names)],
        netmiko=_settings(netmiko, _ATTRIBUTES, what),
        extras=None if extras is None else _settings(extras, _NETMIKO_EXTRAS, what),
    )


def _settings(given: dict[str, yaml.Node], keys: dict[str, str], what: str) -> list[Setting]:
    present = (label for label in keys if label in given and not is_null(given[label]))
    return [Setting(keys[label], scalar(given[label], f"{what}: {label}", str), label) for label in present]


def _mapping(node: yaml.Node | None, what: str) -> dict[str, yaml.Node]:
    """Without the keys that have no value, which Nornir takes as absent."""
    found = entries(node, what) if node else {}
    return {key: entry.value for key, entry in found.items() if not is_null(entry.value)}


def _each(node: yaml.Node | None) -> Iterable[yaml.Node]:
    return items(node) if node else ()


def _document(path: Path | None) -> yaml.Node | None:
    return parse(read_bytes(path)) if path else None
