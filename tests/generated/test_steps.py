"""`ready` and a step, which read only what they need, say what a full reading would."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from hypothesis import assume, event, given
from hypothesis import strategies as st

import snapval
from snapval.fabric import Fabric
from snapval.judge.standing import readiness
from snapval.state import Pool
from snapval.store import BASELINE, Store
from tests.generated.faults import FAULTS
from tests.generated.live import LiveModel
from tests.generated.planned_work import WORK
from tests.generated.strategies import examples, scenarios
from tests.generated.test_properties import played


def gist(result):
    return result.verdict, [(each.id, each.class_, each.severity) for each in result.findings]


@examples(6)
@given(scenarios([None, *WORK], [None, None, *FAULTS]), st.data())
def test_a_step_and_ready_agree_with_a_full_reading(scenario, data):
    window = played(scenario)
    assume(window.before.inventory == window.after.inventory)
    source, device = LiveModel(window.before), data.draw(st.sampled_from(sorted(window.before.sessions)))
    with TemporaryDirectory() as name, patch("snapval.workflow.context.Live", lambda: source):
        folder = Path(name)
        options = {"inventory": window.before.write_inventory(folder / "inventory.yaml"), "db": folder / "lean.db"}
        # `configure` lets any device be the step's.
        snapval.pre("CHG", expect=[*window.plan.statements, f"configure {device}"], **options)
        full = options | {"db": shutil.copy(options["db"], folder / "full.db")}
        source.moment = window.after
        ready = snapval.ready(device, **options)
        step = snapval.post("CHG", done=device, **options)
        event("reused" if any("not read again" in note for note in step.notes) else "all read")

        assert gist(step) == gist(snapval.post("CHG", done=device, record=folder / "recording", **full))
        with Store.open(full["db"]) as store, Store.open(options["db"]) as lean:
            pool = Pool()
            before, after = (store.snapshot("CHG", number, pool) for number in (BASELINE, 1))
            assert lean.snapshot("CHG", 1, pool).devices == after.devices
        whole = readiness(Fabric.pair(before, after)[1], window.after.inventory, [device], hitless=False)
        assert gist(ready) == gist(whole)
        assert ready.predictions == whole.predictions
