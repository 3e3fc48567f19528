"""Whether each VRF routes."""

from snapval.explain import Check, FieldChange, Reason, Rule, happened
from snapval.fabric import subjects
from snapval.fabric.events import ADDED, REMOVED
from snapval.result import Severity
from snapval.state import VRFS, Vrf


def _severity(change: FieldChange[Vrf]) -> Severity:
    return Severity.OUTAGE if change.removed else Severity.NOTICE


def _follows_its_vnis(change: FieldChange[Vrf]) -> Reason:
    device, fabric = change.subject.device, change.window.after
    vnis = [subjects.vni(device, row.vni) for row in fabric.known_vnis(device).values() if row.vrf == change.row.name]
    return happened(vnis, ADDED if change.after else REMOVED)


class Vrfs(Check):
    """A VRF came or went, stopped or began routing a family, or has another route distinguisher."""

    tables = (VRFS,)
    rules = (
        Rule(VRFS, "routed", _severity, label="The routed families"),
        Rule(VRFS, "rd", label="The route distinguisher", because=_follows_its_vnis),
        Rule(VRFS, ADDED, because=_follows_its_vnis),
        Rule(VRFS, REMOVED, because=_follows_its_vnis),
    )
