"""A snapshot as a graph: who is who, what is cabled and peered to what, and who is in service."""

from snapval.fabric.fabric import Fabric, Peering
from snapval.fabric.service import Service, service
from snapval.fabric.subjects import Fact, Subject

__all__ = ["Fabric", "Fact", "Peering", "Service", "Subject", "service"]
