"""A finding's id does not depend on the wording of its title."""

import json

import pytest

SOURCE = """
import os

class Hot(Check):
    def changes(self, window):
        title = {1} if os.environ.get("REWORDED") else {0}
        yield Observation([subjects.device("leaf1").fact("hot")], title, items=["Temp1"])
"""


@pytest.mark.parametrize(
    "titles",
    [
        ('"leaf1 is hot"', '"leaf1 is too warm."'),
        (
            'Batch("{what} on {devices} is at {degrees}", "sensor").about(degrees=90)',
            'Batch("{devices} is too warm: {what} reads {degrees} degrees", "probe").about(degrees=90)',
        ),
    ],
    ids=["plain", "batch"],
)
def test_an_id_and_its_waiver_survive_a_new_title(run, plugin, monkeypatch, titles):
    def post():
        result = run("post C --from quiet --json -")
        (finding,) = json.loads(result.stdout)["findings"]
        return result.exit_code, finding

    plugin(SOURCE.format(*titles))
    assert run("pre C --checks mine --from pre").exit_code == 0
    exit_code, old = post()
    assert (exit_code, "too warm" in old["title"]) == (3, False)
    assert run(f"accept C {old['id']} --reason 'a fan is on order'").exit_code == 0
    monkeypatch.setenv("REWORDED", "yes")
    exit_code, new = post()
    assert "too warm" in new["title"]
    assert (exit_code, new["id"], new["waiver"]["reason"]) == (0, old["id"], "a fan is on order")
