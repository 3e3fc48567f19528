import re
from pathlib import Path

import pytest

from snapval.inventory.formats import load_inventory


def test_the_starter_reaches_no_device_until_it_is_edited(run):
    assert "Wrote new.yaml" in run("init new.yaml").stdout
    refused = run("pre -i new.yaml")
    assert refused.exit_code == 2
    assert "the inventory has no devices; list them under 'devices:'" in refused.stderr


def test_each_example_of_the_starter_is_valid(run):
    Path("inventory.yaml").unlink()
    assert "snapval init" in run("pre").stderr
    assert run("init").exit_code == 0
    starter = Path("inventory.yaml")
    starter.write_text(re.sub(r"(?m)^  # ", "  ", starter.read_text()))
    inventory = load_inventory(starter)
    assert [device.platform for device in inventory.devices] == ["cumulus", "cumulus", "infiniband"]
    assert len(inventory.volatile) == 2


@pytest.mark.parametrize(
    ("name", "cause"),
    [("", "already exists"), ("link.yaml", "already exists"), ("a.csv", "is YAML"), ("no/a.yaml", "cannot write")],
)
def test_no_file_is_replaced_or_misnamed(run, name, cause):
    Path("link.yaml").symlink_to("nowhere")
    before = Path("inventory.yaml").read_bytes(), sorted(Path().iterdir())
    refused = run(f"init {name}")
    assert (refused.exit_code, cause in refused.stderr) == (2, True)
    assert (Path("inventory.yaml").read_bytes(), sorted(Path().iterdir())) == before
