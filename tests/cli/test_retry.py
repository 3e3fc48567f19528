import json
import re
import shutil
from pathlib import Path

import pytest

from tests.windows import later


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
    assert run(f"pre --retry --from {recording('second', f'leaf3/{ROUTES}', f'leaf3/{BGP}')}").exit_code == 4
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
    assert run("post C --from quiet").exit_code == 0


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


def test_a_change_since_the_first_reading_is_not_hidden(run, gaps):
    config = Path(later("pre", "second"), "leaf3", "show_running_config.txt")
    config.write_text(config.read_text().replace("router bgp", "ip nht resolve-via-default\nrouter bgp"))
    assert run("pre C --retry --from second").exit_code == 0
    result = json.loads(run(f"post C --from {later('second', 'third')} --json -").stdout)
    assert [each["devices"] for each in result["findings"] if each["class"] == "unintended"] == [["leaf3"]]


def test_a_device_that_restarted_is_not_filled_since_its_counters_would_not_fit(run, gaps):
    Path(later("pre", "second"), "leaf3", "cat_proc_uptime.txt").write_text("1.00 1.00\n")
    result = run("pre C --retry --from second")
    assert result.exit_code == 4 and "leaf3 restarted" in result.stderr
    assert "leaf3" not in run("show C@pre bgp --device leaf3").stdout


def test_a_later_clock_is_not_added_if_it_would_hide_a_session_reset(run):
    shutil.copytree("pre", "first")
    manifest = Path("first/leaf3/manifest.json")
    recorded = json.loads(manifest.read_text())
    recorded["commands"]["date_s.txt"]["exit_status"] = 1
    manifest.write_text(json.dumps(recorded))
    assert run("pre C --from first").exit_code == 4
    sessions = Path(later("pre", "second"), "leaf3", BGP)
    sessions.write_text(re.sub(r'(?<="connectionsEstablished":) *\d+', "9", sessions.read_text()))
    assert "leaf3 had a BGP session reset" in run("pre C --retry --from second").stderr
    assert run("pre C --retry --from quiet").exit_code == 0


def test_an_older_recording_fills_nothing(run, gaps):
    assert run(f"pre C --retry --from {later('pre', 'older', -5)}").exit_code == 4
    assert "leaf3" not in run("show C@pre bgp --device leaf3").stdout


@pytest.mark.parametrize("lacking", ["leaf2", f"leaf3/{BGP}"])
def test_replace_keeps_a_baseline_that_the_new_one_would_not_cover(run, judged, lacking):
    result = run(f"pre CHG1 --replace --from {recording('poorer', lacking)}")
    assert result.exit_code == 1 and lacking[:5] in result.stderr and "snapval prune CHG1" in result.stderr
    assert run("report CHG1").exit_code == 3


def test_replace_accepts_the_same_gaps(run, gaps):
    assert run("pre C --replace --from first").exit_code == 4
    assert run("pre C --replace --from pre").exit_code == 0
