"""Plugins that are plain Python files in a folder."""

import re
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from functools import cache
from hashlib import blake2b
from importlib import import_module, invalidate_caches
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from snapval.errors import InputError
from snapval.platforms import register
from snapval.platforms.platform import Platform
from snapval.plugins.readers import refuse_unsound

if TYPE_CHECKING:
    from snapval.explain import Check

_printers: list[None] = []
_counting, _redirection = threading.Lock(), ExitStack()


@contextmanager
def printing_aside() -> Iterator[None]:
    """What a plugin prints goes to standard error, as standard output may be a report that a program reads.

    Threads share one redirection. With one each, the last to end might put back another's, for good.
    """
    with _counting:
        if not _printers:
            _redirection.enter_context(redirect_stdout(sys.stderr))
        _printers.append(None)
    try:
        yield
    finally:
        with _counting:
            _printers.pop()
            if not _printers:
                _redirection.close()


def plugin_files(folder: str) -> list[Path]:
    """A file whose name begins with `_` is no plugin, and the others may import it: `from ._tables import X`."""
    return sorted(path for path in Path(folder).iterdir() if path.suffix == ".py" and path.name[0] not in "_.")


def load_file(path: Path) -> Iterator[tuple[str, type["Check"]]]:
    """The file's checks, by name. A `PLATFORM` in it is registered under the name of the file."""
    from snapval.explain import Check

    with printing_aside():
        module = import_module(f"{_package(path.parent).__name__}.{path.stem}")
    if hasattr(module, "PLATFORM"):
        if not isinstance(module.PLATFORM, Platform):
            raise TypeError(f"its PLATFORM is {module.PLATFORM!r}, not a Platform")
        refuse_unsound(module.PLATFORM.readers, "its platform's readers")
        register(path.stem.lower(), module.PLATFORM)
    for name, value in vars(module).items():
        is_check = isinstance(value, type) and issubclass(value, Check)
        if is_check and value.__module__ == module.__name__ and not name.startswith("_"):
            yield re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", name).lower(), value


@cache
def _package(folder: Path) -> ModuleType:
    """A package of its own, so that a file called `json.py` hides nothing. A worker process gives it the same name."""
    name = f"snapval_plugins_{blake2b(bytes(folder), digest_size=6).hexdigest()}"
    spec = ModuleSpec(name, None, is_package=True)
    spec.submodule_search_locations = [str(folder)]
    sys.modules[name] = module_from_spec(spec)
    invalidate_caches()
    return sys.modules[name]


def plugin_folder(folder: Path) -> str:
    """Absolute, because `post` loads it from wherever it is run."""
    try:
        if not plugin_files(str(folder)):
            raise InputError(f"the folder of checks {folder} has no .py file")
    except OSError as error:
        raise InputError(f"cannot read the folder of checks {folder}: {error.strerror}") from None
    return str(folder.resolve())
