"""The hosts of the VLANs that have a VNI, as the switching table has them."""

from collections import defaultdict

from snapval.platforms.fields import Fields
from snapval.platforms.junos.interfaces import interface_name
from snapval.platforms.junos.listings import Listing
from snapval.platforms.junos.replies import document, show
from snapval.platforms.junos.vlans import TUNNELS
from snapval.platforms.junos.vnis import vnis_by_vlan
from snapval.platforms.platform import Outputs
from snapval.state import LocalMac, RemoteMac
from snapval.state.alike import Alike

_FIELDS = Fields(
    document=document,
    entries="*.l2ng-l2ald-mac-entry-vlan",
    columns="*-mac-address *-routing-instance *-vlan-id *-logical-interface *-active-source",
    counters="mac-count-global learnt-mac-count",
    noise={
        "repeats the VLAN": "*-vlan-name",
        "internal to the learning daemon": "*-ifl-generation *-entry-flags *-epoch *-sequence-number *-learn-mask",
    },
)
TABLE = show("ethernet-switching table detail", fields=_FIELDS, added=True)
_LISTING = Listing("l2ng-l2ald-rtb-macdb", "l2ng-l2ald-mac-entry-vlan", "l2ng-l2-mac-address")


def _hosts(outputs: Outputs) -> tuple[Alike[LocalMac], Alike[RemoteMac]]:
    local, remote = Alike[LocalMac]("mac"), Alike[RemoteMac]("mac")
    alike = defaultdict(list)
    if vnis := vnis_by_vlan(outputs):
        for mac, entry in _LISTING.rows(_LISTING.reply(outputs, TABLE)):
            if mac:
                alike[entry].append(mac)
    for entry, macs in alike.items():
        vlan = entry.number("l2ng-l2-vlan-id")
        if (vni := vnis.get((entry.text("l2ng-l2-mac-routing-instance"), vlan))) is None:
            continue
        port = entry.required("l2ng-l2-mac-logical-interface")
        if not port.startswith(TUNNELS):
            local.add(LocalMac(vni, "", interface_name(port), vlan), macs)
        elif port.startswith("esi."):
            remote.add(RemoteMac(vni, "", esi=entry.required("l2ng-l2-active-source")), macs)
        else:
            remote.add(RemoteMac(vni, "", vtep=entry.required("l2ng-l2-active-source")), macs)
    return local, remote


def parse_local(outputs: Outputs) -> Alike[LocalMac]:
    return outputs.once(_hosts)[0]


def parse_remote(outputs: Outputs) -> Alike[RemoteMac]:
    return outputs.once(_hosts)[1]
