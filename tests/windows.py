"""The recorded windows in fixtures/, unpacked for a test."""

import json
import re
import shutil
from pathlib import Path

WINDOWS = Path(__file__).parent.parent / "fixtures" / "windows" / "ethernet"


def unpack(name, folder, **inventory):
    """Fill the folder with pre/, post/ and an inventory.yaml, to which the keywords add top-level keys."""
    folder.mkdir(parents=True, exist_ok=True)
    shutil.unpack_archive(WINDOWS / f"{name}.tar.xz", folder, filter="data")
    names = sorted({path.name for path in folder.glob("p*/*")})
    groups = {name: ["spines" if name.startswith("spine") else "leaves"] for name in names}
    devices = {name: {"host": f"{name}.invalid", "platform": "frr", "groups": groups[name]} for name in names}
    (folder / "inventory.yaml").write_text(json.dumps({"devices": devices, **inventory}, indent=1))
    return folder


def later(recording, copy, seconds=60):
    """A copy of a recording, as if it had been made that much later with nothing changed."""
    shutil.copytree(recording, copy, dirs_exist_ok=True)
    for path in Path(copy).glob("*/manifest.json"):
        manifest = json.loads(path.read_text())
        for outcome in manifest.get("commands", {}).values():
            outcome["time"] = outcome.get("time") and outcome["time"] + seconds
        path.write_text(json.dumps(manifest))
    for name in ("date_s.txt", "cat_proc_uptime.txt"):
        for path in Path(copy).glob(f"*/{name}"):
            path.write_text(re.sub(r"\d+", lambda number: str(int(number[0]) + seconds), path.read_text(), count=1))
    return copy
