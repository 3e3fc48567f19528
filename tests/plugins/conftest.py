from textwrap import dedent

import pytest

from snapval.state import TABLES
from tests.cli.conftest import run, window  # noqa: F401 (they are fixtures)

IMPORTS = "from snapval.api import *\nfrom snapval.state import *\nfrom msgspec import Struct\n"


@pytest.fixture(autouse=True)
def forget_plugin_tables():
    known = set(TABLES)
    yield
    for name in TABLES.keys() - known:
        del TABLES[name]


@pytest.fixture
def plugin(tmp_path):
    """Writes a file into the folder `mine`."""

    def write(source, name="own"):
        (tmp_path / "mine").mkdir(exist_ok=True)
        (tmp_path / "mine" / f"{name}.py").write_text(IMPORTS + dedent(source))

    return write
