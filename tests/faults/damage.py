"""Ways to damage a command's output, and everything that is done with the rows which come of it."""

import json
import re
from dataclasses import replace
from datetime import UTC, datetime

from snapval.collect.compact import Intake
from snapval.collect.workers.dispatch import _reading
from snapval.fabric import Fabric
from snapval.inventory import Inventory
from snapval.judge.standing import brief
from snapval.reports import FORMATS, render
from snapval.state import DeviceState, Pool, Snapshot, Status
from snapval.store import Change, Store
from tests import judging
from tests.infiniband import recorded

_WORDS = [
    *("", "0", "-1", "9" * 30, "1-99999999999", "1e999", "nan", "N/A", "?", "up", "down", "default", "\u0663", "\x00"),
    *("999.1.1.1", "10.0.0.1/99", "::", "0.0.0.0/0", "fe80::1%x", "a:b", "{0}%s", "'\"<b>;", "a\nb", "x" * 3000),
]
_VALUES = [*_WORDS, None, True, 0, -1, 2**63, 10**30, 1e308, 1.5, [], {}, [None], [[]], {"": {}}, "\ud800"]


def damaged(output, rng):
    if output.lstrip()[:1] in (b"{", b"[") and rng.random() < 0.7:
        try:
            return _with_another_value(json.loads(output), rng)
        except ValueError:
            pass  # Several documents, or none.
    lines, at = output.splitlines(keepends=True), rng.randrange(len(output))
    line, word = rng.randrange(len(lines)), rng.choice([*re.finditer(rb"[\w.:/-]+", output)] or [re.match(b"", b"")])
    ways = [
        lambda: output[: word.start()] + rng.choice(_WORDS).encode() + output[word.end() :],
        lambda: output.replace(word[0], rng.choice(_WORDS).encode()),
        lambda: output[:at] + rng.randbytes(2) + output[at + 1 :],
        lambda: output[:at] + output[at + rng.randrange(1, 200) :],
        lambda: b"".join(lines[:line] + lines[line + 1 :]),
        lambda: b"".join([*lines[:line], rng.choice(lines), *lines[line:]]),
    ]
    return rng.choices(ways, weights=[5, 3, 1, 1, 1, 1])[0]()


def _with_another_value(document, rng):
    places, containers = [], [document]
    for container in containers:
        for key in container if isinstance(container, dict) else range(len(container)):
            places.append((container, key))
            if isinstance(container[key], dict | list):
                containers.append(container[key])
    if not places:
        return json.dumps(rng.choice(_VALUES)).encode()
    (container, key), way = rng.choice(places), rng.random()
    if way < 0.15:
        del container[key]
    elif way < 0.3 and isinstance(container, dict):
        container[rng.choice(_WORDS)] = container.pop(key)
    elif way < 0.3:
        container.append(container[key])
    else:
        container[key] = rng.choice(_VALUES)
    return json.dumps(document).encode()


def misread(sample, reader, rng, tries):
    """The table from damaged output: other rows than the true ones if so many tries give any, or else the last try."""
    whole = read = sample.read(reader)
    names = sample.sources(reader)
    for _ in range(tries if names else 0):
        name = rng.choice([names[0], rng.choice(names)])
        read = sample.but(name, damaged(sample.answers[name].stdout, rng)).read(reader)
        assert read.status is Status.COLLECTED or (read.reason and not read.rows)
        if read.status is Status.COLLECTED and read.rows != whole.rows:
            break
    return read


def window_of(sample, before, after):
    """The device with these tables, in its recorded fabric or else beside a twin."""
    device = sample.device
    if device.platform in ("frr", "cumulus", "sonic", "infiniband"):
        around = recorded.window("quiet") if device.platform == "infiniband" else judging.window("quiet")
        empty, inventory = around.before, around.inventory
    else:
        empty = Snapshot(Pool(), {}, datetime(2025, 1, 1, tzinfo=UTC), "noc")
        inventory = Inventory(devices=(device, judging.changed(device, name="twin")))
    inventory = judging.changed(inventory, volatile=("prefixes 10.200.0.0/16",))
    intake = Intake(empty.pool)
    first, second = (
        DeviceState(device.platform, None, {each.table.name: _reading(each.compacted(), intake) for each in tables})
        for tables in (before, after)
    )
    empty = empty if empty.devices else empty.updated({"twin": first})
    return judging.Staged(empty.updated({device.name: first}), empty.updated({device.name: second}), inventory)


def follow_through(window, name, db):
    """Judge the window both ways, store it, read it back and report it. Returns what the checks could not cope with."""
    judgement = window.judgement()
    back = replace(window, before=window.after, after=window.before)
    results = [back.judge(f"upgrade {name}"), brief(Fabric(window.after), "C", "C@pre", window.inventory, back.plan())]
    with Store.open(db, create=True) as store:
        store.add_baseline(Change("C", None, window.inventory, ()), window.after, judgement, replace=True)
        loaded, stored = store.snapshot("C", 0, window.after.pool), store.judgement("C", 0).result
    assert loaded.devices == window.after.devices
    assert all(render(stored, each) for each in FORMATS)
    return [each.title for result in (stored, *results) for each in result.findings if "could not do" in each.title]
