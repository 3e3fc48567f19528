"""Devices and how to reach them."""

from snapval.device import Device
from snapval.inventory.formats import list_inventory, load_inventory
from snapval.inventory.model import Inventory
from snapval.thresholds import Thresholds

__all__ = ["Device", "Inventory", "Thresholds", "list_inventory", "load_inventory"]
