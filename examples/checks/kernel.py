from msgspec import Struct

from snapval.api import Check, Command, Reader, Table

UNAME = Command("uname -r")


class Release(Struct, frozen=True):
    release: str


KERNEL = Table("kernel", Release, key=())


class Kernel(Check):
    """The Linux kernel changed."""

    readers = {"frr": [Reader(KERNEL, (UNAME,), lambda outputs: [Release(outputs.text(UNAME).strip())], required=True)]}
