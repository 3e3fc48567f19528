import os
import shlex
import shutil
from contextlib import chdir

import pytest
from click.testing import CliRunner

from snapval.cli import cli
from tests.windows import later, unpack


def invoke(line):
    return CliRunner().invoke(cli, shlex.split(line), prog_name="snapval", catch_exceptions=False)


@pytest.fixture(scope="session")
def window(tmp_path_factory):
    """leaf1:swp51 is shut between pre/ and post/. judged.db has it as CHG1, unplanned, with one post."""
    folder = unpack("uplink_down", tmp_path_factory.mktemp("window"))
    later(folder / "pre", folder / "quiet")
    with chdir(folder):
        assert invoke("pre CHG1 --from pre -i inventory.yaml --db judged.db").exit_code == 0
        assert invoke("post CHG1 --from post --db judged.db").exit_code == 3
    return folder


@pytest.fixture
def run(window, tmp_path, monkeypatch):
    """Runs a command line in a folder with inventory.yaml, pre/, post/ and quiet/ (pre/ a minute later)."""
    for name in [name for name in os.environ if name.startswith("SNAPVAL_")]:
        monkeypatch.delenv(name)
    shutil.copy(window / "inventory.yaml", tmp_path)
    for side in ("pre", "post", "quiet"):
        (tmp_path / side).symlink_to(window / side)
    monkeypatch.chdir(tmp_path)
    return invoke


@pytest.fixture
def judged(window, tmp_path):
    return shutil.copy(window / "judged.db", tmp_path / "snapval.db")
