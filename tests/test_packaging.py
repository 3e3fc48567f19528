"""What setup.cfg leaves out works in a checkout and is missing from the wheel."""

import os
from configparser import ConfigParser
from pathlib import Path
from pkgutil import resolve_name

ROOT = Path(__file__).parent.parent
SETUP = ConfigParser()
SETUP.read(ROOT / "setup.cfg", encoding="utf-8")


def test_every_package_is_listed():
    # checks/, reports/ and fixtures/ are reached through their links.
    found = {
        ".".join(Path(folder).relative_to(ROOT).parts)
        for folder, _, names in os.walk(ROOT / "snapval", followlinks=True)
        if any(name.endswith(".py") for name in names)
    }
    assert found == set(SETUP["options"]["packages"].split())


def test_every_entry_point_exists():
    lines = [line for group in SETUP["options.entry_points"].values() for line in group.splitlines() if line]
    assert lines
    assert all(resolve_name(line.partition("=")[2].strip()) for line in lines)
