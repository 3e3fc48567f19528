"""The fabric as it is now, and the checks that there are."""

from collections.abc import Iterable, Iterator
from inspect import cleandoc
from typing import Unpack

import msgspec
from msgspec.structs import fields, replace

from snapval import plugins
from snapval.errors import InputError
from snapval.explain import Check
from snapval.fabric import Fabric
from snapval.judge.standing import health, worth_rereading
from snapval.plugins.named import check_named
from snapval.result import Result
from snapval.rows import Rows
from snapval.state import Pool
from snapval.workflow.attach import attached, refuse_if_nothing_read, stands_alone
from snapval.workflow.bandwidth import bandwidth_probe
from snapval.workflow.common import PathLike, Paths, comma_separated
from snapval.workflow.context import Context, Options
from snapval.workflow.identity import without_wrong_devices
from snapval.workflow.inventories import read_settings
from snapval.workflow.probing import with_probes

_USES = {"faults": "check, post", "changes": "post", "objections": "ready"}


def check(
    only: str | Iterable[str] = (), *, attach: Paths = (), bandwidth: bool = False, **options: Unpack[Options]
) -> Result:
    """What is wrong with the fabric now. `only` names the checks to count, whichever the settings select."""
    context = Context.of(options)
    inventory = context.read_inventory(optional=True) if stands_alone(attach, context) else context.current_inventory()
    known = plugins.checks(inventory.checks.folders)
    wanted = comma_separated(only)
    names = [check_named(name, known) for name in wanted.split(",")] if wanted else []
    if names:
        skip = tuple(each for each in inventory.checks.skip if each.devices and each.check in names)
        inventory = replace(inventory, checks=replace(inventory.checks, only=tuple(names), skip=skip))
    if unfit := [name for name in names if not _judges_health(known[name])]:
        raise InputError(f"{unfit[0]} does not look at one snapshot; `snapval checks` shows which checks do")
    counting = set(inventory.checks.only or known) - {each.check for each in inventory.checks.skip if not each.devices}
    if not any(_judges_health(known[name]) for name in counting):
        raise InputError("none of the selected checks looks at one snapshot; `snapval checks` shows which do")
    files = attached(attach, context, pool := Pool())
    refuse_if_nothing_read(files, pool, inventory)
    collector = context.collector(inventory, pool)
    measure = bandwidth_probe(bandwidth, collector, inventory)
    snapshot = measure(without_wrong_devices(collector.snapshot(inventory.devices))).updated(files)
    if "probes" in counting:
        snapshot = with_probes(without_wrong_devices(snapshot), collector, inventory)
    fabric = Fabric(without_wrong_devices(snapshot))
    # A snapshot is not atomic: a route may change between the readings of two tables.
    if collector.live and (doubtful := worth_rereading(fabric, inventory)):
        again = collector.again([each for each in inventory.devices if each.name in doubtful], snapshot)
        again = without_wrong_devices(again)
        fabric = Fabric(with_probes(again, collector, inventory, only=doubtful) if "probes" in counting else again)
    return health(fabric, inventory)


def list_checks(*, settings: PathLike | None = None, checks: Paths = ()) -> Rows:
    """Every check, with what it reports and the settings that it takes."""
    folders = read_settings(settings, checks).folders
    rows = [
        {"check": name, "in": ", ".join(_uses(each)), "reports": _summary(each), "settings": ", ".join(_settings(each))}
        for name, each in plugins.working_checks(folders).items()
    ]
    known = plugins.checks(folders)
    broken = [f"{name}: {each.cause}" for name, each in known.items() if isinstance(each, plugins.Broken)]
    return Rows.of(("check", "in", "reports", "settings"), rows, broken)


def _judges_health(entry: type[Check] | plugins.Broken) -> bool:
    """A broken check counts, so that it is reported as a gap."""
    return isinstance(entry, plugins.Broken) or entry.defines("faults")


def _uses(check: type[Check]) -> list[str]:
    uses = (use for method, uses in _USES.items() if check.defines(method) for use in uses.split(", "))
    return list(dict.fromkeys(uses)) or ["post"]


def _summary(check: type[Check]) -> str:
    return " ".join(cleandoc(check.__doc__ or "").partition("\n\n")[0].split())


def _settings(check: type[Check]) -> Iterator[str]:
    for field in fields(check):
        unset = field.default in (None, (), "", msgspec.NODEFAULT)
        yield field.name if unset else f"{field.name}={msgspec.json.encode(field.default, enc_hook=str).decode()}"
