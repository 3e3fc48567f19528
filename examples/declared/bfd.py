import json

from msgspec import Struct

from snapval.api import Check, Command, Reader, Table, TableLayer, events

PEERS = Command("show bfd peers json", vtysh=True, privileged=True)
COUNTERS = Command("show bfd peers counters json", vtysh=True, privileged=True)


class BfdPeer(Struct, frozen=True):
    vrf: str
    peer: str
    port: str | None
    state: str
    flaps: int

    @property
    def up(self):
        return self.state == "up"


BFD = Table("bfd", BfdPeer, key=("vrf", "peer"), uncompared=("flaps",), about=("bfd", "peer", "vrf"))


def parse(outputs):
    flaps = {(each["vrf"], each["peer"]): each["session-down"] for each in json.loads(outputs.text(COUNTERS))}
    for each in json.loads(outputs.text(PEERS)):
        key = each["vrf"], each["peer"]
        yield BfdPeer(*key, each.get("interface"), each["status"], flaps[key])


class BfdSessions(TableLayer):
    noun, table = "BFD session", BFD


class Bfd(Check):
    """A BFD session went down, came up or flapped."""

    readers = {"frr": [Reader(BFD, (PEERS, COUNTERS), parse)]}
    layers = (BfdSessions,)
    covers = {BFD: ("state", events.ADDED, events.REMOVED)}
