"""What `ready` would answer, asked of a stored snapshot, and what would be left to the spines."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from snapval.explain import Observation
from snapval.fabric import Fabric, Subject, subjects
from snapval.fabric.removal import Removal
from snapval.forwarding.forecast import Forecast
from snapval.inventory import Inventory
from snapval.judge.findings import title_of
from snapval.judge.objections import objections, with_all_objections
from snapval.judge.predictions import CHECK, forecast_of
from snapval.judge.running import run_checks
from snapval.judge.selection import Selection
from snapval.result import Capacity, FindingClass
from snapval.state import ROUTES, ROUTES6
from snapval.state.routing import DEFAULT_VRF

Kind = tuple[str, object]
"""A check, and an event that it reports."""


@dataclass
class Answer:
    refusals: dict[Kind, str] = field(default_factory=dict)
    """Why it is no-go."""
    doubts: dict[Kind, str] = field(default_factory=dict)
    """Why `ready` cannot tell."""


class Gate:
    def __init__(self, fabric: Fabric, inventory: Inventory, min_capacity: float) -> None:
        self._fabric, self._inventory, self.min_capacity = fabric, with_all_objections(inventory), min_capacity
        self._selection = Selection(self._inventory)
        self.forecast: Forecast = forecast_of(fabric, inventory.critical)
        self._short = [each for each in self.forecast.capacity_now.values() if each.percent < min_capacity]
        self.left_out: list[Subject] = []
        """The devices and ports that earlier waves leave out of service, as the plan asks."""
        # A failing probe, say, stops any device alike. That is for `ready` to say when the time comes.
        anyway = run_checks(self._inventory.checks, lambda check: check.objections(fabric, (), False))
        self._anyway = {fact for each in anyway for fact in each.facts}

    def ask(self, wave: Sequence[str], only: str | None = None) -> Answer:
        """`only` names the one check to ask, which is quicker."""
        devices = [*wave, *(part.device for part in self.left_out if part.kind == "device")]
        ports = [part for part in self.left_out if part.kind == "port"]
        if short := [each for each in self._short if each.device not in devices]:
            # One such leaf stops every other device, and there may be thousands to ask about.
            return Answer({(CHECK, "short"): self._below(short[0], "already has only")})
        predictions, found = objections(
            self._fabric, self._inventory, devices, ports, hitless=False, min_capacity=self.min_capacity, only=only
        )
        answer = Answer()
        for each in filter(self._counts, found):
            reasons = answer.doubts if each.unexplained is FindingClass.UNVERIFIED else answer.refusals
            reasons.setdefault((each.check, each.facts[0].what), title_of([each]))
        # Without speeds `ready` cannot tell, but a wave can still be held to the number of links.
        for worst in (each.capacity[0] for each in predictions if each.capacity and not answer.refusals):
            if worst.percent < self.min_capacity:
                answer.refusals[CHECK, "short"] = self._below(worst, "would have")
        return answer

    def capacity(self, wave: Sequence[str]) -> dict[str, float]:
        """The percentage left to each switch in service that has uplinks, in every tier."""
        removal = Removal(self._fabric, [*map(subjects.device, wave), *self.left_out])
        return {node: each.percent for node, each in self.forecast.headroom.left(removal, in_every_tier=True).items()}

    def lessened(self, device: str) -> dict[str, float]:
        """The switches that have less without this device, each with the percentage that it has left."""
        now = self.capacity([])
        return {node: left for node, left in self.capacity([device]).items() if left < now[node]}

    def harm_to_spines(self, device: str) -> str | None:
        """`ready` looks at the leaves alone. But ECMP sends a spine its full share, however few uplinks it has.
        One that has none withdraws its routes and gets nothing, unless it announces a route of its own.
        """
        for node, left in self.lessened(device).items():
            if 0 < left < self.min_capacity:
                least = f"which is below the minimum of {self.min_capacity:g}%"
                return f"Taking out {device} would leave {node} with {left:g}% of its uplinks, {least}"
            if not left and (route := _own_route(self._fabric, node)):
                return f"Taking out {device} would leave {node} with no uplink, and it would still announce {route}"
        return None

    def _below(self, left: Capacity, has: str) -> str:
        least = f"which is below the minimum of {self.min_capacity:g}%"
        return f"{left.device} {has} {left.percent:g}% of the capacity that it is cabled for, {least}"

    def _counts(self, each: Observation) -> bool:
        return not (
            each.unexplained is FindingClass.INTENDED
            or self._anyway.issuperset(each.facts)
            or self._selection.skips(each.check, each.devices)
        )


def _own_route(fabric: Fabric, spine: str) -> str | None:
    """A default route or an aggregate that it gives its neighbours, whatever it can reach itself."""
    options = (option for end in fabric.sessions_of(spine) for option in fabric.sessions[end].family_options or ())
    if any(option.endswith(" default-originate") for option in options):
        return "a default route"
    rows = fabric.snapshot.rows
    for table in (ROUTES, ROUTES6):
        dropped = {row.prefix for row in rows(spine, table) if row.discard and row.vrf == DEFAULT_VRF}
        for node in fabric.neighbors(spine) if dropped else ():
            if used := [row.prefix for row in rows(node, table) if row.prefix in dropped and row.protocol == "bgp"]:
                return min(used)
    return None
