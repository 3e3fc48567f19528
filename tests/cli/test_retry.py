import json
import shutil
from pathlib import Path

import pytest


def recording(name, *removed):
    shutil.copytree("pre", name)
    for path in map(Path(name).joinpath, removed):
        shutil.rmtree(path) if path.is_dir() else path.write_text("{")
    return name


BGP, ROUTES = "show_bgp_vrf_all_neighbors_json.txt", "show_ip_route_vrf_all_json.txt"


@pytest.fixture
def gaps(run):
    result = run(f"pre C --from {recording('first', 'leaf2', f'leaf3/{BGP}')} --expect 'shut leaf1:swp51' --title T")
    assert result.exit_code == 4
    assert "snapval pre C --retry" in result.stdout


def test_only_the_devices_with_gaps_are_read_and_every_report_says_so(run, gaps):
    assert run("pre C --retry --from pre --record again").exit_code == 0
    assert sorted(path.name for path in Path("again").iterdir()) == ["leaf2", "leaf3"]
    result = json.loads(run("post C --from post --json -").stdout)
    assert (result["verdict"], result["title"]) == ("pass", "T")
    assert result["notes"][0].startswith("The baseline of leaf2 and leaf3 was taken later than the rest")


def test_a_worse_reading_does_not_replace_a_better(run, gaps):
    assert run(f"pre --retry --from {recording('second', f'leaf3/{ROUTES}')}").exit_code == 4
    assert run(f"pre --retry --from {recording('third', 'leaf3')}").exit_code == 4
    assert "leaf3" in run("show C@pre routes").stdout
    assert "leaf2" in run("show C@pre bgp").stdout


def test_an_inventory_that_was_mended_is_taken_up(run):
    inventory = Path("inventory.yaml")
    good = inventory.read_text()
    inventory.write_text(good.replace('"frr"', '"infiniband"', 1))
    assert run("pre C --from pre").exit_code == 4
    inventory.write_text(good)
    assert run("pre C --retry --from pre").exit_code == 0
    assert run("post C --from pre").exit_code == 0


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("pre D --retry", "has no baseline"),
        ("pre C --retry --replace", "cannot go with"),
        ("pre C --retry --expect 'restart leaf1'", "another plan"),
        ("pre C --retry --limit leaf2", "cannot go with"),
    ],
)
def test_it_changes_nothing_else_about_the_change(run, gaps, line, words):
    result = run(f"{line} --from pre")
    assert result.exit_code == 2 and words in result.stderr


def test_it_is_refused_once_the_work_has_begun(run, gaps):
    run("post C --from post")
    result = run("pre C --retry --from post")
    assert result.exit_code == 2 and "the work has begun" in result.stderr
