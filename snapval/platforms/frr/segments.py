"""The Ethernet segments of EVPN multihoming."""

from collections.abc import Iterator
from typing import Any

import msgspec

from snapval.platforms.fields import Fields
from snapval.platforms.frr.vtysh import vtysh
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import Segment

_FIELDS = Fields(
    columns="esi accessPort flags dfPreference vteps.vtep",
    details="lacp_bypass",  # One of the flags.
    counters="macCount",
    noise={
        "numbered at start": "nexthopGroup vteps.nexthopId",
        "repeats the VLANs of the bond, or the peer's own row": "vniCount vteps.df*",
    },
)
SEGMENTS = vtysh("show evpn es detail json", fields=_FIELDS)


def parse_segments(outputs: Outputs) -> Iterator[Segment]:
    listed = msgspec.json.decode(outputs.stdout(SEGMENTS), type=list[dict[str, Any]] | dict[str, dict[str, Any]])
    # zebra lists them, with lists of flags and VTEPs. NVUE keys all three by name.
    for esi, entry in listed.items() if isinstance(listed, dict) else ((each["esi"], each) for each in listed):
        if "dfPreference" not in entry and "df-preference" not in entry:
            raise Unreadable(f"the output is not zebra's view of Ethernet segments, which '{SEGMENTS.text}' gives")
        flags = entry.get("flags", [])
        if isinstance(flags, dict):
            flags = [flag for flag, value in flags.items() if value not in ("off", "disabled", False)]
        if "local" not in flags:
            continue
        vteps = entry.get("vteps") or entry.get("remote-vtep") or []
        # zebra writes readyForBgp where NVUE writes ready-for-bgp.
        plain = {flag.replace("-", "").lower() for flag in flags}
        problems = {
            "no next-hop group to its peers": vteps and "nexthopgroupactive" not in plain,
            "not a bridge port": "bridgeport" not in plain,
            "not advertised": "readyforbgp" not in plain,
        }
        yield Segment(
            esi=esi.lower(),
            interface=entry.get("accessPort") or entry["local-interface"],
            up="operUp" in flags or "oper-up" in flags,
            peers=tuple(sorted(vtep if isinstance(vtep, str) else vtep["vtep"] for vtep in vteps)),
            preference=entry.get("dfPreference", entry.get("df-preference")),
            forwarder=_forwards(flags, nvue="df-preference" in entry),
            details=_FIELDS.details(entry if "esi" in entry else {}, {"lacp_bypass": "bypass" in plain}),
            problems=tuple(problem for problem, holds in problems.items() if holds),
        )


def _forwards(flags: list[str], *, nvue: bool) -> bool | None:
    if nvue:  # Its older releases have no such flag.
        return "designated-forward" in flags or None
    return "nonDF" not in flags
