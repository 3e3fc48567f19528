"""What one run needs to get into its devices. Nothing in it is ever stored."""

import os
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from snapval.inventory import Device
from snapval.platforms.commands import Session


@dataclass
class Access:
    password: str | None = field(default=None, repr=False)
    enable_secret: str | None = field(default=None, repr=False)

    @classmethod
    def from_environment(cls) -> "Access":
        return cls(os.environ.get("SNAPVAL_PASSWORD") or None, os.environ.get("SNAPVAL_ENABLE_SECRET") or None)

    def connect(self, device: Device) -> AbstractContextManager[Session]:
        from snapval.collect.ssh import connect  # Netmiko takes most of a second to import.

        return connect(device, self.password, self.enable_secret)

    def close(self) -> None:
        """Hang up on whatever devices share. A later `connect` opens it again."""
