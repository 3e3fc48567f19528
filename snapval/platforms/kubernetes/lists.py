"""Lists of objects. Only the fields that a parser declares are kept, since any other may hold a secret."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct, field

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields
from snapval.platforms.platform import Outputs

T = TypeVar("T")


class Object(Struct, rename="camel", omit_defaults=True, frozen=True):
    """Any part of a reply."""


class Metadata(Object, frozen=True):
    name: str
    generation: int | None = None
    labels: dict[str, str] = field(default_factory=dict)
    deletion_timestamp: str | None = None


class Condition(Object, frozen=True):
    type: str
    status: str
    reason: str | None = None
    message: str | None = None
    observed_generation: int | None = None


class _List(Struct, Generic[T]):
    items: list[T]


def listing(
    path: str,
    name: str,
    item: type[T],
    fields: Fields,
    mask: Callable[[T], T] = lambda each: each,
    *,
    added: bool = False,
) -> Command:
    """`name` is the resource as kubectl takes it, so that what kubectl prints can be replayed."""

    def declared_part(reply: bytes) -> bytes:
        if b"\n" not in reply.strip() and b"{" not in reply:  # The message of a refusal.
            return reply
        return msgspec.json.encode(_List(list(map(mask, _decode(reply, item)))))

    return Command(path, recorded_as=f"kubectl get {name}", mask=declared_part, fields=fields, added=added)


def items(outputs: Outputs, command: Command, item: type[T]) -> list[T]:
    return _decode(outputs.stdout(command), item)


def _decode(reply: bytes, item: Any) -> list[Any]:
    return msgspec.json.decode(reply, type=_List[item]).items
