"""Both ends of a link have one MTU."""

from collections.abc import Iterator

from snapval.explain import Check, Observation, evidence, happened
from snapval.explain.reasons import NOTHING
from snapval.fabric import Fabric
from snapval.result import Severity
from snapval.state import INTERFACES, LLDP


class Mtu(Check):
    """The two ends of a link disagree on its MTU, which BGP does not notice and large packets do."""

    tables = (INTERFACES, LLDP)

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        for port, far in fabric.wiring.cables.items():
            here, there = fabric.interfaces.get(port), fabric.interfaces.get(far)
            if port > far or not here or not there or not here.mtu or not there.mtu or here.mtu == there.mtu:
                continue
            if here.mtu - here.header == there.mtu - there.header:
                continue
            if fabric.is_management(port) or fabric.is_management(far):
                continue
            yield Observation(
                [port.fact("mtu mismatch"), far.fact("mtu mismatch")],
                f"MTU mismatch on link {port} ({here.mtu}) - {far} ({there.mtu})",
                Severity.DEGRADED,
                because=happened([port, far], "mtu"),
                harm_unless=NOTHING,
                amount=abs(here.mtu - there.mtu),
                evidence=[
                    evidence(end, "mtu", getattr(fabric.other.interfaces.get(end), "mtu", None), row.mtu)
                    for end, row in ((port, here), (far, there))
                ],
            )
