"""Statements: their grammar, and what each one permits and promises."""

from snapval.plan import statements as statements
from snapval.plan.grammar import parse
from snapval.plan.plan import Clause, Plan, compile_plan, read_plan, statements_in
from snapval.plan.scope import Scope

__all__ = ["Clause", "Plan", "Scope", "compile_plan", "parse", "read_plan", "statements_in"]
