"""snapval: did exactly what we planned happen, and nothing else?

This is the public Python API. Each name is imported when it is first used, so that `snapval --help` stays quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from snapval.collect.collector import Watcher
    from snapval.errors import Blocked, InputError, SnapvalError
    from snapval.reports import render
    from snapval.result import Finding, FindingClass, Result, Severity, Step, Verdict
    from snapval.rows import Rows
    from snapval.traced import Trace
    from snapval.workflow.changes import list_changes
    from snapval.workflow.demo import demo
    from snapval.workflow.diff import diff
    from snapval.workflow.doctor import Diagnosis, doctor
    from snapval.workflow.health import check, list_checks
    from snapval.workflow.init import init
    from snapval.workflow.order import order, waves
    from snapval.workflow.parse import parse
    from snapval.workflow.post import post
    from snapval.workflow.pre import pre
    from snapval.workflow.prune import prune
    from snapval.workflow.review import accept, report
    from snapval.workflow.rolling import ready
    from snapval.workflow.show import show
    from snapval.workflow.trace import trace
    from snapval.workflow.watch import Watching, watch

__all__ = [
    "Blocked", "Diagnosis", "Finding", "FindingClass", "InputError", "Result", "Rows", "Severity", "SnapvalError",
    "Step", "Trace", "Verdict", "Watcher", "Watching",
    "accept", "check", "demo", "diff", "doctor", "init", "list_changes", "list_checks", "order", "parse", "post", "pre",
    "prune", "ready", "render", "report", "show", "trace", "watch", "waves",
]  # fmt: skip

_HOMES = {
    "collect.collector": ("Watcher",),
    "errors": ("Blocked", "InputError", "SnapvalError"),
    "reports": ("render",),
    "result": ("Finding", "FindingClass", "Result", "Severity", "Step", "Verdict"),
    "rows": ("Rows",),
    "traced": ("Trace",),
    "workflow.changes": ("list_changes",),
    "workflow.demo": ("demo",),
    "workflow.diff": ("diff",),
    "workflow.doctor": ("Diagnosis", "doctor"),
    "workflow.health": ("check", "list_checks"),
    "workflow.init": ("init",),
    "workflow.order": ("order", "waves"),
    "workflow.parse": ("parse",),
    "workflow.post": ("post",),
    "workflow.pre": ("pre",),
    "workflow.prune": ("prune",),
    "workflow.review": ("accept", "report"),
    "workflow.rolling": ("ready",),
    "workflow.show": ("show",),
    "workflow.trace": ("trace",),
    "workflow.watch": ("Watching", "watch"),
}

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"snapval.{module}"), name)
        raise AttributeError(f"module 'snapval' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return list(__all__)
