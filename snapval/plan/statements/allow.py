"""`allow`, for changes that no other statement can describe."""

from snapval.plan.grammar import statement
from snapval.plan.scope import Scope
from snapval.plan.terms import Allowance, Terms
from snapval.plugins import checks
from snapval.plugins.named import check_named
from snapval.words import listing


@statement("allow CHECK on DEVICES because REASON")
def allow(scope: Scope, check: str, devices: str, reason: str) -> Terms:
    settings = scope.inventory.checks
    # A plugin that has gone since the baseline is a gap, and no reason to refuse the plan.
    check_named(check, {**dict.fromkeys(("tables", *settings.plugins)), **checks(settings.folders)})
    names = scope.devices(devices)
    return Terms(
        f"whatever the {check.lower()} check finds on {listing(names)} counts as intended, "
        "unless service is lost; nothing is promised",
        allowances=[Allowance(frozenset(names), check.lower())],
    )
