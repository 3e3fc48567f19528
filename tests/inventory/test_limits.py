import os
from pathlib import Path

import pytest

from snapval import settings
from snapval.errors import InputError
from snapval.inventory import ansible_command, files, values, yaml_nodes
from snapval.inventory.formats import load_inventory
from snapval.plan import plan, read_plan
from snapval.settings import Settings

READERS = [load_inventory, read_plan, Settings]
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize("read", READERS)
def test_an_endless_file_is_refused(read):
    with pytest.raises(InputError, match=r"/dev/zero: .* is too large: the limit is \d+ MB"):
        read(Path("/dev/zero"))


@pytest.mark.parametrize("read", READERS)
def test_a_pipe_with_no_writer_is_not_waited_for(read, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="nothing was written to this pipe"):
        read(tmp_path / "pipe")


def test_a_pipe_from_the_shell_is_read():
    reading, writing = os.pipe()
    os.write(writing, b"devices: {leaf1: {platform: frr}}")
    os.close(writing)
    assert load_inventory(Path(f"/dev/fd/{reading}")).devices[0].name == "leaf1"
    os.close(reading)


@pytest.mark.parametrize("read", [load_inventory, Settings])
@pytest.mark.parametrize(
    ("content", "message"),
    [(ALIASES, "line 20: too many values"), ("- " * 100_000, "nest too deeply")],
    ids=["aliases", "nesting"],
)
def test_yaml_that_is_small_only_on_disk(write, read, content, message):
    with pytest.raises(InputError, match=message):
        read(write("file.yaml", content))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("site.ini", "[a]\nleaf[1:999999999999]", "line 2: the ranges make too many devices"),
        ("site.yml", "a:\n  hosts:\n    r[1:100]-[a:z]-[001:100]:", "line 3: the ranges make too many devices"),
        ("site.ini", "[a]\nleaf[4:1]", "line 2: a range runs backwards"),
        ("site.ini", "a ansible_host=x\n[b]\na ansible_host='x'\na v=1 ansible_host=y", "line 4: 'a' appears twice"),
    ],
)
def test_what_ansible_is_not_even_asked(write, name, content, message):
    with pytest.raises(InputError, match=message):
        load_inventory(write(name, content))


@pytest.mark.parametrize(
    ("name", "start", "row"),
    [
        ("a.yaml", "devices:\n", " d%d: {platform: frr}\n"),
        ("a.csv", "name,platform\n", "d%d,frr\n"),
        ("hosts.yaml", "", "d%d: {platform: frr}\n"),
    ],
)
def test_the_number_of_devices_is_limited(write, monkeypatch, name, start, row):
    monkeypatch.setattr(values, "MOST_DEVICES", 2)
    assert len(load_inventory(write(name, start + row % 1 + row % 2)).devices) == 2
    with pytest.raises(InputError, match="too many devices: the limit is 2"):
        load_inventory(write(name, start + row % 1 + row % 2 + row % 3))


def test_too_many_devices_are_refused_before_the_rest_is_parsed(write, monkeypatch):
    monkeypatch.setattr(yaml_nodes, "MOST_ENTRIES", 2)
    with pytest.raises(InputError, match="line 4: too many devices or other entries: the limit is 2"):
        load_inventory(write("a.yaml", "devices:\n a:\n b:\n c:\n d:\n e: ["))


def test_the_manual_states_each_limit():
    page = (Path(__file__).parents[2] / "docs/inventory.md").read_text().partition("## Limits")[2]
    sizes = [f"{module.MOST_MEGABYTES} MB" for module in (files, plan, settings)]
    counts = [values.MOST_DEVICES, plan.MOST_STATEMENTS, yaml_nodes.MOST_VALUES, yaml_nodes.DEEPEST]
    stated = [*sizes, *(f"{number:,} " for number in counts), f"{ansible_command.TIMEOUT} s"]
    assert [limit for limit in stated if limit not in page] == []
