"""FRR's work queues and data plane. As on real switches, a restart anywhere in the fabric moves them everywhere."""

from datetime import UTC, datetime

from benchmark.clos.fabric import Fabric, Switch, Window

_HEADING = """\
      List (ms)   Q. Runs   Yields       Cycle Counts
P    Items  Hold    Total    Total    Best  Gran.    Total   Avg. Name
"""


def outputs(fabric: Fabric, switch: Switch) -> dict[str, str]:
    runs = 100 if fabric.window is Window.QUIET else 100 + 7 * list(Window).index(fabric.window)
    started = datetime.fromtimestamp(fabric.routing_since(switch), UTC).ctime()
    queues = (
        f"Work queue statistics for {daemon}:\n{_HEADING}"
        f"{0:10} {hold:5} {runs:8} {0:8} {1:7} {1:6} {runs:8} {1:6} {name}\n"
        for daemon, hold, name in (("zebra", 10, "route_node processing"), ("bgpd", 50, "process_queue (null)"))
    )
    return {
        "cat /proc/sys/kernel/random/boot_id": f"{fabric.booted_at(switch):08x}-0000-4000-8000-{switch.number:012x}\n",
        "ps -C bgpd,zebra -o comm=,pid=,lstart=": f"zebra {840:18} {started}\nbgpd {847:19} {started}\n",
        "show work-queues": "\n".join(queues),
        "show zebra": f" ASIC offload {'Unavailable':>29}\n\nVRF {'Installs':>32}\ndefault {runs:28}\n",
        "show zebra dplane providers": (
            f"Zebra dataplane providers:\nKernel (1): in: {runs}, q: 0, q_max: 12, out: {runs}, q: 0, q_max: 12\n"
        ),
    }
