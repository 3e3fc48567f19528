"""InfiniBand subnets and GPU servers."""

import json
from collections.abc import Iterator

from benchmark.bench import Bench, Line, post
from benchmark.measure import megabytes, snapval
from benchmark.recording import INVENTORY
from benchmark.runs import write_runs
from benchmark.servers import Server, inventory_entries, write_servers
from benchmark.subnet import FAULTY_PORT, write_subnet


def subnet(bench: Bench) -> Iterator[Line]:
    adapters = max(round(10_000 * bench.scale), 2)
    write_subnet(bench.folder, adapters)
    cost = bench.pre() + bench.judge(post("fault"), fault="Link {}:{} ".format(*FAULTY_PORT))
    work = f"`pre` + `post`, InfiniBand, {adapters:,} adapters"
    yield Line(work, "the one fault is one finding", f"it is: {cost}, {megabytes(cost.memory)}", True)


def routing(bench: Bench) -> Iterator[Line]:
    adapters = max(round(4_000 * bench.scale), 2)
    write_subnet(bench.folder, adapters, routed=True)
    cost = bench.pre() + bench.judge(post("fault"), fault="Link {}:{} ".format(*FAULTY_PORT))
    work = f"`pre` + `post`, InfiniBand with its routing, {adapters:,} adapters"
    met = cost.wall < 60 and cost.memory < 1e9
    yield Line(work, "under 60 s and 1 GB", f"{cost}, {megabytes(cost.memory)}", met)


def throughput(bench: Bench) -> Iterator[Line]:
    servers = [Server(number + 1) for number in range(max(round(1000 * bench.scale), 7))]
    (bench.folder / INVENTORY).write_text(json.dumps({"devices": inventory_entries(servers)}))
    write_servers(bench.folder / "pre", servers)
    write_runs(bench.folder / "runs-before", servers)
    for server in servers:
        server.now += 1800
    write_servers(bench.folder / "post", servers)
    write_runs(bench.folder / "runs-after", servers, slow="gpu5")
    pre = snapval(bench.folder, "pre", "BENCH", "-i", INVENTORY, "--from", "pre", "--attach", "runs-before")
    judged = bench.judge([*post("post"), "--attach", "runs-after"], fault="8 runs through server gpu5 slowed")
    work = f"`post`, {len(servers):,} servers x 8 adapters, {4 * len(servers):,} attached runs"
    yield Line(work, "under 20 s", f"{judged}, {megabytes(judged.memory)}; `pre`: {pre}", judged.wall < 20)
