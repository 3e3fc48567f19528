"""The changed lines of configuration that decide routes, each with the settings through which it does."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache

from snapval.compare.config_order import moved_lines
from snapval.explain.config_grammar import Configuration, Line, Setting, definition_of, setting_of
from snapval.explain.window import Window
from snapval.fabric import Fabric, Subject, subjects
from snapval.state import CONFIG


@dataclass(eq=False)
class Edit:
    """What changed in one setting, and in the policies and lists that it names."""

    device: str
    setting: Setting
    neighbors: frozenset[str] | None
    """The neighbours that the setting applies to. None if it applies to all."""
    lines: set[Line] = field(default_factory=set)
    objects: set[str] = field(default_factory=set)
    """What to call it: `route-map FABRIC-IN`."""
    named: tuple[set[str], set[str]] = field(default_factory=lambda: (set(), set()))
    """The definitions that the setting leads to, before and after."""
    ends: frozenset[Subject] = frozenset()
    """Of an edit that decides whether adjacencies work: the device's ends of them."""

    def is_for(self, neighbor: str) -> bool:
        return self.neighbors is None or neighbor in self.neighbors


class Edits:
    def __init__(self, window: Window) -> None:
        self._window = window
        self.on, self.configurations = cache(self._on), cache(self._configurations)

    @staticmethod
    @lru_cache(maxsize=2)
    def of(window: Window) -> "Edits":
        return Edits(window)

    @cached_property
    def changed(self) -> dict[str, set[Line]]:
        """By device, the lines that were added, removed or moved."""
        comparison, changed = self._window.comparison, defaultdict(set)
        for change in self._window.changes(CONFIG):
            changed[change.device].add((*change.row.block, change.row.line))
        for device in comparison.devices(CONFIG):
            for move in moved_lines(comparison, device):
                changed[device].add((*move.entry.block, move.entry.line))
        return dict(changed)

    def _configurations(self, device: str) -> list[Configuration]:
        sides = (side.snapshot.rows(device, CONFIG) for side in (self._window.before, self._window.after))
        return [Configuration((*row.block, row.line) for row in rows) for rows in sides]

    def _on(self, device: str) -> list[Edit]:
        changed = self.changed.get(device, set())
        defined: dict[str, list[Line]] = defaultdict(list)
        for line in changed:
            if found := definition_of(line):
                defined[found[1]].append(line)
        if not defined and not any(map(setting_of, changed)):
            return []
        edits: dict[Setting, Edit] = {}
        for side, configuration in enumerate(self.configurations(device)):
            for line, setting in configuration.settings.items():
                if setting not in edits:
                    edits[setting] = Edit(device, setting, self._neighbors(device, setting))
                edit, names = edits[setting], configuration.named_by(line)
                edit.named[side].update(names & configuration.definitions.keys())
                edit.lines.update(*(defined[name] for name in names if name in defined))
                edit.lines.update({line} & changed)
        for edit in edits.values():
            edit.objects = self._objects(edit)
        return [edit for edit in edits.values() if edit.lines]

    def _objects(self, edit: Edit) -> set[str]:
        """The first that applies: the policy that was added or removed, the changed definitions, the setting."""
        for side in (1, 0):
            configuration = self.configurations(edit.device)[side]
            lines = edit.lines & configuration.settings.keys()
            attached = {each for line in lines for each in configuration.policies_on(line)}
            if new := {f"{kind} {name}" for kind, name in attached if name not in edit.named[1 - side]}:
                return new
        return {" ".join(each) for each in map(definition_of, edit.lines) if each} or {edit.setting.name}

    def _neighbors(self, device: str, setting: Setting) -> frozenset[str] | None:
        after = self._window.after
        if setting.port:
            ports = (subjects.port(device, name) for name in (setting.port, setting.port.removesuffix(".0")))
            ends = (end for port in ports for each in (port, *after.beneath(port)) for end in after.link(each)[1:])
            return frozenset(end.device for end in ends) or None
        if not setting.peer:
            return None
        peers = {peer for configuration in self.configurations(device) for peer in configuration.peers(setting.peer)}
        ends = (end for side in (self._window.before, after) for end in sessions_with(side, device, peers))
        # A group or a range that accepts peers dynamically does not list them.
        dynamic = any(not peer or ("/" in peer and ("." in peer or ":" in peer)) for peer in peers)
        return None if dynamic else frozenset(map(after.neighbor, ends))


def sessions_with(fabric: Fabric, device: str, peers: set[str]) -> Iterator[Subject]:
    # A link-local peer may be listed as `address%interface`, and configured by either part.
    return (end for end in fabric.sessions_of(device) if not peers.isdisjoint((end.name, *end.name.split("%"))))
