"""Every field that is kept of a cluster's objects is accounted for, and no change of state passes."""

from tests.accounting.samples import Sample, edits_that_pass, unaccounted
from tests.judging import recorded
from tests.platforms.kubernetes.cluster import NEW, Cluster

# A capacity below what is allocatable does not occur, so amounts rise.
OPPOSITES = {"True": "False", "False": "True", "false": "true", "8": "9"}


def test_generated_objects(tmp_path):
    for side in ("pre", "post"):
        (cluster := Cluster(["gpu01", "gpu02"])).add_node_policy("storage", NEW, "gpu02")
        cluster.record(tmp_path / side / "k8s")
    (tmp_path / "inventory.yaml").write_text("devices:\n  k8s: {platform: kubernetes}\n")
    sample = Sample.recorded("kubernetes", tmp_path / "post" / "k8s", recorded(tmp_path))
    sample.answers = {each.file_name: each.mask(sample.answers[each.file_name]) for each in sample.commands}
    assert not unaccounted([sample])
    assert not edits_that_pass([sample], opposites=OPPOSITES)
