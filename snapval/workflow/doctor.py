"""Before the window: try each device, and say what is wrong and how to fix it."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from snapval.collect.collector import Collector, Watcher
from snapval.collect.faults import Fault, NoAccess
from snapval.collect.live import Live
from snapval.fabric import Fabric
from snapval.inventory import Device
from snapval.judge.gaps import coverage
from snapval.judge.selection import Selection
from snapval.probes.suggestions import suggest
from snapval.state import SAVED_UNREAD, DeviceState, Pool, Status
from snapval.words import listing
from snapval.workflow.common import PathLike, Paths
from snapval.workflow.identity import wrong_devices
from snapval.workflow.inventories import read_inventory

_MOST_REASONS = 3
_DENIED = ("permission denied", "not permitted")


class Problem(Struct, frozen=True):
    """One fault, with every device that has it."""

    what: str
    remedy: str
    devices: dict[str, str]
    """The exact cause on each."""
    harmless: bool = False
    """It leaves no gap in the baseline, though a table may go unchecked."""


class Diagnosis(Struct, frozen=True):
    devices: tuple[str, ...]
    problems: tuple[Problem, ...]
    probes: tuple[str, ...] = ()
    """Those that are worth adding."""
    advice: str | None = None
    """What the probes would still not show, and what would."""

    @property
    def unwell(self) -> set[str]:
        return {name for problem in self.problems if not problem.harmless for name in problem.devices}

    @property
    def exit_code(self) -> int:
        return 4 if self.unwell else 0


def doctor(
    *,
    inventory: PathLike | None = None,
    limit: str | None = None,
    accept_new: bool = False,
    settings: PathLike | None = None,
    checks: Paths = (),
    watcher: Watcher | None = None,
) -> Diagnosis:
    """Read every device as `pre` would, and store nothing. With `accept_new`, add unknown host keys to known_hosts."""
    loaded = read_inventory(inventory, limit=limit, settings=settings, checks=checks)
    devices = [replace(device, accept_new_host_key=True) if accept_new else device for device in loaded.devices]
    source = Live()
    collector = Collector(
        source, Pool(), watcher or Watcher(), plugins=loaded.checks.folders, inventory=loaded.left_out
    )
    snapshot = collector.snapshot(devices, activity="Trying")
    # The judge decides what is a gap, so that `doctor` and `pre` agree.
    seen = coverage({"now": Fabric(snapshot)}, Selection(loaded))
    with_gaps = {summary.name for summary in seen.devices if summary.status != "verified"}
    excused = {(name, each.what) for each in seen.not_checked for name in each.devices}

    alike: defaultdict[tuple[bool, str, str], dict[str, str]] = defaultdict(dict)
    for device in devices:
        state, failure = snapshot.devices[device.name], source.failures.get(device.name)
        if state.unreachable is not None:
            found = [_access_problem(device, state.unreachable, failure)]
        else:
            gaps = {table for table in state.readings if (device.name, table) not in excused}
            found = list(_table_problems(device, state, failure, gaps if device.name in with_gaps else set()))
            if device.name in with_gaps and all(problem.harmless for problem in found):
                what = "the baseline would have a gap"
                found.append(Problem(what, "see it with: snapval pre --dry-run", {device.name: what}))
        for problem in found:
            alike[problem.harmless, problem.what, problem.remedy] |= problem.devices
    problems = [Problem(what, remedy, causes, harmless) for (harmless, what, remedy), causes in alike.items()]
    if wrong := wrong_devices(snapshot):
        problems.append(Problem("several names lead to one device", "correct 'host', DNS or HostName", wrong))
    return Diagnosis(tuple(snapshot.devices), tuple(sorted(problems, key=_rank)), *suggest(Fabric(snapshot), loaded))


def _rank(problem: Problem) -> tuple[bool, bool]:
    """Faults first, then the devices that were not tried because of them, then notes."""
    return problem.harmless, problem.what == Fault.NOT_TRIED.summary


def _access_problem(device: Device, reason: str, failure: NoAccess | None) -> Problem:
    if failure is None:
        return Problem(reason, "log in with ssh to see what it does, and check 'platform'", {device.name: reason})
    what = f"jump host {failure.jump_host}: {failure.fault.summary}" if failure.jump_host else failure.fault.summary
    remedy = failure.fault.remedy
    if failure.jump_host and failure.fault in (Fault.KEY, Fault.KEY_FILE, Fault.PASSWORD, Fault.NO_CREDENTIALS):
        remedy = "correct the user in 'jump', or set 'jump_key_file' or SNAPVAL_JUMP_PASSWORD"
    return Problem(what, remedy, {device.name: reason})


def _table_problems(device: Device, state: DeviceState, sudo: NoAccess | None, gaps: set[str]) -> Iterator[Problem]:
    """One problem for each cause, naming the tables that cannot be read."""
    lost: defaultdict[tuple[str, str, bool], dict[str, str]] = defaultdict(dict)
    for table, reading in state.readings.items():
        if reading.status is not Status.COLLECTED:
            harmless = table not in gaps
            what, remedy = _cause(device, reading.status, reading.reason, sudo)
            lost[what, "" if harmless else remedy, harmless][table] = reading.reason
    for (what, remedy, harmless), reasons in lost.items():
        cost = f"{listing(reasons, most=len(reasons))} will not be read"
        exactly = "; ".join(list(dict.fromkeys(reasons.values()))[:_MOST_REASONS])
        yield Problem(f"{what}; {cost}", remedy, {device.name: exactly}, harmless)


def _cause(device: Device, status: Status, reason: str, sudo: NoAccess | None) -> tuple[str, str]:
    if reason.startswith(SAVED_UNREAD):
        return f"{SAVED_UNREAD}, so `ready` cannot tell if the device may go", ""
    if status is Status.UNSUPPORTED:
        return "a command is missing", "install it, or correct 'platform'"
    if status is Status.STOPPED:
        return "a daemon or feature is not running", "start it; if it is running, the user may need 'sudo: true'"
    if device.sudo and "sudo is not installed" in reason:
        return "sudo is not installed", "install it, or set 'sudo: false'"
    if device.sudo and sudo and "sudo:" in reason:
        return f"sudo: {sudo}", sudo.fault.remedy
    if device.sudo and ("sudo:" in reason or "not allowed to execute" in reason):
        return "sudo does not allow a command", "allow it in sudoers"
    if "HTTP 403" in reason:
        return "the API forbids a request", "give the user a role that may read it"
    if any(words in reason.lower() for words in _DENIED):
        return "permission denied", "set 'sudo: true', or give the user the group or role that the command needs"
    return "a command failed, or its output is not understood", "run it on the device, and check 'platform'"
