"""Masking stored configuration again, since the release that stored it may have known fewer kinds of secret."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from msgspec import structs

from snapval.platforms import find_platform
from snapval.result import ConfigLine, Result
from snapval.state import CONFIG, ConfigEntry, Snapshot
from snapval.state.pool import Memo

Path = tuple[str, ...]
"""A line of configuration, after the lines that enclose it."""


def masked_snapshot(snapshot: Snapshot) -> Snapshot:
    holders = defaultdict(list)
    for name in snapshot.holders(CONFIG):
        holders[snapshot.devices[name].platform].append(name)
    updated = {}
    for platform, names in holders.items():
        masks = _masks(platform)
        if all(_masked_entry(row, masks) == row for row in snapshot.distinct_rows(CONFIG, names)):
            continue
        for name in names:
            state = snapshot.devices[name]
            runs = snapshot.pool[CONFIG].pack(_masked_entry(row, masks) for row in snapshot.rows(name, CONFIG))
            reading = replace(snapshot.reading(name, CONFIG), runs=runs)
            updated[name] = replace(state, readings={**state.readings, CONFIG.name: reading})
    return snapshot.updated(updated)


def masked_result(result: Result, platforms: Mapping[str, str]) -> Result:
    """`platforms` is by device."""
    masks = Memo(_masks)

    def masked(line: ConfigLine) -> ConfigLine:
        *block, text = masks[platforms.get(line.device, "")][*line.block, line.text]
        return structs.replace(line, block=tuple(block), text=text)

    findings = [structs.replace(each, config=tuple(map(masked, each.config))) for each in result.findings]
    return structs.replace(result, findings=tuple(findings))


def _masks(platform: str) -> Memo[Path, Path]:
    declared = find_platform(platform)
    return Memo(declared.mask_stored if declared and declared.mask_stored else lambda path: path)


def _masked_entry(row: ConfigEntry, masks: Memo[Path, Path]) -> ConfigEntry:
    *block, line = masks[*row.block, row.line]
    return structs.replace(row, block=tuple(block), line=line)
