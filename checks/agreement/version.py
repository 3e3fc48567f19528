"""Which software the devices run."""

import re
from collections import defaultdict
from collections.abc import Iterator

from snapval.api import NOTHING, Batch, Check, Fabric, Observation, Subject, any_of, evidence, happened, literal
from snapval.checks.agreement.majority import odd_and_usual
from snapval.explain.check import PlatformName
from snapval.fabric import events, subjects
from snapval.fabric.events import TO_BE_UPGRADED
from snapval.fabric.tiers import tiers
from snapval.result import FindingClass
from snapval.state import SYSTEM

Wanted = str | dict[PlatformName, str] | None

_UNKNOWN = Batch("The version on {devices} is not known, and so not verified")


class Version(Check):
    """Devices of one platform and tier run different versions, or a device does not run the one that is set."""

    tables = (SYSTEM,)

    equals: Wanted = None
    """The version that every device must run, or one for each platform."""
    at_least: Wanted = None
    """The oldest version allowed, or one for each platform. Versions may then differ. 5.10 is above 5.9."""

    def __post_init__(self) -> None:
        for version in self.at_least.values() if isinstance(self.at_least, dict) else [self.at_least]:
            if version is not None and not _numbers(version):
                raise ValueError(f"at_least: '{version}' has no number in it to compare versions by")

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        unruled: dict[str, dict[str, str]] = defaultdict(dict)
        for name in fabric.systems:
            platform, version = fabric.snapshot.devices[name].platform, _version(fabric, name)
            equals, at_least = _for(platform, self.equals), _for(platform, self.at_least)
            if version is None:
                if equals or at_least:
                    facts = [Subject("version", name).fact("unknown")]
                    yield Observation(facts, _UNKNOWN, unexplained=FindingClass.UNVERIFIED)
            elif equals and version != equals:
                # An upgrade may leave the version that is set. It may not miss it.
                yield _ruled_out(fabric, name, f"not {equals}", excusable=_version(fabric.other, name) == equals)
            elif at_least and _numbers(version) < _numbers(at_least):
                yield _ruled_out(fabric, name, f"older than {at_least}", excusable=False)
            elif not equals and not at_least:
                unruled[platform][name] = version
        for platform, versions in unruled.items():
            if len(set(versions.values())) > 1:
                yield from _skew(fabric, platform, versions)


def _for(platform: str, wanted: Wanted) -> str | None:
    return wanted.get(PlatformName(platform)) if isinstance(wanted, dict) else wanted


def _version(fabric: Fabric, name: str) -> str | None:
    return fabric.systems[name].version if name in fabric.systems else None


def _numbers(version: str) -> list[int]:
    """Vendors punctuate in their own ways, and 5.9 is 5.9.0."""
    numbers = [int(digits) for digits in re.findall("[0-9]+", version)]
    while numbers[1:] and numbers[-1] == 0:
        numbers.pop()
    return numbers


def _ruled_out(fabric: Fabric, name: str, fault: str, *, excusable: bool) -> Observation:
    version = _version(fabric, name)
    return Observation(
        [Subject("version", name).fact(f"{version} is {fault}")],
        Batch(f"The version on {{devices}} is {literal(version)}, {literal(fault)}"),
        because=subjects.device(name).fact("version"),
        harm_unless=None if excusable else NOTHING,
        evidence=[evidence(name, "version", _version(fabric.other, name), version)],
    )


def _skew(fabric: Fabric, platform: str, versions: dict[str, str]) -> Iterator[Observation]:
    tier = tiers(fabric)
    alike: dict[int | None, dict[str, str]] = defaultdict(dict)
    for name, version in versions.items():
        alike[tier.get(name)][name] = version
    theirs = [name for name in fabric.other.systems if fabric.other.snapshot.devices[name].platform == platform]
    for height, group in alike.items():
        # Those that came or went vote too, or their going would shift the blame.
        elsewhen = (_version(fabric.other, name) or "" for name in theirs if tier.get(name) == height)
        odd, usual = odd_and_usual(group, elsewhen)
        # A new switch often comes with another release. To forbid that, set `equals`.
        upgrade = happened(map(subjects.device, group), "version", TO_BE_UPGRADED, events.JOINED)
        for name in odd:
            yield Observation(
                [Subject("version", name).fact("unlike its tier")],
                Batch(
                    f"The version on {{devices}} is {literal(group[name])}, "
                    f"but {literal(group[usual[0]])} on {{others}}"
                ),
                because=any_of(upgrade, Subject("mlag", name).fact("skewed")),
                others=usual,
                evidence=[evidence(name, "version", _version(fabric.other, name), group[name])],
            )
