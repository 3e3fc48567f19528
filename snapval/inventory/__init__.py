"""Devices and how to reach them."""

from snapval.inventory.model import Device, Inventory, Thresholds
from snapval.inventory.yaml_file import load_inventory

__all__ = ["Device", "Inventory", "Thresholds", "load_inventory"]
