"""The way out, for what no other statement can say."""

from snapval.errors import InputError, did_you_mean
from snapval.explain.check import installed_checks
from snapval.plan.grammar import statement
from snapval.plan.scope import Scope
from snapval.plan.terms import Allowance, Terms
from snapval.words import listing


@statement("allow CHECK on DEVICES because REASON")
def allow(scope: Scope, check: str, devices: str, reason: str) -> Terms:
    known = installed_checks()
    if check.lower() not in known:
        raise InputError(
            f"there is no check '{check}'{did_you_mean(check, known) or '; the checks are ' + ', '.join(known)}"
        )
    names = scope.devices(devices)
    return Terms(
        f"whatever the {check.lower()} check finds on {listing(names)} counts as intended; nothing is promised",
        allowances=[Allowance(frozenset(names), check.lower())],
    )
