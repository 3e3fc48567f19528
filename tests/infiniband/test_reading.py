"""Which commands a host is given, and what their output parses to."""

from pathlib import Path

import pytest

import snapval
from snapval.collect.device import read_table
from snapval.platforms import platform
from snapval.platforms.commands import NOT_FOUND, Output
from snapval.platforms.host import ADAPTER_READERS
from snapval.platforms.infiniband.discovery import parse_discovery, parse_links
from snapval.platforms.infiniband.opensm import PROCESSES
from snapval.platforms.platform import Outputs
from snapval.state import Status
from tests.infiniband.recorded import Recording, host


class Scripted:
    """A host that answers each command from the file of a recording, whichever port it is asked from."""

    def __init__(self, folder, ibstat):
        self._folder, self._ibstat = Path(folder), ibstat
        self.batches = []

    def run(self, commands):
        self.batches.append(commands)
        return [self._answer(command) for command in commands]

    def _answer(self, command):
        if command.text == "ibstat":
            return Output(self._ibstat.encode())
        path = self._folder / command.file_name
        return Output(path.read_bytes()) if path.exists() else Output(b"", exit_status=NOT_FOUND)

    def read(self):
        declared = platform("infiniband")
        outputs = Outputs(self, declared, host("sm01", discover=True, pkeys=True))
        readers = (
            reader for reader in declared.readers if reader not in ADAPTER_READERS and reader.is_wanted(outputs.device)
        )
        return {reader.table.name: read_table(reader, outputs) for reader in readers}

    @property
    def commands(self):
        return [command for batch in self.batches for command in batch]


@pytest.fixture(scope="module")
def sm01(tmp_path_factory):
    return Recording("quiet", tmp_path_factory.mktemp("quiet")).folder / "pre" / "sm01"


def adapter(sm01, name, guid="d00011", layer="InfiniBand", state="Active"):
    text = (sm01 / "ibstat.txt").read_text().replace("ibsim0", name).replace("layer: IB", f"layer: {layer}")
    return text.replace("d00011", guid).replace("d00010", guid[:-1] + "0").replace("Active", state)


def test_a_subnet_is_discovered_once_from_a_port_that_is_on_it(tmp_path):
    sm01 = Recording("ftree_resweep", tmp_path).folder / "pre" / "sm01"
    ports = [
        adapter(sm01, "mlx5_0", "eeeee1", layer="Ethernet"),
        adapter(sm01, "mlx5_1", "ddddd1", state="Down"),
        adapter(sm01, "mlx5_2"),
        adapter(sm01, "mlx5_3", "c00101"),
    ]
    session = Scripted(sm01, "".join(ports))
    assert {table.status for table in session.read().values()} == {Status.COLLECTED}
    assert [each.text for each in session.commands if "discover" in each.text] == ["ibnetdiscover -C mlx5_2 -P 1"]
    assert [each.text for each in session.commands if "dump_fts" in each.text] == ["dump_fts -n -C mlx5_2 -P 1"]
    assert not [each for each in session.commands if "mlx5_0" in each.text or "mlx5_1" in each.text]


def test_a_port_on_another_subnet_discovers_that_too(sm01):
    session = Scripted(sm01, adapter(sm01, "mlx5_0") + adapter(sm01, "mlx5_1", "fffff1"))
    session.read()
    assert [each.text for each in session.commands if each.text.startswith("iblinkinfo")] == [
        "iblinkinfo -l -C mlx5_0 -P 1",
        "iblinkinfo -l -C mlx5_1 -P 1",
    ]


def test_partitions_cost_one_round_trip_and_only_ibstat_and_ps_go_without_sudo(sm01):
    session = Scripted(sm01, adapter(sm01, "mlx5_0"))
    assert len({row.guid for row in session.read()["ib_pkeys"].rows}) == 18
    assert [len(batch) for batch in session.batches if "pkeys" in batch[0].text] == [18]
    assert [each.text for each in session.commands if not each.privileged] == ["ibstat", PROCESSES.text]
    assert not {"-k", "-K", "-R"} & {word for each in session.commands for word in each.text.split()}


@pytest.mark.parametrize("name", ["mlx5_0; true", "$(true)", "-k", "a b"])
def test_an_odd_adapter_name_never_reaches_a_command(sm01, name):
    session = Scripted(sm01, adapter(sm01, name))
    assert "not safe" in session.read()["ib_nodes"].reason
    assert [each.text for each in session.commands if name in each.text] == []


@pytest.mark.parametrize(
    ("table", "file", "rows"),
    [
        ("ib_ports", "ibstat", 1),
        ("ib_sm", "sminfo", 1),
        ("ib_nodes", "ibnetdiscover", 24),
        ("ib_links", "iblinkinfo_l", 90),
        ("ib_errors", "ibqueryerrors_skip_sl", 4),
        ("ib_pkeys", "smpquery_pkeys_12", 2),
    ],
)
def test_saved_output_parses_whole_or_not_at_all(sm01, tmp_path, table, file, rows):
    whole = sm01 / f"{file}.txt"
    assert len(snapval.parse("infiniband", table, whole).rows) == rows
    text = whole.read_text()
    for cut in (len(text) // 2, text.rfind("\n", 0, len(text) // 2) + 1):
        (tmp_path / "half.txt").write_text(text[:cut])
        with pytest.raises(snapval.InputError):
            snapval.parse("infiniband", table, tmp_path / "half.txt")


@pytest.mark.parametrize(
    ("shown", "speed"),
    [
        ("2.5 Gbps", "SDR"),
        ("10.0 Gbps", "QDR"),
        ("10.0 Gbps (FDR10)", "FDR10"),
        ("212.5 Gbps", "XDR"),
        ("undefined (7)", None),
    ],
)
def test_speeds_of_a_split_port(shown, speed):
    line = f'  5   79[40] ==( 2X {shown} Active/  LinkUp)==>   7    1[  ] "gpu (new) mlx5_0" ( )'
    (link,) = parse_links(f"Switch: 0x10 leaf:\n{line}\n")
    assert (link.port, link.width, link.speed, link.peer_port) == (79, 2, speed, 1)


def test_a_port_with_an_external_label_is_a_cable():
    (node,), _ = parse_discovery(
        'Switch\t36 "S-10"\t# "leaf" lid 1\n[3][ext 7]\t"S-20"[4][ext 8]\t# "spine" lid 2 4xQDR\n'
    )
    assert (node.kind, node.description) == ("switch", "leaf")
