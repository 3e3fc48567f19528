"""The recorded windows in fixtures/, unpacked for a test."""

import json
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
