"""A list of statements, checked against the baseline."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from snapval.errors import InputError
from snapval.fabric import Fabric, Subject
from snapval.inventory import Inventory
from snapval.inventory.files import Mistake, decoded, mistakes_in, read_bytes
from snapval.plan.grammar import Statement, parse
from snapval.plan.scope import Scope
from snapval.plan.terms import Promise, Terms

MOST_MEGABYTES = 4
MOST_STATEMENTS = 50_000


@dataclass(frozen=True, eq=False)
class Clause:
    """One statement of a plan, compiled."""

    text: str
    terms: Terms
    promises: Sequence[Promise]
    """Those of its promises that no later statement overrides."""
    late: bool

    @cached_property
    def devices(self) -> list[str]:
        owners = (promise.owner for promise in self.terms.promises)
        return [device for device in dict.fromkeys(owners) if device]


@dataclass(frozen=True)
class Plan:
    clauses: Sequence[Clause] = ()

    @property
    def devices(self) -> list[str]:
        return list(dict.fromkeys(device for clause in self.clauses for device in clause.devices))


def compile_plan(
    texts: Iterable[str], baseline: Fabric, inventory: Inventory, late: Iterable[str] = (), *, new: bool = False
) -> Plan:
    """`new` is for a plan that is not stored yet, and so can still be corrected."""
    scope = Scope(baseline, inventory)
    statements = [(parse(text), False) for text in texts] + [(parse(text), True) for text in late]
    compiled = [_compile(statement, scope, strict=new or is_late) for statement, is_late in statements]
    last: dict[tuple[Subject, str], Promise] = {
        (promise.subject, promise.field): promise for terms in compiled for promise in terms.promises
    }
    return Plan(
        [
            Clause(
                statement.text,
                terms,
                [promise for promise in terms.promises if last[promise.subject, promise.field] is promise],
                is_late,
            )
            for (statement, is_late), terms in zip(statements, compiled, strict=True)
        ]
    )


def statements_in(texts: Iterable[str]) -> tuple[str, ...]:
    """The texts, tidied, if each is well formed. One text alone counts as one statement, not as its letters."""
    return tuple(parse(text).text for text in ([texts] if isinstance(texts, str) else texts))


def read_plan(path: Path) -> list[str]:
    """The statements of a plan file, one a line. `#` starts a comment."""
    with mistakes_in(path):
        return _statements_of(decoded(read_bytes(path, "the plan", MOST_MEGABYTES)))


def _statements_of(plan: str) -> list[str]:
    # A spreadsheet ends a row with a separator for each empty column.
    texts = (" ".join(line.partition("#")[0].split()).rstrip(",; ") for line in plan.splitlines())
    numbered = [(number, text) for number, text in enumerate(texts, start=1) if text]
    if not numbered:
        raise Mistake("the plan has no statements; leave --plan out if nothing is to change")
    if len(numbered) > MOST_STATEMENTS:
        raise Mistake(f"the plan has too many statements: the limit is {MOST_STATEMENTS:,}")
    statements = []
    for number, text in numbered:
        try:
            statements.append(parse(text).text)
        except InputError as error:
            raise Mistake(str(error), number) from None
    return statements


def _compile(statement: Statement, scope: Scope, *, strict: bool) -> Terms:
    scope.strict = strict
    try:
        return statement.form.compile(scope, **statement.arguments)
    except InputError as error:
        raise InputError(f"statement '{statement.text}': {error}") from None
