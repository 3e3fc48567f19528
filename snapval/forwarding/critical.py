"""The `critical` list: prefixes that `ready` must not put at risk."""

import re
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import NamedTuple

from snapval.errors import InputError
from snapval.forwarding.model import Forwarding


class Critical(NamedTuple):
    text: str
    network: IPv4Network | IPv6Network
    vrf: str | None

    def routes(self, model: Forwarding) -> set[tuple[str, str]]:
        """The VRF and prefix of each route inside the entry or, in a VRF with none, of the longest around it."""
        destinations, found = model.destinations, set[tuple[str, str]]()
        inside = destinations.within(str(self.network)) if self.network.prefixlen else [str(self.network)]
        # The default route would match every mistyped prefix.
        around = [each for each in destinations.enclosing(str(self.network)) if not each.endswith("/0")]
        for vrf, known in model.tables.known.items():
            if self.vrf in (None, vrf):
                inner, outer = (
                    [each for each in part if destinations.of_prefix(each) & known] for part in (inside, around)
                )
                found.update((vrf, prefix) for prefix in inner or outer[:1])
        return found


def parse_critical(line: str) -> Critical:
    text = " ".join(line.split())
    if not (match := re.fullmatch(r"(?:prefix(?:es)? )?(\S+)(?:(?: in)? vrf (\S+))?", text, re.IGNORECASE)):
        raise InputError(f"critical entry '{text}' is not 'PREFIX' or 'PREFIX vrf VRF'")
    try:
        return Critical(text, ip_network(match[1]), match[2])
    except ValueError as error:
        raise InputError(f"critical entry '{text}': {error}") from None
