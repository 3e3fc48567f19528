"""Every field of MLNX-OS's and Onyx's output is accounted for, and no change of state passes."""

import pytest

from tests.accounting.samples import Sample, edits_that_pass, unaccounted
from tests.infiniband.recorded import Recording
from tests.infiniband.test_corpus import CORPUS
from tests.platforms.mlnxos.switch import LINKED, answers, ethernet, ib_port, version
from tests.platforms.mlnxos.test_upgrades import staged


def _without_link(port):
    return "Down" in (port.get("Logical port state"), port.get("Operational state"))


OF_A_LINK = ("Speed", "Width", "Actual speed", "Operational Fec", "Width reduction mode", "Operational state")
INERT = dict.fromkeys(OF_A_LINK, _without_link) | {
    "Supported speeds": lambda port: port.get("Operational state") == "Down",
    "module": lambda row: row["module"] == "SYSTEM",
}
# Ports without a link are left out, so that no edit gives an active port their blank values.
INFINIBAND = answers() | {"show interfaces ib": "".join(ib_port(f"IB1/{number}") for number in LINKED)}


@pytest.mark.parametrize(
    "said", [INFINIBAND, {"show version": version(), "show interfaces ethernet | json-print": ethernet()}]
)
def test_written_output(tmp_path, said):
    name = "leaf02" if "show guids" in said else "onyx1"
    window = staged(Recording("quiet", tmp_path), said, said, name=name)
    samples = [Sample.recorded("mlnxos", tmp_path / "post" / name, window)]
    assert not unaccounted(samples)
    # Discovery still shows a port that the switch's list leaves out.
    assert not edits_that_pass(samples, INERT | {"name": lambda port: True})


@pytest.mark.skipif(not CORPUS.is_dir(), reason="needs the corpus; SNAPVAL_CORPUS says where it is")
def test_the_corpus():
    samples = [Sample.recorded("mlnxos", folder) for folder in sorted(CORPUS.glob("onyx/*/"))]
    for path in sorted(CORPUS.glob("infiniband/mlnx-os/show_*.txt")):
        name = "show_interfaces_ib.txt" if "interfaces_ib" in path.name else path.name
        samples.append(Sample(path.name, "mlnxos", {name: path.read_bytes()}))
    assert not unaccounted(samples)
    assert not edits_that_pass(samples, INERT)
