"""A host's variables as text. `ansible-inventory` neither renders templates nor opens vaulted values."""

import os
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from snapval.errors import InputError


class Variables:
    def __init__(self, given: Mapping[str, Any]) -> None:
        self._given = given

    def first_set(self, *names: str) -> str | None:
        return next((name for name in names if self._given.get(name) not in (None, "")), None)

    def text(self, name: str) -> str:
        value = self.value(name)
        if isinstance(value, dict | list):
            raise InputError(f"{name}: expected a single value")
        return "" if value is None else str(value).strip()

    def value(self, name: str) -> Any:
        try:
            return self._rendered(self._given[name])
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        # A filter may raise anything, and its message may quote a secret.
        except Exception:
            raise InputError(f"{name}: its template needs more than this host's variables") from None

    def _rendered(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._rendered(item) for item in value]
        if isinstance(value, dict):
            if "__ansible_vault" in value:
                raise InputError("snapval does not open vaulted values")
            return value.get("__ansible_unsafe") or {key: self._rendered(item) for key, item in value.items()}
        if not isinstance(value, str) or not ("{{" in value or "{%" in value):
            return value
        render, names = _compiled(value)
        if names & {"hostvars", "groups", "group_names", "vars"}:
            # `| default` would hide that Ansible has these and snapval has not.
            raise LookupError
        known = {name: self._rendered(self._given[name]) for name in names if name in self._given}
        return render({"lookup": _lookup} | known)


@lru_cache(maxsize=1024)
def _compiled(text: str) -> tuple[Callable[[dict[str, Any]], str], set[str]]:
    # Imported here, since every worker process imports this package.
    from jinja2 import StrictUndefined, meta, sandbox

    jinja = sandbox.ImmutableSandboxedEnvironment(undefined=StrictUndefined)
    return jinja.from_string(text).render, meta.find_undeclared_variables(jinja.parse(text))


def _lookup(plugin: str, name: str, default: str = "") -> str:
    if plugin not in ("env", "ansible.builtin.env"):
        raise InputError("of Ansible's lookups snapval has only 'env'")
    return os.environ.get(name, default)
