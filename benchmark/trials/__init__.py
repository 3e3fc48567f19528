"""Each trial makes its input in an empty folder, runs snapval, checks the verdict and yields lines of the table."""

from collections.abc import Callable, Iterator
from functools import partial

from benchmark.bench import Bench, Line
from benchmark.trials import clusters, commands, judging, live, steps, vendors, waves, windows

TRIALS: dict[str, Callable[[Bench], Iterator[Line]]] = {
    "small": windows.small,
    "medium": windows.medium,
    "large": windows.large,
    "growth": windows.growth,
    **{name: partial(vendors.ip_routes, name) for name in ("eos", "nxos", "junos")},
    "evpn": vendors.evpn_routes,
    "stored": judging.stored,
    "switches": judging.many_switches,
    "start": commands.start_up,
    "show": commands.show,
    "database": commands.full_database,
    "subnet": clusters.subnet,
    "routing": clusters.routing,
    "waves": waves.infiniband,
    "sources": clusters.sources,
    "throughput": clusters.throughput,
    "ssh": live.ssh,
    "step": steps.step,
    "watch": live.watch,
    "lab": live.lab,
}
