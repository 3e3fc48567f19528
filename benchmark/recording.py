"""Generated output, written as snapval records it."""

from collections.abc import Mapping
from pathlib import Path

import msgspec
import yaml

from snapval.collect.recording.manifest import MANIFEST
from snapval.platforms.commands import Command

INVENTORY = "inventory.yaml"


def write_device(folder: Path, outputs: Mapping[str, str], time: int) -> None:
    """`outputs` is by command."""
    folder.mkdir(parents=True, exist_ok=True)
    commands = {}
    for command, output in outputs.items():
        name = Command(command).file_name
        (folder / name).write_bytes(output.encode())
        commands[name] = {"command": command, "exit_status": 0, "stderr": "", "time": time}
    (folder / MANIFEST).write_bytes(msgspec.json.encode({"reachable": True, "commands": commands}))


def write_inventory(folder: Path, devices: Mapping[str, object], **defaults: object) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / INVENTORY).write_text(yaml.safe_dump({"defaults": defaults, "devices": devices}, sort_keys=False))
