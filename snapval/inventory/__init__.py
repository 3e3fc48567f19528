"""Devices and how to reach them. `formats` reads the files, and is not imported here: few commands read one."""

from snapval.device import Device
from snapval.inventory.model import Inventory
from snapval.thresholds import Thresholds

__all__ = ["Device", "Inventory", "Thresholds"]
