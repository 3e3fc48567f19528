"""What perftest and nccl-tests print, for made-up figures."""

from collections.abc import Iterator, Sequence
from ipaddress import IPv6Address
from itertools import count
from pathlib import Path

from benchmark.servers import Server

SIZES = tuple(1 << power for power in range(20, 34))
_RULE = "-" * 87
_RUNS = count(1)
"""No two real runs print the same process ids and sequence numbers."""


def perftest(client: str, server: str, gbps: float, *, device: str = "mlx5_0", mtu: int = 4096) -> str:
    """The client's side of `ib_write_bw --report_gbits`, between two IPv4 addresses."""
    gids = (":".join(f"{byte:02}" for byte in IPv6Address(f"::ffff:{each}").packed) for each in (client, server))
    addresses = "\n".join(
        f" {side} address: LID 0000 QPN 0x0100 PSN {next(_RUNS):#08x} RKey 0x001000 VAddr 0x007f0000000000\n GID: {gid}"
        for side, gid in zip(("local", "remote"), gids, strict=True)
    )
    return f"""{_RULE}
                    RDMA_Write BW Test
 Dual-port       : OFF\t\tDevice         : {device}
 Number of qps   : 1\t\tTransport type : IB
 Connection type : RC\t\tUsing SRQ      : OFF
 TX depth        : 128
 Mtu             : {mtu}[B]
 Link type       : Ethernet
 GID index       : 3
{_RULE}
{addresses}
{_RULE}
 #bytes     #iterations    BW peak[Gb/sec]    BW average[Gb/sec]   MsgRate[Mpps]
 65536      5000             0.00               {gbps:.2f}\t\t   {gbps * 1000 / 8 / 65536:.6f}
{_RULE}
"""


def nccl(hosts: Sequence[str], busbw: float, *, test: str = "all_reduce", sizes: Sequence[int] = SIZES) -> str:
    """With two ranks on each host. The three largest sizes reach `busbw`, and the others half of it."""
    pid, ranks = next(_RUNS), 2 * len(hosts)
    lines = [
        f"# Collective test starting: {test}_perf",
        f"# nThread 1 nGpus 1 minBytes {sizes[0]} maxBytes {sizes[-1]} step: 2(factor) warmup iters: 5 iters: 20",
        *(
            f"#  Rank {rank:2} Group  0 Pid {pid:6} on {hosts[rank // 2]} device  {rank % 2} [0000:1b:00] NVIDIA H100"
            for rank in range(ranks)
        ),
        "#       size         count      type   redop    root" + "     time   algbw   busbw  #wrong" * 2,
        "#        (B)    (elements)                          " + "     (us)  (GB/s)  (GB/s)        " * 2,
    ]
    for size in sizes:
        bus = busbw if size in sizes[-3:] else busbw / 2
        algorithm = bus * ranks / (2 * ranks - 2)
        half = f"  {size / (algorithm or 1) / 1000:7.1f}  {algorithm:6.2f}  {bus:6.2f}       0"
        lines.append(f"{size:12}  {size // 4:12}     float     sum      -1{half}{half}")
    return "\n".join([*lines, "# Out of bounds values : 0 OK", f"# Avg bus bandwidth    : {busbw / 2}", ""])


def debug_lines(hosts: Sequence[str], lines: int) -> Iterator[str]:
    """As NCCL_DEBUG=INFO adds them."""
    for number in range(lines):
        process, channel = f"{hosts[number % len(hosts)]}:{1000 + number % 77}:{2000 + number % 91}", number % 32
        yield f"{process} [{number % 8}] NCCL INFO Channel {channel:02}/0 : {number % 1024}[0] [send] via NET/IB/0\n"


def write_runs(folder: Path, servers: Sequence[Server], slow: str = "") -> None:
    """Four runs for each server: one to its neighbour on each of three rails, and one collective."""
    folder.mkdir()
    for number, server in enumerate(servers):
        partner = servers[(number + len(servers) // 2 + 1) % len(servers)]
        share = (0.6 if slow in (server.name, partner.name) else 1) * (1 + next(_RUNS) % 7 / 700)
        (folder / f"{server.name}.log").write_text(nccl([server.name, partner.name], 470 * share))
        for card in server.cards[:3]:
            text = perftest(server.address(card), partner.address(card), 388 * share, device=card.name)
            (folder / f"{server.name}-{card.name}.txt").write_text(text)
