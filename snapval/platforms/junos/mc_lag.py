"""The bonds of MC-LAG. Junos gives a pair no system MAC or role of its own, so there is no row for the pair."""

import re

from snapval.platforms.commands import Command
from snapval.platforms.junos.config import parse_config
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import MlagBond

# Text, since no sample shows what the JSON calls these fields.
BONDS = Command("show interfaces mc-ae")

_HEADING = re.compile(r"^ *Member Links? *: *ae(\d+)\s", re.MULTILINE)


def parse_bonds(outputs: Outputs) -> list[MlagBond]:
    _, *parts = _HEADING.split((outputs.optional(BONDS) or b"").decode(errors="replace"))
    bonds = [_bond(int(number), block) for number, block in zip(parts[::2], parts[1::2], strict=True)]
    # Without MC-LAG the answer is blank or a refusal. Only the configuration can tell that from a fault.
    if not bonds and any(_is_mc_ae((*entry.block, entry.line)) for entry in outputs.once(parse_config)):
        outputs.stdout(BONDS)
        raise Unreadable(f"'{BONDS.text}' listed nothing, though MC-LAG is configured")
    outputs.make_up_for(BONDS)
    return bonds


def _is_mc_ae(path: tuple[str, ...]) -> bool:
    return path[0] == "interfaces" and path[-1] == "mc-ae" and not any(each.startswith("inactive:") for each in path)


def _bond(number: int, block: str) -> MlagBond:
    # The bond's own states come first, and then those of each of its units.
    local, peer, error = (
        found[1].strip() if (found := re.search(rf"^ *{field} *: *(.+)\n", block, re.MULTILINE)) else ""
        for field in ("Local State", "Peer State", "Configuration Error Status")
    )
    if not local or not peer:
        raise Unreadable(f"'{BONDS.text}' does not give the state of ae{number} on both members")
    return MlagBond(
        mlag_id=number,
        name=f"ae{number}",
        state="down" if local != "up" else "dual" if peer == "up" else "single",
        conflicts=() if error in ("", "No Error") else (error,),
    )
