"""Layer-2 VNIs from the EVPN instances, and layer-3 VNIs from the VRFs that advertise prefixes."""

from collections import defaultdict
from collections.abc import Iterator

from snapval.platforms.junos.bgp import vrf_name
from snapval.platforms.junos.replies import Element, if_known, reply, show
from snapval.platforms.platform import Outputs
from snapval.state import Vni

INSTANCES = show("evpn instance extensive")
CONTEXTS = show("evpn l3-context extensive")
# MX routers have the second.
TUNNELS = show("ethernet-switching vxlan-tunnel-end-point remote", "l2-learning vxlan-tunnel-end-point remote")


def parse_vnis(outputs: Outputs) -> Iterator[Vni]:
    instances = reply(outputs, INSTANCES, "evpn-instance-information").every("evpn-instance")
    instances = [instance for instance in instances if instance.text("evpn-encap-type") == "VXLAN"]
    if instances:
        sources = if_known(outputs, TUNNELS, "vxlan-source-vtep-information")[0].every("svtep-format")
        for instance in instances:
            yield from _bridged(instance, sources)
    for context in if_known(outputs, CONTEXTS, "evpn-l3-context-information")[0].every("evpn-l3-context"):
        if vni := context.number("context-vni"):
            vteps = (each.text("vtep-address") for each in context.every("context-source-vtep"))
            vtep = next((each for each in vteps if each and not each.startswith("fe80:")), None)
            yield Vni(vni, "l3", vrf_name(context.required("context-name")), vtep=vtep, rd=_rd(context))


def _bridged(instance: Element, sources: list[Element]) -> Iterator[Vni]:
    remote_vteps = defaultdict(set)
    for remote in (each for source in sources for each in source.every("vxlan-remote-vtep-information")):
        for shared in remote.every("vxlan-dynamic-information", "vxlan-format", "vn-id"):
            remote_vteps[shared.number()].add(remote.required("remote-vtep-address"))
    gateways = instance.every("irb-interface-status-table", "irb-interface")
    vrfs = {each.text("irb-interface-name"): vrf_name(each.text("irb-interface-l3-context")) for each in gateways}
    vtep = (sources[0].text("source-vtep-address") if sources else "") or instance.text("evpn-router-id")
    for domain in instance.every("bridge-domain-status-table", "bridge-domain"):
        if vni := domain.number("domain-id") or domain.number("inclusive-multicast-label"):
            gateway = domain.text("irb-interface")
            yield Vni(
                vni=vni,
                type="l2",
                vrf=vrfs.get(gateway),
                vtep=vtep or None,
                svi=gateway or None,
                remote_vteps=tuple(sorted(remote_vteps[vni])),
                vlan=domain.number("vlan-id"),
                rd=_rd(instance),
            )


def _rd(owner: Element) -> str | None:
    return owner.text("route-distinguisher") or None
