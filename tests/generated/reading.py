"""Handing a modelled fabric to snapval: as snapshots for its judge, or as a recording for `--from`."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from random import Random

from snapval.collect.device import read_table
from snapval.collect.recording.recorder import Recorder
from snapval.fabric import Fabric as Graph
from snapval.inventory import Device, Inventory
from snapval.judge.verdict import Question, judge
from snapval.plan import compile_plan
from snapval.platforms import platform
from snapval.platforms.platform import Outputs
from snapval.result import Result
from snapval.state import DeviceState, Pool, Reading, Snapshot
from tests.generated.answers import ModelSession
from tests.generated.bgp import Routing
from tests.generated.model import Fabric

FRR = platform("frr")
_COMMANDS = list(dict.fromkeys(command for reader in FRR.readers for command in reader.commands))


class Moment:
    """What every listed router would answer now. Later changes to the fabric do not reach it."""

    def __init__(self, fabric: Fabric, shuffler: Random | None = None) -> None:
        routing = Routing(fabric)
        self.time = datetime.fromtimestamp(fabric.now, UTC)
        self.inventory = Inventory(
            devices=tuple(
                Device(name=fabric.label(each), host=each.management, platform="frr") for each in fabric.listed
            )
        )
        self.sessions = {
            fabric.label(router): ModelSession(fabric, routing, router, shuffler) if router.powered else None
            for router in fabric.listed
        }

    def snapshot(self, pool: Pool) -> Snapshot:
        states = {name: _read(session, pool) for name, session in self.sessions.items()}
        return Snapshot(pool, states, self.time, "tester", recorded=True)

    def write_recording(self, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        for name, session in self.sessions.items():
            if session:
                with Recorder(session, folder, name) as recorder:
                    recorder.run(_COMMANDS)
        return folder

    def write_inventory(self, path: Path) -> Path:
        devices = [f"  {each.name}: {{host: {each.host}, platform: frr}}\n" for each in self.inventory.devices]
        path.write_text("devices:\n" + "".join(devices))
        return path


def _read(session: ModelSession | None, pool: Pool) -> DeviceState:
    if session is None:
        return DeviceState("frr", unreachable="no route to host")
    outputs = Outputs(session, FRR)
    tables = [read_table(reader, outputs) for reader in FRR.readers]
    readings = {each.table.name: Reading(each.status, each.reason, pool[each.table].pack(each.rows)) for each in tables}
    return DeviceState("frr", None, readings)


def judged(before: Moment, after: Moment, statements: Sequence[str] = ()) -> Result:
    pool = Pool()
    baseline = before.snapshot(pool)
    plan = compile_plan(statements, Graph(baseline), before.inventory)
    return judge(baseline, after.snapshot(pool), Question("CHG1", before.inventory, plan)).result
