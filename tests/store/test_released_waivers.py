"""Waivers that the first release gave, on findings whose ids came from their titles."""

import lzma

import pytest

import snapval
from tests.store.releasing import RELEASED
from tests.store.sql import restore
from tests.windows import unpack


@pytest.fixture
def released(db):
    return restore(lzma.decompress((RELEASED / "waivers" / "002_run_key.sql.xz").read_bytes()).decode(), db)


@pytest.mark.parametrize("name", ["type5_withdrawn", "mtu_mismatch", "vni_lost"])
def test_a_waiver_still_covers_its_finding_under_its_new_id(released, tmp_path, name):
    [old] = snapval.report(name, db=released).of_class("unintended")
    result = snapval.post(name, replay=unpack(name, tmp_path / name) / "post", db=released)
    [new] = result.of_class("unintended")
    assert (result.verdict, new.waived, [waiver.finding for waiver in result.waivers]) == ("pass", True, [new.id])
    assert new.id != old.id
    assert snapval.report(f"{name}@1", db=released).verdict == "pass"
    assert any("an earlier release did not store" in each.reason for each in result.not_checked)


def test_it_does_not_cover_another_value(released, tmp_path):
    post = unpack("mtu_mismatch", tmp_path / "worse") / "post"
    for file in (post / "leaf2").glob("*.txt"):
        file.write_text(file.read_text().replace('"mtu":1500', '"mtu":1400'))
    assert snapval.post("mtu_mismatch", replay=post, db=released).verdict == "fail"
