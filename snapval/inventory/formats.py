"""Telling the kinds of inventory apart, by the rule that docs/inventory.md gives."""

import re
from pathlib import Path

import yaml

from snapval.inventory import ansible, csv_file, nornir, values, yaml_file
from snapval.inventory.files import Mistake, decoded, mistakes_in, read_bytes, tidy
from snapval.inventory.listing import Listing
from snapval.inventory.model import Inventory
from snapval.inventory.yaml_nodes import YAML_SUFFIXES, parse

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")


def load_inventory(path: Path) -> Inventory:
    """Read an inventory. Raises InputError with one line that names the file, the line and the cause."""
    listed = list_inventory(path)
    listed.refuse_unusable(listed.inventory.devices)
    return listed.inventory


def list_inventory(path: Path) -> Listing:
    """As `load_inventory`, for a caller that will choose among the hosts and then refuse the unusable."""
    with mistakes_in(path):
        try:
            path.stat()
        except FileNotFoundError:
            raise Mistake("no such inventory file; name yours with -i, or start one with `snapval init`") from None
        except OSError as error:
            raise Mistake(f"cannot read the inventory: {error.strerror}") from None
        return _folder(path) if path.is_dir() else _file(path)


def _folder(path: Path) -> Listing:
    if hosts := nornir.beside(path, "hosts"):
        with mistakes_in(hosts):
            top = parse(read_bytes(hosts))
            if top and _kind(top) == "nornir hosts":
                return nornir.read_hosts(top, hosts)
    return ansible.read_ansible(path)


def _file(path: Path) -> Listing:
    suffix = path.suffix.lower()
    if suffix in _WORKBOOKS:
        raise Mistake("snapval does not read workbooks; save the sheet as CSV UTF-8")
    content = read_bytes(path)
    if suffix in (".csv", ".tsv"):
        return csv_file.read_csv(decoded(content), path)
    if suffix in (".ini", ".toml") or (content.startswith(b"#!/") and suffix not in YAML_SUFFIXES):
        return ansible.read_ansible(path)
    may_be_other = suffix not in YAML_SUFFIXES and not re.search(rb"(?m)^(?:[\w-]+:\s*$|devices:|\{)", content)
    try:
        top = parse(content)
    except Mistake:
        if not may_be_other:
            raise
    else:
        if top is None or isinstance(top, yaml.MappingNode) or not may_be_other:
            return _yaml(top, path)
    text = decoded(content)
    return csv_file.read_csv(text, path) if csv_file.has_headings(text) else ansible.read_ansible(path)


def _yaml(top: yaml.Node | None, path: Path) -> Listing:
    if top is None or (kind := _kind(top)) == "snapval":
        return Listing(yaml_file.read_own(top, path.parent))
    if kind == "ansible":
        ansible.refuse_repeats(top)
        return ansible.read_ansible(path)
    return nornir.read_config(top, path) if kind == "nornir config" else nornir.read_hosts(top, path)


def _kind(top: yaml.Node) -> str:
    """What fits no rule is snapval's own, whose reader then says what it expected."""
    outline = {key: set(_children(node)) for key, node in _children(top).items()}
    below = set().union(*outline.values())
    # An Ansible group may well be called `devices`.
    is_a_group = bool(outline.get("devices")) and outline["devices"] <= {*ansible.GROUP_KEYS}
    if outline.keys() & {*yaml_file.SECTIONS} and not is_a_group:
        return "snapval"
    if "plugin" in outline or below & {*ansible.GROUP_KEYS}:
        return "ansible"
    if outline.get("inventory", set()) & {"plugin", "options"}:
        return "nornir config"
    return "nornir hosts" if below & {*nornir.HOST_KEYS} else "snapval"


def _children(node: yaml.Node) -> dict[str, yaml.Node]:
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return {values.plain_key(tidy(key.value)): value for key, value in pairs if isinstance(key, yaml.ScalarNode)}
