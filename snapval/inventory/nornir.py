"""Nornir's SimpleInventory, read by Nornir's own loader."""

import json
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import yaml

from snapval.errors import InputError
from snapval.inventory import values
from snapval.inventory.files import Mistake, mistakes_in, read_bytes
from snapval.inventory.listing import PREFIX, Host, Listing, Setting, list_hosts, own_groups, refuse_too_many, renamed
from snapval.inventory.yaml_nodes import children, entries, items, known_entries, parse, scalar

_ATTRIBUTES = {"hostname": "host", "port": "port", "username": "username", "platform": "platform"}
HOST_KEYS = (*_ATTRIBUTES, "password", "groups", "data", "connection_options")
_NETMIKO_EXTRAS = {"device_type": "platform", "key_file": "key_file", "ssh_config_file": "ssh_config"}
_FILES = {"host_file": "hosts.yaml", "group_file": "groups.yaml", "defaults_file": "defaults.yaml"}


def read_hosts(top: yaml.Node, path: Path) -> Listing:
    if path.stem in ("groups", "defaults"):
        raise Mistake(f"these are Nornir's {path.stem}; name its hosts.yaml or its config.yaml")
    groups, defaults = beside(path.parent, "groups"), beside(path.parent, "defaults")
    if path.stem != "nornir-simple-inventory" or groups.exists():
        return _load(path, groups, defaults, Path())
    # containerlab names groups but writes no file for them, which Nornir needs.
    lists = (children(host).get("groups") for host in children(top).values())
    with NamedTemporaryFile("w") as file:
        json.dump({group.value: {} for each in lists if each for group in items(each)}, file)
        file.flush()
        return _load(path, Path(file.name), defaults, Path())


def beside(folder: Path, stem: str) -> Path:
    path = folder / f"{stem}.yaml"
    return path if path.exists() else path.with_suffix(".yml")


def read_config(top: yaml.Node, path: Path) -> Listing:
    section = entries(children(top)["inventory"], "inventory")
    if "plugin" in section and (plugin := scalar(section["plugin"].value, "plugin", str)) != "SimpleInventory":
        raise Mistake(f"of Nornir's inventory plugins snapval reads only SimpleInventory, not {plugin}")
    options = known_entries(section["options"].value, "options", [*_FILES, "encoding"]) if "options" in section else {}
    named = _FILES | {key: scalar(node, key, values.not_blank) for key, node in options.items()}
    hosts, groups, defaults = (Path(named[key]).expanduser() for key in _FILES)
    # Nornir starts from the current folder, which is usually, but not always, the configuration's.
    folder = Path() if hosts.exists() and not (path.parent / hosts).exists() else path.parent
    with mistakes_in(folder / hosts):
        return _load(folder / hosts, folder / groups, folder / defaults, folder)


def _load(hosts: Path, groups: Path, defaults: Path, folder: Path) -> Listing:
    from nornir.plugins.inventory.simple import SimpleInventory  # Slow to import.

    # snapval's own parser goes first. It enforces the limits, and its messages never quote a password.
    for file in filter(Path.exists, (groups, defaults)):
        with mistakes_in(file):
            parse(read_bytes(file))
    listed = entries(top, "Nornir's hosts") if (top := parse(read_bytes(hosts))) else {}
    refuse_too_many(len(listed))
    for name, entry in listed.items():
        # Nornir ignores a misspelt key, so the device would be looked for at the wrong address.
        if ignored := known_entries(entry.value, name, [*HOST_KEYS, "name"]).keys() - entries(entry.value, name).keys():
            raise Mistake(f"{name}: Nornir needs the key spelt as {min(ignored)!r}", entry.line)
    try:
        loaded = SimpleInventory(str(hosts), str(groups), str(defaults), "utf-8-sig").load().hosts.values()
        # The names are taken as they are written, because Nornir reads `010` as a number.
        found = [_host(name, entry.line, host) for (name, entry), host in zip(listed.items(), loaded, strict=True)]
    except KeyError as error:
        raise Mistake(f"there is no group {error} in {groups}") from None
    except RecursionError:
        raise Mistake(f"a group in {groups} includes itself") from None
    except InputError as error:
        raise Mistake(str(error)) from None
    except Exception as error:  # Its message may quote a password.
        mark = getattr(error, "problem_mark", None)
        cause = f"in {mark.name}, line {mark.line + 1}" if mark else "each host and group must be 'key: value' entries"
        raise Mistake(f"Nornir cannot read this inventory ({type(error).__name__}); {cause}") from None
    return list_hosts(renamed(found), hosts, folder, f"give it or one of its groups 'platform', or {PREFIX}platform")


def _host(name: str, line: int, host: Any) -> Host:
    groups = host.extended_groups()
    more = [group for each in (host, *groups, host.defaults) for group in own_groups(each.data.get(f"{PREFIX}groups"))]
    settings = [*_settings(host), Setting("host", name, "hostname")]
    return Host(name, [*(str(group.name) for group in groups), *more], settings, line)


def _settings(host: Any) -> list[Setting]:
    netmiko = host.get_connection_parameters("netmiko")
    own = (label for label in map(str, host.extended_data()) if label.lower().startswith(PREFIX))
    given = [(label[len(PREFIX) :], host.get(label), label) for label in own if label != f"{PREFIX}groups"]
    given += [(key, netmiko.extras.get(label), label) for label, key in _NETMIKO_EXTRAS.items()]
    given += [(key, getattr(netmiko, label), label) for label, key in _ATTRIBUTES.items()]
    return [Setting(key, str(value), label) for key, value, label in given if value is not None]
