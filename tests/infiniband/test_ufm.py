"""UFM over real HTTPS, alone and against other sources. The replies are ours, and the lines are model-labelled."""

import re
from dataclasses import replace as with_fields
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from snapval import state
from snapval.attachments.files import Attachment
from snapval.attachments.sources import read_attachments
from snapval.collect.collector import Collector, Watcher
from snapval.collect.live import Live
from snapval.collect.recording.replay import Replay
from snapval.fabric import Fabric
from snapval.fabric.infiniband.ufm_pairs import Pair
from snapval.inventory import Device, Inventory
from snapval.judge.standing import readiness
from snapval.platforms import platform
from snapval.platforms.commands import Output
from snapval.platforms.platform import Outputs, Unreadable
from snapval.platforms.ufm.pair import read_pair
from snapval.state.watches import Watch
from tests.infiniband.recorded import assert_objections, objections, window
from tests.infiniband.sources import KEY, NEW, Subnet
from tests.infiniband.test_corpus import CORPUS
from tests.infiniband.ufm_server import PASSWORD, SLOW, TOKEN, make_certificate, serving
from tests.judging import Staged
from tests.lab.requirements import require_programs


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    require_programs({"openssl": "openssl"})
    return make_certificate(tmp_path_factory.mktemp("tls"))


class Ufm:
    def __init__(self, server, certificate, name="quiet"):
        self.server, self.recorded = server, window(name)
        access = {"api_port": server.server_port, "ca_file": str(certificate), "timeout": 60}
        self.device = Device(name="ufm", host="127.0.0.1", platform="ufm", **access)

    def subnet(self):
        return Subnet(self.recorded.before)

    def read(self, replies=None, record=None, **settings):
        self.server.replies = replies or self.subnet().replies()
        collector = Collector(Live(), self.recorded.before.pool, Watcher(), record=record)
        return collector.snapshot([replace(self.device, **settings)])

    def window(self, after, before=None):
        return Staged(self.read(before), self.read(after), Inventory(devices=(self.device,)))


@pytest.fixture
def token(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("SNAPVAL_UFM_TOKEN", TOKEN)


@pytest.fixture
def ufm(certificate, token):
    with serving(certificate, {}) as server:
        yield Ufm(server, certificate)


def test_a_quiet_window_with_several_pages(ufm, tmp_path):
    assert_objections(ufm.window(None).judge())
    assert "/ufmRestV3/resources/links?page_number=2&rpp=1000000000" in ufm.server.requests
    live = ufm.read(record=tmp_path)
    kept = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"subnet_prefix" in kept and KEY.encode() not in kept and TOKEN.encode() not in kept
    assert Collector(Replay(tmp_path), live.pool, Watcher()).snapshot([ufm.device]).devices == live.devices


def test_a_password(ufm, monkeypatch):
    monkeypatch.delenv("SNAPVAL_UFM_TOKEN")
    monkeypatch.setenv("SNAPVAL_PASSWORD", PASSWORD)
    assert "SNAPVAL_UFM_PASSWORD" in ufm.read(api_username="admin").devices["ufm"].unreachable
    assert ufm.server.requests == []
    monkeypatch.setenv("SNAPVAL_UFM_PASSWORD", PASSWORD)
    assert ufm.read(api_username="admin").has("ufm", state.IB_LINKS)


def test_a_refused_token_is_sent_once_to_only_a_few(ufm, monkeypatch):
    monkeypatch.setenv("SNAPVAL_UFM_TOKEN", "wrong")
    devices = [replace(ufm.device, name=f"ufm{number}") for number in range(6)]
    states = Collector(Live(), state.Pool(), Watcher()).read(devices)
    assert len(ufm.server.requests) == sum("HTTP 401" in each.unreachable for each in states.values()) == 3


def test_a_token_is_not_quoted(ufm, monkeypatch):
    monkeypatch.setenv("SNAPVAL_UFM_TOKEN", "two\nlines")
    assert ufm.read().devices["ufm"].unreachable == "SNAPVAL_UFM_TOKEN is not one line of plain text"


def test_a_bad_certificate_is_sent_nothing(ufm, tmp_path):
    for settings in ({"ca_file": None}, {"ca_file": str(make_certificate(tmp_path))}):
        assert "certificate is not trusted" in ufm.read(**settings).devices["ufm"].unreachable
    assert "does not exist" in ufm.read(ca_file=str(tmp_path / "none")).devices["ufm"].unreachable
    assert ufm.server.requests == []


def test_a_slow_reply_meets_the_deadline(ufm):
    assert "0.5 s" in ufm.read({"/app/ufm_version": SLOW}, timeout=0.5).devices["ufm"].unreachable


@pytest.mark.parametrize("reply", [500, 302, {}, b"<html>", b'[{"guid": "'], ids=str)
def test_a_bad_reply_is_a_gap(ufm, reply):
    good, before = ufm.subnet().replies(), ufm.read()
    paths = {"500": good, "{}": good.keys() - {"/app/sharp/resources"}}.get(str(reply), ["/resources/links"])
    for path in paths:
        result = Staged(before, ufm.read(good | {path: reply}), Inventory(devices=(ufm.device,))).judge()
        assert result.verdict == "inconclusive", (path, objections(result))
    assert not any("elsewhere" in each for each in ufm.server.requests)


def test_a_short_list_is_a_gap(ufm):
    good = ufm.subnet().replies()
    links = {"total_resources": len(good["/resources/links"]), "data": good["/resources/links"][1:]}
    for short in (
        {"/resources/links": links},
        {"/resources/ports": good["/resources/ports"][1:]},
        {"/resources/links": []},
    ):
        assert ufm.window(good | short).judge().verdict == "inconclusive"


def test_upgrades(ufm):
    subnet = ufm.subnet()
    subnet.firmware["leaf02"] = NEW
    staged = ufm.window(subnet.replies("6.24.1-2"))
    assert_objections(staged.judge("upgrade ufm to 6.24.1-2", f"upgrade leaf02 to {NEW}"))
    assert_objections(staged.judge(), "unintended: ufm went from", "unintended: The firmware of leaf02")
    assert_objections(ufm.window(None).judge("restart leaf02"), "missing: .*leaf02 did not restart")


def test_a_flap_and_rising_errors_need_no_alarm(ufm):
    subnet = ufm.subnet()
    subnet.counters[subnet.guid("leaf02"), 9] = {"LinkDownedCounter": 1}
    subnet.counters[subnet.guid("leaf03"), 2] = {"SymbolErrorCounter": 5000}
    staged = ufm.window(subnet.replies())
    errors = "unintended: Link leaf03:2 .* rising physical errors"
    assert_objections(staged.judge(), errors, "unintended: Link leaf02:9")
    assert_objections(staged.judge("bounce leaf02:9"), errors)


def test_counters_that_ufm_does_not_give_are_a_gap(ufm):
    replies, session = ufm.subnet().replies(), "/monitoring/session/0/data"
    (sample,) = replies[session].values()
    sample["Ports"].popitem()
    assert_objections(ufm.window(replies).judge(), "unverified: ufm could not read every port's error counters")
    assert_objections(ufm.window(replies | {session: 404}).judge(), "unverified: ufm did not give ib_errors")


def test_a_standby_that_only_ufm_names_is_not_relied_on(ufm):
    fabric, inventory = Fabric(ufm.read()), Inventory(devices=(ufm.device,))
    assert_objections(readiness(fabric, inventory, ["sm01"], hitless=False), "unverified: Only UFM says that sm02")
    assert_objections(readiness(fabric, inventory, ["sm02"], hitless=False))


def test_a_lone_ufm_takes_the_subnet_manager_with_it(ufm):
    subnet = ufm.subnet()
    subnet.managers = [each for each in subnet.managers if each.state == "master"]
    result = readiness(Fabric(ufm.read(subnet.replies())), Inventory(devices=(ufm.device,)), ["ufm"], hitless=False)
    assert_objections(result, "unintended: Taking out ufm would leave the subnet without a subnet manager")


def test_a_failover_of_the_manager_and_a_refusal_of_its_settings(ufm):
    staged = ufm.window(Subnet(window("failover").after).replies(), Subnet(window("failover").before).replies())
    assert_objections(staged.judge("failover sm to sm02"))
    assert_objections(staged.judge(), "unintended: The subnet manager failed over from sm01 to sm02")
    refused = ufm.window(ufm.subnet().replies() | {"/app/smconf": 403})
    assert_objections(refused.judge(), "unverified: ufm did not give ib_sm_settings.*HTTP 403")
    cut = ufm.window(ufm.subnet().replies() | {"/app/smconf": b'{"sm_key": "%s' % KEY.encode()})
    assert_objections(cut.judge(), "unverified: ufm did not give ib_sm_settings.*is empty or damaged$")


def test_alarms_and_unhealthy_ports(ufm):
    before, after = ufm.subnet(), ufm.subnet()
    switch = before.guid("leaf02")[2:]

    def alarm(kind, name, place, count=1, key="object_name"):
        return {"event_type": kind, "name": name, key: place, "severity": "Warning", "event_count": count}

    before.alarms = [alarm(110, "Symbol Error", f"{switch}_3", key="related_object_name")]
    after.alarms = [alarm(110, "Symbol Error", f"{switch}_3")]
    assert_objections(ufm.window(after.replies(), before.replies()).judge())
    after.alarms = [alarm(110, "Symbol Error", f"{switch}_3", 2), alarm(394, "Module status FAULT", switch)]
    after.alarms.append(alarm(112, "Link Downed", f"{switch}_9"))
    after.unhealthy = [{"UnhealthyGUID": switch, "UnhealthyPortNumber": 2, "Condition": ["FLAPPING"]}]
    after.firmware["leaf02"] = NEW
    found = ("'Symbol Error' for .*leaf02:3", "'Module status FAULT' for .*leaf02", "leaf02:2 unhealthy: FLAPPING")
    result = ufm.window(after.replies(), before.replies()).judge("upgrade leaf02")
    assert_objections(result, *(f"unintended: .*{each}" for each in found))


def _by_each_source(ufm, recorded):
    subnet = Subnet(recorded)
    files = read_attachments([Attachment("db_csv", subnet.db_csv())], recorded.pool)
    # UFM's totals began before the ports' counters were last cleared.
    subnet.counters[subnet.guid("leaf03"), 2] = {"SymbolErrorCounter": 5000}
    by_ufm = ufm.read(subnet.replies())
    return {
        "discoverer": recorded,
        "ibdiagnet": with_fields(recorded, devices=files),
        "ufm": by_ufm,
        "all": recorded.updated({**files, **by_ufm.devices}),
    }


def test_any_source_may_follow_any_other(ufm):
    ufm.recorded = window("adapter_moved")
    befores, afters = (_by_each_source(ufm, side) for side in (ufm.recorded.before, ufm.recorded.after))

    def changes(before, after):
        result = Staged(before, after, Inventory(devices=())).judge()
        return [
            each
            for each in objections(result)
            if not each.startswith("unverified") or re.search("its work|be seen", each)
        ]

    expected = changes(befores["discoverer"], afters["discoverer"])
    assert len(expected) == 1
    found = {(one, other): changes(befores[one], afters[other]) for one in befores for other in afters}
    assert {sources: each for sources, each in found.items() if each != expected} == {}


def test_every_field_is_declared(ufm):
    replies = ufm.subnet().replies()
    commands = {each for reader in platform("ufm").readers for each in reader.commands if each.text.startswith("/")}
    for command in commands:
        leaves = command.fields.leaves(replies[command.text.partition("?")[0]])
        assert [path for path, kind, _ in leaves if kind is None] == []


@pytest.mark.skipif(not (CORPUS / "ai/ufm").is_dir(), reason="needs the corpus; SNAPVAL_CORPUS says where it is")
@pytest.mark.parametrize("layout", ["pacemaker1", "pacemaker2"])
def test_real_output_of_a_pair(layout):
    text = (CORPUS / f"ai/ufm/operator-ha/ufm_ha_cluster_status_{layout}.txt").read_text()

    def problems(said):
        session = SimpleNamespace(run=lambda commands: [Output(said.encode())])
        (row,) = read_pair(Outputs(session, platform("ufm")))
        assert (row.role, row.master, row.nodes) == ("master", "ufm01", ("ufm01", "ufm02"))
        return list(dict(Pair({"ufm01": row}).problems()))

    assert problems(text) == []
    assert problems(text.replace("Online: [ ufm01 ufm02 ]", "Node ufm02: standby\nOnline: [ ufm01 ]")) == ["offline"]
    assert problems(text.replace("Started ufm01", "Stopped", 1)) == ["stopped"]
    assert problems(text.replace("Connected", "SyncSource")) == ["sync"]
    with pytest.raises(Unreadable, match="cut short"):
        problems(text[: text.index("PEER_DISK_STATE")])


def test_the_restart_of_a_switch_outside_the_inventory_is_held_to_the_watch(ufm):
    before, after = ufm.subnet().replies(), ufm.subnet().replies()
    for replies, uptime in ((before, "9d 1h 2m 3s"), (after, "5s")):
        next(each for each in replies["/resources/systems"] if each["system_name"] == "leaf02")["uptime"] = uptime
    long_ago = Watch(1, 2, 2, True, (), (), False)
    result = ufm.window(after, before).judge("restart leaf02", "lose at most 1s", watches=[long_ago])
    assert_objections(result, "unverified: .*leaf02 restarted while nothing was watched")


@pytest.mark.parametrize("plan", [[], ["remove device ufm"]])
def test_an_unreachable_ufm_is_one_gap(ufm, tmp_path, plan):
    read, unread = ufm.read(), ufm.read(ca_file=str(tmp_path / "none"))
    for sides in ((read, unread), (unread, read)):
        result = Staged(*sides, Inventory(devices=(ufm.device,))).judge(*plan)
        (gap,) = [each.title for each in result.of_class("unverified") if each.check == "collection"]
        assert gap.startswith("ufm could not be read")
