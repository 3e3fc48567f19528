"""The properties take a short cut to the judge. This holds it against the way that users go."""

import snapval
from tests.generated.model import Shape
from tests.generated.scenario import Scenario


def test_a_written_recording_is_judged_as_the_model_is(tmp_path):
    window = Scenario(Shape(leaves=3), "reboot", "device_dead", seed=1).play()
    database = tmp_path / "snapval.db"
    snapval.pre(
        "CHG1",
        inventory=window.before.write_inventory(tmp_path / "inventory.yaml"),
        expect=window.plan.statements,
        replay=window.before.write_recording(tmp_path / "pre"),
        db=database,
    )
    replayed = snapval.post("CHG1", replay=window.after.write_recording(tmp_path / "post"), db=database)

    def gist(result):
        return result.verdict, [(each.id, each.class_, each.severity) for each in result.findings]

    assert gist(replayed) == gist(window.judge())
