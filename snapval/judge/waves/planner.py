"""Making the waves, one after another. Each is filled from the head of the queue, and depends only on what is left to
do, so a roll that is resumed gets the same waves.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain, groupby
from math import ceil
from typing import TypeVar

from snapval.fabric import Fabric, Subject, service
from snapval.fabric.service import OUT_OF_SERVICE, WORKING
from snapval.fabric.tiers import BELOW_LEAVES
from snapval.inventory import Inventory
from snapval.judge.waves.at_most import AtMost
from snapval.judge.waves.backups import Backups
from snapval.judge.waves.gate import Answer, Gate
from snapval.judge.waves.layout import Layout, Tier
from snapval.judge.waves.sequence import in_sequence, pairs, primaries
from snapval.words import listing, natural

T = TypeVar("T")


class Planner:
    def __init__(self, fabric: Fabric, inventory: Inventory, min_capacity: float, at_most: AtMost) -> None:
        """`fabric` is the newest state. Tiers and the order in them are the baseline's, so that they stay put."""
        self.waves: list[list[str]] = []
        self.blocked: dict[str, str] = {}
        """The devices that cannot go even alone, each with the reason."""
        self.notes: dict[object, str] = {}
        self._fabric, self._at_most = fabric, at_most
        self._gate = Gate(fabric, inventory, min_capacity)
        self._layout = Layout(fabric.baseline, self._gate.forecast.headroom.above())
        self._backups = Backups(fabric, self._layout, self._gate.forecast, min_capacity)
        self._planes = self._layout.planes()
        self._plane = {device: number for number, plane in enumerate(self._planes) for device in plane}
        paired, last = pairs(fabric.baseline), primaries(fabric.baseline)
        self._waits_for = {device: paired[device] - last for device in last}
        self._tried: set[tuple[Tier, str]] = set()
        """The tiers and platforms that have had their canary."""
        self._lasting: dict[str, list[Subject]] = defaultdict(list)
        self._last_to_refuse: str | None = None
        silent = (device for device in fabric.snapshot.devices if not fabric.snapshot.reached(device))
        self._unread = {device for device in silent if service(fabric, device) not in OUT_OF_SERVICE}
        if self._unread:
            self.notes["unread"] = (
                f"{listing(self._unread)} could not be read. The waves assume that nothing is wrong there, "
                "and `ready` will say that it cannot tell until it can read every device."
            )

    def plan(
        self,
        to_do: set[str],
        done: Iterable[str] = (),
        again: Iterable[str] = (),
        lasting: Iterable[Subject] = (),
    ) -> None:
        """`again` are the devices of a failed step, which go first. `lasting` is what the plan leaves out of service.
        That goes last, so that it is a way round for as long as possible.
        """
        self._tried.update(map(self._kind, done))
        for part in lasting:
            if part.kind in ("device", "port", "session"):
                self._lasting[part.device].append(part)
        first = to_do.intersection(again)
        last = (to_do - first).intersection(self._lasting)
        for devices in (first, to_do - first - last, last):
            for _, tier in groupby(self._queue(devices), self._layout.tier):
                self._roll(list(tier))

    def _queue(self, devices: Collection[str]) -> list[str]:
        layout, subnets = self._layout, self._fabric.baseline.infiniband.managers.subnets.values()
        masters = {master.device for subnet in subnets if not subnet.is_private for master in subnet.masters}

        def place(device: str) -> tuple[int, str, bool, bool, int, list[str | int]]:
            height, of, is_aside = layout.tier(device)
            return -height, of, is_aside, device in masters, self._plane.get(device, 0), layout.rack(device)

        return sorted(in_sequence(self._fabric.baseline, devices), key=place)

    def _roll(self, queue: list[str]) -> None:
        """Through one tier."""
        kind, waiting = {device: self._kind(device) for device in queue}, set(queue)
        while queue:
            free = [device for device in queue if waiting.isdisjoint(self._waits_for.get(device, ()))]
            first = next((device for device in free if kind[device] not in self._tried), free[0])
            alone = self._ask_alone(first)
            if reason := self._why_not(first, alone):
                self.blocked[first] = reason
                waiting.remove(first)
            else:
                self._note(first, alone)
                others = [device for device in free if device != first and self._may_share(device)]
                wave = self._fill(first, others, alone) if self._may_share(first) else [first]
                self.waves.append(sorted(wave, key=natural))
                self._tried.add(kind[first])
                self._gate.left_out += (part for device in wave for part in self._lasting[device])
                waiting.difference_update(wave)
            queue = [device for device in queue if device in waiting]

    def _kind(self, device: str) -> tuple[Tier, str]:
        return self._layout.tier(device), self._layout.platform(device)

    def _may_share(self, device: str) -> bool:
        """Not a canary, nor a device of which it is unknown what depends on it."""
        if self._kind(device) not in self._tried or device in self._backups.only_way_in:
            return False
        if self._layout.tier(device).height == BELOW_LEAVES:
            return True
        if self._layout.is_linked(device):
            # One that was not read cannot say whose partner it is.
            return device not in self._unread and device not in self._layout.unmeasured
        # If it has no links and does not answer, it is not there yet. If it answers, it may be a Kubernetes cluster.
        return not self._fabric.baseline.snapshot.reached(device)

    def _ask_alone(self, device: str) -> Answer:
        """Devices tend to be refused for the same reason, and one check is quicker to ask than all."""
        if self._last_to_refuse and (answer := self._gate.ask([device], self._last_to_refuse)).refusals:
            return answer
        answer = self._gate.ask([device])
        self._last_to_refuse = next((check for check, _ in answer.refusals), None)
        return answer

    def _why_not(self, device: str, alone: Answer) -> str | None:
        if alone.refusals:
            return next(iter(alone.refusals.values()))
        return self._gate.harm_to_spines(device) if device in self._plane else None

    def _note(self, device: str, alone: Answer) -> None:
        for kind, doubt in alone.doubts.items():
            self.notes.setdefault(kind, f"For {device}, `ready` will say that it cannot tell. {doubt}.")
        if device in self._backups.only_way_in:
            self.notes[device] = f"{device} goes alone: snapval reads its InfiniBand subnet through it."
        lessened = self._gate.lessened(device) if device in self._plane else {}
        if stranded := [node for node, left in lessened.items() if not left]:
            self.notes[device] = (
                f"{device} is the only way up for {listing(stranded)}. While it is out, other spines join the pods."
            )

    def _fill(self, first: str, others: list[str], alone: Answer) -> list[str]:
        """The quick rules choose, and `ready` has the last word. No doubt may be added to those about the first."""
        if not (others := self._within_limits(first, self._on_spare_planes(first, others))):
            return [first]
        others = _as_many_as_fit(others, self._keeps_capacity([first]))

        def objectors(more: Sequence[str], only: str | None = None) -> list[str]:
            answer = self._gate.ask([first, *more], only)
            return [check for check, _ in (*answer.refusals, *(answer.doubts.keys() - alone.doubts.keys()))]

        while others and (checks := objectors(others)):
            others = _as_many_as_fit(others, lambda more: not objectors(more, checks[0]))
        return [first, *others]

    def _on_spare_planes(self, first: str, others: list[str]) -> list[str]:
        """Those on the planes that can be out as a whole, beside the first's."""
        if first not in self._plane:
            return others
        own = self._plane[first]
        keeps = self._keeps_capacity(self._planes[own])
        numbers = sorted({self._plane[device] for device in others} - {own})
        spare = _as_many_as_fit(numbers, lambda more: keeps(list(chain(*(self._planes[each] for each in more)))))
        return [device for device in others if self._plane[device] in {own, *spare}]

    def _keeps_capacity(self, out: Sequence[str]) -> Callable[[Sequence[str]], bool]:
        """A test of further devices: they take no switch of any tier below the minimum, or further below it."""
        least = max(self._gate.min_capacity, 0.1)  # Even with no minimum, a switch needs some way up.
        floor = {node: min(left, least) for node, left in self._gate.capacity(out).items()}
        return lambda more: all(left >= floor[node] for node, left in self._gate.capacity([*out, *more]).items())

    def _within_limits(self, first: str, others: list[str]) -> list[str]:
        """Those that leave a backup for everything, and stay within `--at-most`."""
        tier, on_rails = self._layout.tier(first), self._layout.on_rails
        most, wave, hurt = self._most(tier), {first}, set(on_rails.get(first, ()))
        out = {first, *(part.device for part in self._gate.left_out if part.kind == "device")}
        # A tenth of the leaves can be one rail of nearly every server.
        servers = set[str]().union(*(on_rails[leaf] for leaf in on_rails if self._layout.tier(leaf) == tier))
        most_hurt = max(len(hurt), int(self._at_most.share_of(self._layout.sizes[tier]) * len(servers)))
        for device in others:
            more = on_rails.get(device, set()) - hurt
            if len(wave) < most and len(hurt) + len(more) <= most_hurt and self._backups.allow(out, device):
                wave.add(device)
                out.add(device)
                hurt |= more
        return [device for device in others if device in wave]

    def _most(self, tier: Tier) -> int:
        size = self._layout.sizes[tier]
        if tier.is_aside:
            return self._at_most.of(size + self._layout.sizes[Tier(0, tier.of)])
        if tier.height > 0:
            return len(self._plane)
        if tier.height == 0 or not tier.of:
            return self._at_most.of(size)
        # The capacity of a Kubernetes cluster is its nodes that can run work.
        members = self._fabric.clusters.members(tier.of)
        working = sum(service(self._fabric, node) in WORKING for node in members)
        return min(self._at_most.of(size), working - ceil(size * self._gate.min_capacity / 100))


def _as_many_as_fit(items: list[T], fits: Callable[[list[T]], bool], taken: Sequence[T] = ()) -> list[T]:
    """What trying each in turn would take, but with few tries if most fit."""
    if not items or fits([*taken, *items]):
        return [*taken, *items]
    if len(items) == 1:
        return list(taken)
    half = len(items) // 2
    return _as_many_as_fit(items[half:], fits, _as_many_as_fit(items[:half], fits, taken))
