"""NVIDIA Onyx on Ethernet switches, and MLNX-OS on InfiniBand ones."""

from snapval import state
from snapval.platforms.mlnxos import ports, system
from snapval.platforms.platform import Platform, Reader, Terminal

PLATFORM = Platform(
    aliases=("mellanox", "mellanox_mlnxos", "mlnx-os", "onyx", "mellanox.onyx.onyx"),
    terminal=Terminal(
        driver="mellanox_mlnxos",
        denied=r"% .*(?:[Ii]nsufficient|[Pp]ermission denied|[Nn]ot authorized)",
        rejected=r"% (?:Unrecognized|Incomplete|Ambiguous) command",
        switched_off=r"% .*(?:not running|not enabled|is disabled)",
        enable=True,
    ),
    inspect={"device": "show version"},
    readers=(
        Reader(
            state.SYSTEM,
            (system.VERSION, system.VERSION_JSON, system.HOSTS),
            system.parse_system,
            required=True,
            prefetch=False,
        ),
        # Not required, as an InfiniBand switch has none. Its parser fails a switch with no ports of either kind.
        Reader(state.INTERFACES, (ports.ETHERNET,), ports.parse_ethernet),
        Reader(state.IB_SWITCH_PORTS, (ports.INFINIBAND,), ports.parse_infiniband),
        Reader(state.IB_CHIPS, (ports.GUIDS,), ports.parse_chips),
    ),
)
