"""For the links check: width and speed. What a link "could be" is no guide, as fabrics mix generations on purpose."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache

from snapval.checks.infiniband.wording import link_facts, link_name
from snapval.explain import Observation, Reason, current, evidence, happened
from snapval.explain.reasons import NOTHING
from snapval.fabric import Subject
from snapval.fabric.events import FASTER, RECABLED, REPLACED, SLOWER, UP
from snapval.fabric.infiniband import InfiniBand
from snapval.fabric.infiniband.topology import Link, Rate
from snapval.result import Evidence, Severity

Siblings = tuple[str, str]
"""Links that should be alike: those of one switch to one kind of node."""


def changes(before: InfiniBand, after: InfiniBand) -> Iterator[Observation]:
    for link in after.links:
        if before.link(link[0]) == link and before.rate(link) == after.rate(link):
            continue
        old, new = _rate_before(before, link), after.rate(link)
        if old and new and old != new:
            yield _changed(link, old, new)
    # Use the device's own rate if its link was not discovered, or if discovery gives another.
    for port in sorted(before.own_ports.keys() & after.own_ports.keys()):
        was, now, link = before.own_ports[port], after.own_ports[port], after.link(port)
        if was.linked and now.linked and was.rate != now.rate and _rate_before(before, link) == after.rate(link):
            title = f"runs at {now.rate:g} Gbit/s, not {was.rate:g}"
            yield _at_another_rate(link, title, now.rate < was.rate, evidence(port, "rate", was.rate, now.rate))
    for port in sorted(before.switch_ports.keys() & after.switch_ports.keys()):
        old, new = (Rate.of(side.switch_ports[port][1]) for side in (before, after))
        if old and new and old != new and _rate_before(before, link := after.link(port)) == after.rate(link):
            yield _changed(link, old, new)


def below_the_usual(network: InfiniBand) -> Iterator[Observation]:
    """Links that are slower than their siblings were in the baseline. This is all that a new link is compared with."""
    usual = _rates_of_siblings(network) | _rates_of_siblings(network.baseline)
    fastest = max((rate.gbps for rates in usual.values() for rate in rates), default=0)
    for link in network.links:
        if (rate := network.rate(link)) is None or rate.gbps >= fastest:
            continue
        if not (kin := [usual[each] for each in _sibling_groups(network, link)]):
            continue
        expected = min((rates.most_common(1)[0][0] for rates in kin), key=lambda each: each.gbps)
        # Several at one lower rate are older hardware or split ports. A single lane is never that.
        a_class = rate.width > 1 and any(rates[rate] > 1 for rates in kin)
        if rate.gbps < expected.gbps and not a_class:
            yield Observation(
                link_facts(link, SLOWER),
                f"{link_name(link)} runs at {rate}, where others like it run at {expected}",
                Severity.DEGRADED,
                because=_rewired(link),
                harm_unless=NOTHING,
                evidence=[current(link[0], "rate", str(rate))],
            )


def _rate_before(before: InfiniBand, link: Link) -> Rate | None:
    """A cable that moved is compared with its adapter's old link or, between switches, with the faster old link."""
    ends: list[Subject] = [end for end in link if before.is_up(end)]
    adapters = [end for end in ends if before.kind(end) != "switch"]
    rates = filter(None, (before.rate(before.link(end)) for end in adapters or ends))
    return max(rates, key=lambda rate: rate.gbps, default=None)


def _changed(link: Link, old: Rate, new: Rate) -> Observation:
    slower = new.gbps < old.gbps or new.width < old.width
    how = "narrower" if new.width < old.width else "slower" if slower else "faster"
    shown = evidence(link[0], "rate", str(old), str(new))
    return _at_another_rate(link, f"is {how}: {new}, was {old}", slower, shown, max(1, round(old.gbps - new.gbps)))


def _at_another_rate(link: Link, title: str, slower: bool, shown: Evidence, amount: int = 1) -> Observation:
    return Observation(
        link_facts(link, SLOWER if slower else FASTER),
        f"{link_name(link)} {title}",
        Severity.DEGRADED if slower else Severity.NOTICE,
        because=_rewired(link),
        harm_unless=NOTHING,
        repairs=[] if slower else link_facts(link, SLOWER),
        amount=amount,
        evidence=[shown],
    )


def _rewired(link: Link) -> Reason:
    """Another port or card may give another rate. If that work was planned, the rate is still a finding."""
    return happened(link, RECABLED, REPLACED, UP)


def _sibling_groups(network: InfiniBand, link: Link) -> list[Siblings]:
    pairs = (link, link[::-1]) if link[1:] else ()
    return [(near.device, network.kind(far)) for near, far in pairs if network.kind(near) == "switch"]


@lru_cache(maxsize=2)
def _rates_of_siblings(network: InfiniBand) -> dict[Siblings, Counter[Rate]]:
    rated = ((rate, link) for link in network.links if (rate := network.rate(link)))
    links = Counter((rate, group) for rate, link in rated for group in _sibling_groups(network, link))
    rates: dict[Siblings, Counter[Rate]] = defaultdict(Counter)
    # The fastest first, so that it wins a tie.
    for rate, group in sorted(links, key=lambda each: -each[0].gbps):
        rates[group][rate] = links[rate, group]
    return rates
