"""Published output of real hardware. It is other people's, so it is read where it lies and is not in the checkout."""

import os
from collections import Counter
from pathlib import Path

import pytest

import snapval

CORPUS = Path(os.environ.get("SNAPVAL_CORPUS") or Path(__file__).parents[3] / "shared" / "corpus")
FILES = CORPUS / "infiniband" / "linux-infiniband-diags"
TABLES = {
    "ibstat": "ib_ports",
    "sminfo": "ib_sm",
    "ibnetdiscover": "ib_nodes",
    "iblinkinfo": "ib_links",
    "ibqueryerrors": "ib_errors",
}

pytestmark = pytest.mark.skipif(not FILES.is_dir(), reason="needs the corpus; SNAPVAL_CORPUS says where it is")


def parse(name):
    return snapval.parse("infiniband", TABLES[name.partition("_")[0]], FILES / f"{name}.txt").rows


@pytest.mark.parametrize(
    ("name", "field", "counts"),
    [
        ("ibstat_47_0_a100_all_active_0", "link_layer", {"infiniband": 8, "ethernet": 1}),
        ("ibstat_47_0_h100_all_active_1", "link_layer", {"ethernet": 12}),
        ("ibstat_47_0_h100_all_active_2", "link_layer", {"infiniband": 8, "ethernet": 1}),
        ("ibstat_47_0_h100_some_down_with_polling_1", "state", {"active": 10, "down": 2}),
        ("ibstat_47_0_some_down_0", "state", {"active": 9, "down": 3}),
        ("ibstat_47_0_some_down_1", "state", {"active": 10, "down": 2}),
        ("ibstat_cx5_nosm", "state", {"initializing": 1}),
        ("ibstat_hdr100_sriov", "rate", {100: 2}),
        ("sminfo_after_failover", "priority", {14: 1}),
        ("sminfo_master_standby", "state", {"master": 1, "standby": 1}),
        ("ibnetdiscover_f_qdr", "kind", {"switch": 2, "adapter": 4}),
        ("ibnetdiscover_hdr_director_putty", "kind", {"switch": 400, "adapter": 2328}),
        ("ibnetdiscover_hdr_selene_compute", "kind", {"switch": 666, "sharp": 666, "adapter": 3675}),
        ("ibnetdiscover_ndr_topograph", "kind", {"switch": 40, "sharp": 40, "adapter": 542}),
        ("ibnetdiscover_xdr_router_excerpt", "kind", {"router": 1}),
        ("iblinkinfo_S_hdr_could_be", "speed", {None: 35, "EDR": 4, "HDR": 2}),
        ("iblinkinfo_cx5_nosm", "state", {"initialize": 2}),
        ("iblinkinfo_ndr_head_excerpt", "speed", {"NDR": 3}),
        ("ibqueryerrors_cx5_sm", "port", {1: 2}),
        ("ibqueryerrors_fdr_saturated", "port", {1: 4, 2: 3} | dict.fromkeys((0, 3, 4, 5, 6, 7, 8), 1)),
    ],
)
def test_counts(name, field, counts):
    assert Counter(row[field] for row in parse(name)) == counts


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("sminfo_cx5_nosm", "no subnet manager answered"),
        ("sminfo_zero_guid", "GUID 0"),
        ("ibnetdiscover_truncated_topograph", "only the host itself"),
        ("ibqueryerrors_cx5_nosm", "No SM/SA found"),
    ],
)
def test_failures(name, words):
    with pytest.raises(snapval.InputError, match=words):
        parse(name)
