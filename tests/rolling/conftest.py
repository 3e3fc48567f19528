import pytest

from snapval.workflow import converge
from snapval.workflow.context import Context
from tests.rolling.model import Model, ModelCollector


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("SNAPVAL_DB", "SNAPVAL_INVENTORY", "SNAPVAL_PASSWORD"):
        monkeypatch.delenv(variable, raising=False)


@pytest.fixture
def build(tmp_path, monkeypatch):
    """Makes a model of a fabric, which snapval then reads and tells the time by."""

    def make(*arguments):
        model = Model(*arguments)

        monkeypatch.setattr(Context, "collector", lambda _self, _inventory, pool, *_: ModelCollector(model, pool))
        monkeypatch.setattr(converge, "time", model)
        model.write_inventory(tmp_path / "inventory.yaml")
        return model

    return make


@pytest.fixture
def fabric(build):
    """Two spines and four leaves."""
    return build()
