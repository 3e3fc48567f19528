"""The settings file: which checks count, how each is set, and what changes by itself."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, get_args, get_origin

import msgspec
import yaml
from msgspec.structs import fields, replace

from snapval.errors import PLUGIN_FAILURES, InputError
from snapval.explain.check import TextFile
from snapval.explain.volatile import Volatile
from snapval.inventory import Inventory, values
from snapval.inventory.files import Mistake, decoded, mistakes_in, read_bytes
from snapval.inventory.model import DEFAULT_SETTINGS, CheckSettings, Skip
from snapval.inventory.probes import probe_entry
from snapval.inventory.selection import select
from snapval.inventory.yaml_file import critical_entry, read_thresholds
from snapval.inventory.yaml_nodes import entries, is_null, items, known_entries, parse, scalar
from snapval.plugins import Broken, checks, is_built_in
from snapval.plugins.folders import plugin_folder
from snapval.plugins.named import check_named, configured

MOST_MEGABYTES = 4
_SECTIONS = ("folders", "only", "skip", "checks", "thresholds", "volatile", "critical", "probes")


class Settings:
    """Read in two steps, since its folders may hold a platform that the inventory names."""

    def __init__(self, path: Path | None, more_folders: Iterable[Path] = ()) -> None:
        self._path = path or Path()
        with mistakes_in(self._path):
            top = parse(read_bytes(path, "the settings", MOST_MEGABYTES)) if path else None
            # An inventory may have been given the name that the settings have by default.
            if path == DEFAULT_SETTINGS and isinstance(top, yaml.MappingNode) and "devices" in entries(top, "settings"):
                top = None
            self._sections = known_entries(top, "the settings", _SECTIONS)
            own = [
                scalar(item, "folders", lambda text: plugin_folder(self._beside(text)))
                for item in self._items("folders")
            ]
        self.folders = tuple(dict.fromkeys([*own, *map(plugin_folder, more_folders)]))
        self._checks = checks(self.folders)

    def apply_to(self, inventory: Inventory) -> Inventory:
        with mistakes_in(self._path):
            given = entries(self._sections["checks"], "checks") if "checks" in self._sections else {}
            options = {}
            for name, entry in given.items():
                try:
                    if (check := check_named(name, self._checks)) in options:
                        raise InputError(f"{check!r} appears twice")
                    options[check] = self._options(check, entry.value)
                except InputError as error:
                    raise Mistake(f"checks: {error}", entry.line) from None
            chosen = CheckSettings(
                folders=self.folders,
                plugins=tuple(
                    name
                    for name, each in self._checks.items()
                    if not is_built_in(each) and not isinstance(each, Broken)
                ),
                only=tuple(
                    scalar(item, "only", lambda text: check_named(text, self._checks)) for item in self._items("only")
                ),
                skip=tuple(
                    scalar(item, "skip", lambda text: self._skip(text, inventory)) for item in self._items("skip")
                ),
                options=options,
            )
            volatile = [scalar(item, "volatile", _volatile) for item in self._items("volatile")]
            critical = [scalar(item, "critical", critical_entry) for item in self._items("critical")]
            probes = [scalar(item, "probes", probe_entry) for item in self._items("probes")]
            thresholds = replace(inventory.thresholds, **read_thresholds(self._sections.get("thresholds")))
        return replace(
            inventory,
            checks=chosen,
            thresholds=thresholds,
            volatile=(*inventory.volatile, *volatile),
            critical=(*inventory.critical, *critical),
            probes=tuple(dict.fromkeys((*inventory.probes, *probes))),
        )

    def _skip(self, text: str, inventory: Inventory) -> Skip:
        if not (match := re.fullmatch(r"(\S+)(?:\s+on\s+(.+))?", text.strip(), re.IGNORECASE)):
            raise InputError(f"expected 'CHECK' or 'CHECK on DEVICES', not {text!r}")
        return Skip(check_named(match[1], self._checks), select(inventory.devices, match[2]) if match[2] else ())

    def _options(self, name: str, node: yaml.Node) -> dict[str, Any]:
        """As plain data, which is stored with the change."""
        if isinstance(check := self._checks[name], Broken):
            return {}
        types = {field.name: field.type for field in fields(check)}
        if not types and not is_null(node):
            raise InputError(f"{name} has no settings")
        given = known_entries(node, name, types)
        options = {key: self._value(value, f"{name}: {key}", types[key]) for key, value in given.items()}
        try:
            configured(check, options)
        except PLUGIN_FAILURES as error:
            raise InputError(f"{name}: {error}".replace("`$.", "`")) from None
        return options

    def _value(self, node: yaml.Node, what: str, annotation: Any) -> Any:
        """Scalars stay text until the check's own type is known, so that the version 5.10 does not become 5.1."""
        kinds = {get_origin(each) or each for each in (annotation, *get_args(annotation))}
        if is_null(node):
            return None
        if TextFile in kinds:
            return msgspec.to_builtins(scalar(node, what, self._text_file))
        if isinstance(node, yaml.MappingNode):
            return {key: self._value(entry.value, what, Any) for key, entry in entries(node, what).items()}
        if isinstance(node, yaml.SequenceNode) or kinds & {tuple, list, set, frozenset}:
            return [self._value(item, what, Any) for item in items(node)]
        return scalar(node, what, values.flag) if bool in kinds else scalar(node, what, str)

    def _text_file(self, text: str) -> TextFile:
        path = self._beside(text)
        try:
            content = read_bytes(path, str(path))
        except Mistake as mistake:
            raise InputError(str(mistake)) from None
        with mistakes_in(path):
            return TextFile(text, decoded(content))

    def _beside(self, text: str) -> Path:
        return self._path.parent / Path(values.not_blank(text)).expanduser()

    def _items(self, section: str) -> list[yaml.Node]:
        return items(self._sections[section]) if section in self._sections else []


def _volatile(text: str) -> str:
    Volatile([values.not_blank(text)])
    return text
