"""VRFs: which interfaces they have, and whether they route."""

from collections.abc import Iterator

from msgspec import Struct

from snapval.platforms.commands import Command
from snapval.platforms.eos.cli import document, whole_document
from snapval.platforms.fields import Fields
from snapval.platforms.platform import Outputs
from snapval.state import Vrf
from snapval.state.routing import DEFAULT_VRF

_FIELDS = Fields(
    document=whole_document,
    entries="vrfs.*",
    columns="interfaces vrfState routeDistinguisher protocols.*.routingState protocols.*.protocolState",
    noise={"always true": "protocols.*.supported", "repeats the interfaces": "interfacesV?"},
)
VRFS = Command("show vrf | json", fields=_FIELDS)


class _Family(Struct, rename="camel"):
    routing_state: str = ""
    protocol_state: str = "up"


class _Vrf(Struct, rename="camel"):
    interfaces: list[str] = []
    vrf_state: str = "up"
    route_distinguisher: str = ""
    protocols: dict[str, _Family] = {}


class _Vrfs(Struct):
    vrfs: dict[str, _Vrf]


def _vrfs(outputs: Outputs) -> dict[str, _Vrf]:
    return document(outputs, VRFS, _Vrfs).vrfs


def parse_vrfs(outputs: Outputs) -> Iterator[Vrf]:
    for name, vrf in outputs.once(_vrfs).items():
        routed = (family for family, each in vrf.protocols.items() if each.routing_state == each.protocol_state == "up")
        yield Vrf(name, tuple(sorted(routed)) if vrf.vrf_state == "up" else (), vrf.route_distinguisher or None)


def vrf_of(outputs: Outputs) -> dict[str, str]:
    """For each interface outside the default VRF."""
    vrfs = {} if outputs.optional(VRFS) is None else outputs.once(_vrfs)
    return {name: vrf for vrf, members in vrfs.items() if vrf != DEFAULT_VRF for name in members.interfaces}
