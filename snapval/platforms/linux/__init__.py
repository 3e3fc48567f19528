"""What any Linux-based switch answers, whatever does its routing. Several platforms are built from it."""

from snapval.platforms.linux.link_fields import ADDRESSES, LINKS
from snapval.platforms.linux.links import parse_interfaces
from snapval.platforms.linux.lldp import LLDP_READER, NEIGHBORS, parse_lldp
from snapval.platforms.linux.system import CLOCK, HOSTNAME, UPTIME, parse_system

__all__ = [
    "ADDRESSES",
    "CLOCK",
    "HOSTNAME",
    "LINKS",
    "LLDP_READER",
    "NEIGHBORS",
    "UPTIME",
    "parse_interfaces",
    "parse_lldp",
    "parse_system",
]
