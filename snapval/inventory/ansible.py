"""Ansible's inventories, of every kind that `ansible-inventory` reads."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from snapval.errors import InputError
from snapval.inventory import ssh_arguments
from snapval.inventory.ansible_command import ansible_list
from snapval.inventory.ansible_variables import Variables
from snapval.inventory.files import Mistake
from snapval.inventory.listing import PREFIX, Host, Listing, Setting, list_hosts, own_groups, renamed
from snapval.inventory.platform_names import CONTAINERLAB_KINDS
from snapval.inventory.yaml_nodes import entries

GROUP_KEYS = ("hosts", "children", "vars")

_VARIABLES = {
    "platform": ("ansible_network_os",),
    "host": ("ansible_ssh_host", "ansible_host"),
    "port": ("ansible_ssh_port", "ansible_port"),
    "username": ("ansible_ssh_user", "ansible_user"),
    "key_file": ("ansible_ssh_private_key_file", "ansible_private_key_file"),
    "check_host_key": ("ansible_ssh_host_key_checking", "ansible_host_key_checking"),
    "sudo": ("ansible_become",),
}
"""For each device key, in Ansible's order of precedence."""
_SSH_ARGUMENTS = ("ansible_ssh_args", "ansible_ssh_common_args", "ansible_ssh_extra_args")
_NOT_SSH = ("httpapi", "netconf", "grpc")
_GROUPS = f"{PREFIX}groups"


def read_ansible(path: Path) -> Listing:
    listed = ansible_list(path)
    variables = listed.pop("_meta", {}).get("hostvars", {})
    folder = (path if path.is_dir() else path.parent).absolute()
    hosts = []
    for name, groups in _groups_by_host(listed).items():
        own = {"inventory_hostname": name, "inventory_hostname_short": name.split(".")[0], "inventory_dir": str(folder)}
        given = variables.get(name, {}) | own
        if not given.get("ansible_network_os") and (kind := _containerlab_kind(name, groups, path)):
            given["ansible_network_os"] = kind
        hosts.append(Host(name, [*groups, *_more_groups(name, Variables(given))], _settings(name, given)))
    # Ansible takes a relative path from the current folder.
    return list_hosts(renamed(hosts), path, Path(), f"set ansible_network_os or {PREFIX}platform")


def refuse_repeats(groups: yaml.Node, what: str = "groups") -> None:
    """If a key is repeated, Ansible keeps the last one and silently drops the hosts under the first."""
    if isinstance(groups, yaml.MappingNode):
        for name, group in entries(groups, what).items():
            parts = entries(group.value, f"group {name}") if isinstance(group.value, yaml.MappingNode) else {}
            for key in parts.keys() & {"hosts", "children"}:
                refuse_repeats(parts[key].value, f"group {name}: {key}")


def _groups_by_host(listed: Mapping[str, Any]) -> dict[str, list[str]]:
    """Each host's groups, with all their ancestors."""
    parents = defaultdict(list)
    for name, group in listed.items():
        for child in group.get("children", ()):
            parents[_name(child)].append(name)
    found: dict[str, list[str]] = defaultdict(list)
    for name, group in listed.items():
        line = [name]
        for each in line:
            line += [parent for parent in parents[each] if parent not in line]
        for host in group.get("hosts", ()):
            found[_name(host)] += [each for each in line if each not in ("all", "ungrouped")]
    return found


def _containerlab_kind(host: str, groups: list[str], path: Path) -> str | None:
    """containerlab sets no ansible_network_os for these kinds, but puts each node in a group named after its kind."""
    # Other inventories have a group `linux` too, for their servers.
    is_a_lab = host.startswith("clab-") or path.name == "ansible-inventory.yml"
    return next((group for group in groups if group in CONTAINERLAB_KINDS or (is_a_lab and group == "linux")), None)


def _name(listed: Any) -> str:
    """Some releases wrap a name that came from a plugin."""
    return str(listed["__ansible_unsafe"] if isinstance(listed, dict) else listed)


def _more_groups(host: str, variables: Variables) -> list[str]:
    try:
        return own_groups(variables.value(_GROUPS)) if variables.first_set(_GROUPS) else []
    except InputError as error:
        raise Mistake(f"device {host}: {error}") from None


def _settings(host: str, given: Mapping[str, Any]) -> Iterator[Setting]:
    """A variable is not rendered if a `snapval_` variable replaces it, so users can work around any template."""
    variables = Variables(given)
    own = {name[len(PREFIX) :].lower(): name for name in given if name.lower().startswith(PREFIX) and name != _GROUPS}
    for key, name in own.items():
        yield Setting(key, variables.text(name), name)
    if not (own.keys() & {"platform"} or variables.first_set(*_VARIABLES["platform"])):
        return
    connection = _last_word(variables, "ansible_connection")
    if connection == "local" and host in ("localhost", "127.0.0.1") and "platform" not in own:
        raise InputError("this is Ansible's own machine, and no switch")
    for key, names in _VARIABLES.items():
        if key in own or not (variable := variables.first_set(*names)):
            continue
        is_for_an_api = variable == "ansible_port" and connection in _NOT_SSH
        is_not_sudo = key == "sudo" and _last_word(variables, "ansible_become_method") not in ("", "sudo")
        if not is_for_an_api and not is_not_sudo:
            try:
                yield Setting(key, variables.text(variable), variable)
            except InputError as error:
                raise InputError(f"{error}; set {PREFIX}{key} beside it") from None
    yield from _from_ssh_arguments(variables, has_jump="jump" in own)
    yield Setting("host", host, "ansible_host")


def _from_ssh_arguments(variables: Variables, *, has_jump: bool) -> Iterator[Setting]:
    for name in filter(variables.first_set, _SSH_ARGUMENTS):
        try:
            keys = list(ssh_arguments.device_keys(variables.text(name), has_jump=has_jump))
        except InputError as error:
            if has_jump:
                continue
            cause = str(error).removeprefix(f"{name}: ")
            raise InputError(f"{name}: {cause}; set {PREFIX}jump beside it, to a jump host or none") from None
        yield from (Setting(key, text, name) for key, text in keys)


def _last_word(variables: Variables, name: str) -> str:
    """`ansible.netcommon.httpapi` is `httpapi`."""
    return variables.text(name).rpartition(".")[2] if variables.first_set(name) else ""
