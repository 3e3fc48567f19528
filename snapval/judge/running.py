"""Running the checks, so that one that raises can neither crash the run nor pass."""

from collections.abc import Callable, Iterable

import msgspec

from snapval.errors import PLUGIN_FAILURES
from snapval.explain import Batch, Check, Observation, Planned, Reason
from snapval.explain.reasons import AtLeast
from snapval.fabric import Fact, Subject
from snapval.fabric.events import Event
from snapval.inventory.model import CheckSettings
from snapval.plugins import Broken, checks, is_built_in, printing_aside
from snapval.plugins.named import configured
from snapval.result import ConfigLine, Evidence, FindingClass, Severity

_FAILED = Event("failed")

Ask = Callable[[Check], Iterable[Observation]]


def run_checks(settings: CheckSettings, ask: Ask, only: str | None = None) -> list[Observation]:
    """What every check answers, skipped ones too: what they see may explain what the others do."""
    gone = dict.fromkeys(settings.plugins, Broken("the baseline was taken with it, and it is no longer there"))
    observations = []
    for name, check in {**gone, **checks(settings.folders)}.items():
        if only not in (None, name):
            continue
        try:
            found = check if isinstance(check, Broken) else _answer(name, check, settings, ask)
        except PLUGIN_FAILURES as error:
            found = Broken.by(error)
        observations += [unverified(name, found.cause)] if isinstance(found, Broken) else found
    return observations


def unverified(check: str, cause: str) -> Observation:
    title = f"The {check} check could not do its work: {cause}"
    fact = Subject("check", "", check).fact(_FAILED)
    return Observation([fact], title, unexplained=FindingClass.UNVERIFIED, check=check)


def _answer(name: str, check: type[Check], settings: CheckSettings, ask: Ask) -> list[Observation]:
    with printing_aside():
        found = list(ask(configured(check, settings.options.get(name, {}))))
    return vetted(name, check, found)


def vetted(name: str, check: type[Check] | None, found: list[Observation]) -> list[Observation]:
    """The observations, marked as that check's. Raises an error if a plugin's are malformed."""
    if check and not is_built_in(check):
        _refuse_malformed(found)
    first = next((table.name for table in check.reads()), "") if check else ""
    for observation in found:
        observation.check, observation.table = name, observation.table or first
    return found


def _refuse_malformed(found: list[Observation]) -> None:
    """Reject a malformed observation now, while the check that made it is still known."""
    for each in found:
        if not isinstance(each, Observation):
            raise TypeError(f"it gave {each!r} where an Observation is needed")
        facts = (each.facts, each.gathers, each.repairs)
        if not each.facts or not all(isinstance(fact, Fact) for part in facts for fact in part):
            raise TypeError("an observation's facts must be a list such as [subjects.device(name).fact('hot')]")
        if not all(map(_is_reason, (each.because, each.harm_unless))):
            raise TypeError("an observation's reason must be a fact, or made by happened, any_of or all_of")
        each.severity, each.unexplained = Severity(each.severity), FindingClass(each.unexplained)
        if each.unexplained in (FindingClass.INTENDED, FindingClass.MISSING, FindingClass.PENDING):
            raise ValueError(f"only the plan can make something {each.unexplained}")
        subjects = [*(fact.subject for part in facts for fact in part), *each.words]
        texts = [each.items, each.others, each.vrfs, each.hosts, each.prefixes, each.reread]
        msgspec.convert(([*subjects, *texts], [each.amount, *each.vnis]), tuple[list[list[str]], list[int]])
        msgspec.convert(msgspec.to_builtins((each.evidence, each.config)), tuple[list[Evidence], list[ConfigLine]])
        if isinstance(each.title, Batch):
            each.title.title([each])
            each.title.split([each])
        elif not isinstance(each.title, str):
            raise TypeError(f"an observation's title must be text or a Batch, not {each.title!r}")


def _is_reason(reason: Reason | None) -> bool:
    if isinstance(reason, AtLeast):
        return all(map(_is_reason, reason.options))
    return reason is None or isinstance(reason.fact if isinstance(reason, Planned) else reason, Fact)
