"""What a managed switch answers, written after the vendor's formats. It is leaf02 of the recorded windows."""

import json

from snapval.platforms.commands import Command

LINKED = (1, 2, 3, 4, 9, 10, 11, 12)
GUID = "00:02:C9:03:00:B0:00:20"


def version(release="3.11.1004", uptime="41d 3h 7m 12.504s", serial="MT0000X00002"):
    return (
        f"Product name:      MLNX-OS\nProduct release:   {release}\nBuild date:        2024-01-02 03:04:05\n\n"
        f"System serial num: {serial}\n\nUptime:            {uptime}\nNumber of CPUs:    4\n"
    )


def ib_port(name, up=True, width="4X"):
    state = ("Active", "LinkUp", "hdr", width) if up else ("Down", "Polling", "-", "-")
    names = ("Logical port state", "Physical port state", "Speed", "Width")
    names += ("Supported speeds", "MTU", "Operational VLs", "IB Subnet")
    state += ("sdr, edr, hdr", *(("4096", "VL0 - VL3") if up else ("-", "-")), "infiniband-default")
    return f"{name} state:\n" + "".join(f"\t{a:<28}: {b}\n" for a, b in zip(names, state, strict=True)) + "\n"


def answers(linked=LINKED, guid=GUID, hostname="leaf02", ports=12, **system):
    said = {
        "show version": version(**system),
        "show hosts": f"Hostname: {hostname}\n",
        "show interfaces ib": "".join(ib_port(f"IB1/{n}", n in linked) for n in range(1, ports + 1)),
    }
    if guid:
        said["show guids"] = (
            f"Module  Device  IB Subnet  GUID\nSYSTEM  -  -  {guid}\nMGMT  QTM  infiniband-default  {guid}\n"
        )
    return said


def ethernet(state="Up", changes=1):
    fields = {
        "Admin state": "Enabled",
        "Operational state": state,
        "Last change in operational status": f"0:10:00 ago ({changes} oper change)",
        "Description": "N/A",
        "Mac address": "02:00:00:00:01:07",
        "MTU": "9216 bytes (Maximum packet size 9238 bytes)",
        "Actual speed": "25G",
    }
    counters = [{way: [{"error packets": "2", "discard packets": "5", "packets": "70"}]} for way in ("Rx", "Tx")]
    return json.dumps([{"Eth1/7": [fields, *counters]}])


def record(folder, said):
    folder.mkdir(parents=True)
    for command, text in said.items():
        (folder / Command(command).file_name).write_text(text)
