"""Detecting the format of an inventory, by the rules in docs/inventory.md."""

import re
from pathlib import Path

import yaml

from snapval.inventory import ansible, csv_file, nornir, yaml_file
from snapval.inventory.files import Mistake, decoded, mistakes_in, read_bytes
from snapval.inventory.listing import Listing
from snapval.inventory.model import Inventory
from snapval.inventory.yaml_nodes import YAML_SUFFIXES, children, parse

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")


def load_inventory(path: Path) -> Inventory:
    """Read an inventory. Raises InputError with one line that names the file, the line and the cause."""
    listed = list_inventory(path)
    listed.refuse_unusable(listed.inventory.devices)
    return listed.inventory


def list_inventory(path: Path) -> Listing:
    """As `load_inventory`, but unusable hosts are not refused yet, so that `--limit` can leave them out."""
    with mistakes_in(path):
        try:
            path.stat()
        except FileNotFoundError:
            raise Mistake("no such inventory file; name yours with -i, or start one with `snapval init`") from None
        except OSError as error:
            raise Mistake(f"cannot read the inventory: {error.strerror}") from None
        return _folder(path) if path.is_dir() else _file(path)


def _folder(path: Path) -> Listing:
    if (hosts := nornir.beside(path, "hosts")).is_file():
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
    """A file that fits no rule is taken as snapval's own format, whose reader gives the best error message."""
    outline = {key: set(children(node)) for key, node in children(top).items()}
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
