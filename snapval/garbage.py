"""Keeping Python's garbage collector out of the way."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_collecting() -> Iterator[None]:
    """A large verdict makes millions of objects that live until its end. A collection walks through them all."""
    if not gc.isenabled():  # Whoever turned it off may be another thread, about to turn it on again.
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
