"""A BGP-EVPN fabric of real FRR routers in Linux namespaces."""

from tests.lab.ethernet.lab import PACKAGES, EthernetLab, LabError

__all__ = ["PACKAGES", "EthernetLab", "LabError"]
