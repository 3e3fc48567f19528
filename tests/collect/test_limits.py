"""The guard against lockout, the deadline and the bounds on output, without a network."""

import gzip
import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from snapval.collect import limits
from snapval.collect.deadline import Deadline
from snapval.collect.faults import Fault, NoAccess, Secret
from snapval.collect.lockout import MOST_REFUSALS, Lockout
from snapval.collect.ssh.linux import transcript
from snapval.collect.ssh.linux.transcript import Transcript
from tests.collect.trying import with_secrets


def offered(guard, refusing, devices=range(32)):
    """The devices that were tried, when all start at once."""
    tried = []

    def attempt(device):
        with suppress(NoAccess), guard.attempt(str(device), Deadline(60)):
            tried.append(device)
            time.sleep(0.002)
            if device in refusing:
                raise NoAccess(Fault.PASSWORD, "no", refused_login=True)

    with ThreadPoolExecutor(32) as pool:
        list(pool.map(attempt, devices))
    return tried


def test_a_password_that_some_devices_take_is_still_refused_only_a_few_times():
    guard = Lockout().password("admin", "x")
    assert len(offered(guard, refusing=(), devices=range(100, 132))) == 32
    assert len(offered(guard, refusing=range(32))) == MOST_REFUSALS


def test_fewer_refusals_stop_only_the_devices_that_gave_them():
    guard = Lockout().password("admin", "x")
    assert len(offered(guard, refusing=[4, 9])) == 32
    assert set(range(32)) - set(offered(guard, refusing=())) == {4, 9}


def test_keys_are_held_back_only_until_they_have_worked():
    assert len(offered(Lockout().until_proven("keys", 1), refusing=range(32))) == MOST_REFUSALS
    guard, together = Lockout().until_proven("keys", 1), threading.Barrier(32, timeout=60)

    def attempt(device):
        with guard.attempt(str(device), Deadline(60)):
            return together.wait()

    offered(guard, refusing=(), devices=[100])
    with ThreadPoolExecutor(32) as pool:
        assert sorted(pool.map(attempt, range(32))) == list(range(32))
    assert len(offered(guard, refusing=range(32))) == 32


def test_sudo_counts_with_logins_unless_the_password_has_logged_in():
    lockout = Lockout()
    assert lockout.sudo("admin", "x") is lockout.password("admin", "x")
    offered(lockout.password("admin", "x"), refusing=(), devices=[0])
    assert len(offered(lockout.sudo("admin", "x"), refusing=range(32))) == MOST_REFUSALS
    assert len(offered(lockout.password("admin", "x"), refusing=())) == 32


def test_queueing_does_not_use_up_a_deadline(monkeypatch):
    deadline, later = Deadline(60), time.monotonic() + 1000
    with deadline.paused():
        monkeypatch.setattr(time, "monotonic", lambda: later)
    assert deadline.run("working", lambda: "done") == "done"
    later += 61
    with pytest.raises(NoAccess, match="deadline of 60 s"):
        deadline.run("working", lambda: "done")


def test_secrets_do_not_travel_to_another_process(home, monkeypatch):
    sent = pickle.dumps(with_secrets("hunter2", "hunter3"))
    monkeypatch.setenv("SNAPVAL_PASSWORD", "its own")
    assert b"hunter" not in sent
    assert pickle.loads(sent).secrets == {Secret.PASSWORD: "its own"}


@pytest.mark.parametrize("size", [1, 7, 10_000_000])
def test_compressed_output_may_arrive_in_pieces_of_any_size(size):
    text = b"x" * 3_000_000 + b"end"
    stream, kept = f"before\n{transcript.GZIP_FOLLOWS}".encode() + gzip.compress(text), Transcript()
    for start in range(0, len(stream), size):
        kept.add(stream[start : start + size])
    kept.finish(keep=True)
    assert kept.stdout == b"before\n" + text
    assert kept.time_at(7) <= kept.time_at(len(kept.stdout))


def test_many_floods_together_take_little_more_memory_than_two(monkeypatch):
    monkeypatch.setattr(limits, "MOST_OUTPUT", 10_000)
    monkeypatch.setattr(limits, "SMALL", 100)
    floods, totals, together = [Transcript() for _ in range(32)], [], threading.Barrier(32, timeout=60)

    def flood(kept):
        together.wait()
        with pytest.raises(NoAccess, match="MiB of output"):
            while True:
                kept.add(b"x" * 100)
                totals.append(sum(len(each.stdout) for each in floods))
                time.sleep(0)
        kept.finish(keep=False)

    with ThreadPoolExecutor(32) as pool:
        list(pool.map(flood, floods))
    assert 10_000 < max(totals) <= 2 * 10_000 + 32 * 200
