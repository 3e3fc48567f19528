"""What only a real process shows."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SNAPVAL = [sys.executable, "-m", "snapval"]


@pytest.mark.parametrize(("line", "written"), [("show CHG1@pre routes", []), ("post CHG1 --from post", ["CHG1.html"])])
def test_a_reader_that_stops_early_causes_no_traceback_no_pass_and_no_lost_report(run, judged, line, written):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        process = subprocess.run([*SNAPVAL, *line.split()], stdout=pipe, stderr=subprocess.PIPE, text=True)
    assert (process.returncode, process.stderr) == (1, "")
    assert [path.name for path in Path().glob("*.html")] == written
