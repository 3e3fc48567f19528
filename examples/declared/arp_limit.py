from msgspec import Struct

from snapval.api import Check, Command, Reader, Rule, Table, worse_if_less

SYSCTL = Command("sysctl -n net.ipv4.neigh.default.gc_thresh3")


class Arp(Struct, frozen=True):
    limit: int


ARP = Table("arp", Arp, key=())


class ArpLimit(Check):
    """The kernel has room for another number of neighbours."""

    readers = {"frr": [Reader(ARP, (SYSCTL,), lambda outputs: [Arp(int(outputs.text(SYSCTL)))])]}
    rules = (Rule(ARP, "limit", worse_if_less, label="The ARP limit"),)
