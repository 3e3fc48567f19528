import json
from pathlib import Path

import pytest

from snapval.inventory.formats import load_inventory


@pytest.fixture
def site(run):
    """The recorded switches, and a server."""
    rows = [f"{device.name},frr,switches" for device in load_inventory(Path("inventory.yaml")).devices]
    Path("site.csv").write_text("\n".join(["name,platform,groups", *rows, "web1,,servers"]))


def test_a_server_is_refused_unless_it_is_left_out(run, site):
    for limit in ("", "--limit 'leaf*,servers'"):
        refused = run(f"pre CHG1 -i site.csv --from pre {limit}")
        assert refused.exit_code == 2
        assert "device web1: no platform" in refused.stderr
    assert run("pre CHG1 -i site.csv --from pre --limit switches").exit_code == 0
    result = json.loads(run("post CHG1 -i site.csv --from quiet --json -").stdout)
    assert result["verdict"] == "pass"
    assert ["web1"] in [each["devices"] for each in result["not_checked"]]


def test_a_retry_minds_only_the_devices_that_it_reads(run, site):
    Path("some").mkdir()
    Path("some/leaf1").symlink_to("../pre/leaf1")
    assert run("pre CHG1 -i site.csv --from some --limit leaf1,leaf2").exit_code == 4
    good = Path("site.csv").read_text()
    Path("site.csv").write_text(good.replace("leaf2,frr", "leaf2,"))
    assert "device leaf2: no platform" in run("pre CHG1 --retry --from pre").stderr
    Path("site.csv").write_text(good)
    assert run("pre CHG1 --retry --from pre").exit_code == 0
