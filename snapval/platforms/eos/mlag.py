"""The MLAG pair and its port channels."""

from collections.abc import Iterator

from msgspec import Struct, field

from snapval.platforms.commands import Command
from snapval.platforms.eos.cli import document
from snapval.platforms.platform import Outputs
from snapval.state import MlagBond, MlagPair

PAIR = Command("show mlag detail | json")
BONDS = Command("show mlag interfaces | json")


class _Detail(Struct, rename="camel"):
    mlag_state: str = ""
    primary_priority: int | None = None


class _Pair(Struct, rename="camel"):
    state: str
    detail: _Detail = field(default_factory=_Detail)
    neg_status: str = ""
    system_id: str = ""
    peer_link: str = ""
    config_sanity: str = ""
    ports_errdisabled: bool = False


class _Bond(Struct, rename="camel"):
    local_interface: str
    status: str
    local_interface_status: str = ""


class _Bonds(Struct):
    interfaces: dict[int, _Bond]


def parse_pair(outputs: Outputs) -> Iterator[MlagPair]:
    pair = document(outputs, PAIR, _Pair)
    if pair.state != "disabled":
        yield MlagPair(
            system_mac=pair.system_id,
            role="primary" if pair.detail.mlag_state == "primary" else "secondary",
            peer_alive=pair.state == "active" and pair.neg_status == "connected",
            starting=pair.ports_errdisabled,
            priority=pair.detail.primary_priority,
            peer_link=pair.peer_link or None,
            conflicts=("configuration",) if pair.config_sanity == "inconsistent" else (),
        )


def parse_bonds(outputs: Outputs) -> Iterator[MlagBond]:
    for number, bond in document(outputs, BONDS, _Bonds).interfaces.items():
        if bond.status == "active-full":
            yield MlagBond(number, bond.local_interface, "dual")
        else:
            yield MlagBond(number, bond.local_interface, "single" if bond.local_interface_status == "up" else "down")
