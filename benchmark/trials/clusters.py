"""InfiniBand subnets from each source, Kubernetes, GPU servers and attached logs.

Each is timed at a tenth of its size too, which shows whether the time grows faster than the job.
"""

import json
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmark.bench import Bench, Line, post
from benchmark.measure import Cost, WrongResult, measure, megabytes, seconds, snapval
from benchmark.recording import INVENTORY, write_inventory
from benchmark.runs import debug_lines, nccl, write_runs
from benchmark.servers import Server, inventory_entries, write_servers
from benchmark.subnet import FAULTY_PORT, write_subnet
from benchmark.subnet_sources import write_ibdiagnet, write_ufm

_NARROW = "Link {}:{} ".format(*FAULTY_PORT)
_FEWEST_ADAPTERS = 64
"""Two leaves."""


def subnet(bench: Bench) -> Iterator[Line]:
    work = "`pre` + `post`, InfiniBand, {:,} adapters"
    yield _growth(bench, f"{work}, one narrow link", 10_000, partial(_discovered, "fault", _NARROW), _FEWEST_ADAPTERS)
    lost = partial(_discovered, "spine2", "InfiniBand switch spine2 is gone")
    yield _growth(bench, f"{work}, a spine lost", 10_000, lost, _FEWEST_ADAPTERS)


def routing(bench: Bench) -> Iterator[Line]:
    work = "`pre` + `post`, InfiniBand with its routing, {:,} adapters"
    yield _growth(bench, work, 4_000, partial(_discovered, "fault", _NARROW, routed=True), _FEWEST_ADAPTERS)


def sources(bench: Bench) -> Iterator[Line]:
    yield _growth(
        bench, "`pre` + `post`, UFM's replies, {:,} adapters", 10_000, _of_ufm, _FEWEST_ADAPTERS, is_json=True
    )
    yield _growth(bench, "`pre` + `post`, Kubernetes, {:,} nodes", 5000, _cluster, 3, is_json=True)
    yield _growth(bench, "`pre` + `post`, ibdiagnet's files, {:,} adapters", 10_000, _of_ibdiagnet, _FEWEST_ADAPTERS)


def throughput(bench: Bench) -> Iterator[Line]:
    yield _growth(bench, "`pre` + `post`, {:,} servers x 8 adapters, 4 attached runs each", 1000, _servers, 7)
    yield _growth(bench, "`check`, one NCCL log of {:,} lines from 512 hosts", 1_000_000, _large_log, 1)


def _growth(
    bench: Bench, work: str, size: int, run: Callable[[Bench, int], Cost], least: int, *, is_json: bool = False
) -> Line:
    """`work` has a place for the size."""

    few, many = (max(round(size * bench.scale * share), least) for share in (0.1, 1))
    with TemporaryDirectory(dir=bench.folder) as folder:
        tenth = run(replace(bench, folder=Path(folder)), few)
    baseline = f"At {few:,}: {tenth}, {megabytes(tenth.memory)}"
    with TemporaryDirectory(dir=bench.folder) as folder:
        whole = run(replace(bench, folder=Path(folder)), many)
        if is_json:
            started = time.process_time()
            for reply in Path(folder).glob("*/*/*.txt"):
                json.loads(reply.read_bytes())
            baseline += f". `json.loads` at {many:,}: {seconds(time.process_time() - started)} CPU"
    ratio = whole.cpu / tenth.cpu
    measured = f"{whole}, {megabytes(whole.memory)}: {ratio:.1f}x"
    return Line(work.format(many), "at most 12x the CPU of a tenth", measured, ratio <= 12, baseline)


def _discovered(window: str, fault: str, bench: Bench, adapters: int, *, routed: bool = False) -> Cost:
    write_subnet(bench.folder, adapters, "pre", window, routed=routed)
    return bench.pre() + bench.judge(post(window), fault=fault)


def _of_ufm(bench: Bench, adapters: int) -> Cost:
    write_ufm(bench.folder, adapters, "pre", "fault")
    return bench.pre() + bench.judge(post("fault"), fault=_NARROW)


def _of_ibdiagnet(bench: Bench, adapters: int) -> Cost:
    write_ibdiagnet(bench.folder, adapters, "pre", "fault")
    pre = snapval(bench.folder, "pre", "BENCH", "--attach", "pre.db_csv")
    return pre + bench.judge(["post", "BENCH", "--attach", "fault.db_csv"], fault=_NARROW)


def _cluster(bench: Bench, nodes: int) -> Cost:
    cluster = import_module("tests.platforms.kubernetes.cluster").Cluster([f"gpu{each + 1}" for each in range(nodes)])
    write_inventory(bench.folder, {"k8s": {}}, platform="kubernetes")
    cluster.record(bench.folder / "pre" / "k8s")
    cluster.stall_upgrade("gpu2", "upgrade-failed")
    cluster.record(bench.folder / "fault" / "k8s")
    return bench.pre() + bench.judge(post("fault"), fault="The driver upgrade failed on gpu2")


def _servers(bench: Bench, count: int) -> Cost:
    servers = [Server(number + 1) for number in range(count)]
    (bench.folder / INVENTORY).write_text(json.dumps({"devices": inventory_entries(servers)}))
    write_servers(bench.folder / "pre", servers)
    write_runs(bench.folder / "runs-before", servers)
    for server in servers:
        server.now += 1800
    write_servers(bench.folder / "post", servers)
    write_runs(bench.folder / "runs-after", servers, slow="gpu5")
    pre = snapval(bench.folder, "pre", "BENCH", "-i", INVENTORY, "--from", "pre", "--attach", "runs-before")
    return pre + bench.judge([*post("post"), "--attach", "runs-after"], fault="8 runs through server gpu5 slowed")


def _large_log(bench: Bench, lines: int) -> Cost:
    hosts = [f"gpu{number + 1}" for number in range(512)]
    ranks, header, table = nccl(hosts, 470).partition("#       size")
    (bench.folder / "job.log").write_text(ranks + "".join(debug_lines(hosts, lines)) + header + table)
    cost, printed = measure([sys.executable, "-m", "snapval", "check", "--attach", "job.log"], bench.folder)
    if "on 512 nodes: 470 GB/s" not in printed:
        raise WrongResult(f"snapval check should find one run at 470 GB/s, and printed {printed[:300]}")
    return cost
