"""The lab itself."""

from pathlib import Path

import pytest

from tests.lab.ethernet import EthernetLab, LabError


def test_a_lab_that_fails_to_start_leaves_nothing_and_spares_its_neighbour(ethernet_lab, monkeypatch):
    doomed = EthernetLab()
    made = []

    def fail_to_converge():
        made.extend(Path("/run/netns").glob(doomed.namespace("*")))
        made.extend(Path("/proc", file.read_text().strip()) for file in doomed.folder.glob("*/init.pid"))
        raise LabError("not converged")

    monkeypatch.setattr(doomed, "wait_converged", fail_to_converge)
    with pytest.raises(LabError, match="not converged"):
        doomed.up()
    assert len(made) == 21  # 15 namespaces, and the first process of each of 6 nodes.
    assert [path for path in [*made, doomed.folder] if path.exists()] == []
    assert ethernet_lab.failed_pings() == []
