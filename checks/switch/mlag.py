"""MLAG pairs."""

from collections.abc import Iterator

from snapval.explain import Check, Observation, Window, evidence, happened
from snapval.fabric import Fabric, Subject, subjects
from snapval.fabric.pairs import TO_BE_UPGRADED, twins
from snapval.fabric.subjects import ENTERED_SERVICE, LEFT_SERVICE, RESTARTED
from snapval.result import Severity
from snapval.state import MLAG


class Mlag(Check):
    """A pair came, went, lost its peer or swapped roles, runs two versions, or has a member in its init-delay."""

    tables = (MLAG,)

    def changes(self, window: Window) -> Iterator[Observation]:
        for change in window.changes(MLAG):
            name, pair = change.device, Subject("mlag", change.device)
            if change.before is None or change.after is None:
                yield Observation(
                    [pair.fact("pair")],
                    f"{name} {'left its' if change.before else 'joined an'} MLAG pair",
                    Severity.DEGRADED,
                )
            members = [subjects.device(each) for each in (name, *sorted(twins(window.before)[name]))]
            for field, because in (
                ("role", happened(members, RESTARTED, *LEFT_SERVICE, *ENTERED_SERVICE)),
                ("system_mac", None),
            ):
                if difference := change.fields.get(field):
                    title = f"The MLAG {field.replace('_', ' ')} of {name} is now {difference.after}"
                    shown = [evidence(name, field, difference.before, difference.after)]
                    yield Observation([pair.fact(field)], title, because=because, evidence=shown)

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        for name, row in fabric.snapshot.all_rows(MLAG):
            pair = Subject("mlag", name)
            if not row.peer_alive:
                because = happened(map(subjects.device, sorted(twins(fabric)[name])), *LEFT_SERVICE)
                yield Observation(
                    [pair.fact("alone")], f"{name} has lost its MLAG peer", Severity.DEGRADED, because=because
                )
            if row.starting:
                yield Observation([pair.fact("starting")], f"{name} is still in its MLAG init-delay", Severity.DEGRADED)
            yield from _version_skew(fabric, name)


def _version_skew(fabric: Fabric, name: str) -> Iterator[Observation]:
    """Vendors support two versions in one pair only while it is being upgraded."""
    for peer in sorted(twin for twin in twins(fabric)[name] if twin > name):
        own, other = (getattr(fabric.systems.get(member), "version", None) for member in (name, peer))
        if own and other and own != other:
            yield Observation(
                [Subject("mlag", member).fact("skewed") for member in (name, peer)],
                f"The MLAG pair runs two versions: {own} on {name}, {other} on {peer}",
                Severity.DEGRADED,
                because=happened(map(subjects.device, (name, peer)), TO_BE_UPGRADED),
            )
