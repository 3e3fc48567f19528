"""Every field of FRR's large tables is accounted for: routes, MACs and router MACs."""

import json

import pytest

from snapval.platforms.frr import evpn_routes, ip_routes, macs
from tests.accounting.samples import Sample, edits_that_pass, unaccounted
from tests.judging import window
from tests.platforms.test_frr_corpus import CORPUS
from tests.windows import unpack

IP_ROUTES = (ip_routes.IPV4_ROUTES, ip_routes.IPV6_ROUTES)
FILES = {command.file_name for command in (evpn_routes.ROUTES, *IP_ROUTES, macs.MACS, macs.ROUTER_MACS)}

INERT = {
    # A host that moves is background.
    "intf": lambda mac: True,
    # Only its length is stored. Whole paths would need a row for each pair of holder and origin.
    "paths.path": lambda path: True,
    # A MAC/IP binding that becomes the device's own was learned there, which is background.
    "paths.peerId": lambda path: "mac" in path and "ip" in path,
    "paths.multipath": lambda path: path.get("bestpath"),
    # Older releases do not mark these as installed, though the kernel has them.
    "installed": lambda route: route["protocol"] in ("connected", "kernel"),
    # Those of a multihomed host never have the mark. Others are tested with the checks.
    "nexthops.fib": lambda hop: hop.get("onLink"),
    # Each of the two says that the route discards.
    "nexthops.unreachable": lambda hop: hop.get("blackhole") or hop.get("reject"),
    "nexthops.blackhole": lambda hop: hop.get("unreachable"),
    # It means nothing for a single next hop. Weights of several are tested with the checks.
    "nexthops.weight": lambda hop: True,
}


def sample_of(folder, staged=None):
    answers = {name: (folder / name).read_bytes() for name in FILES if (folder / name).exists()}
    return Sample(f"{folder.parent.name}/{folder.name}", "frr", answers, staged, folder.name)


def with_only_what_forwards(sample):
    """Without the routes that were not chosen, link-local and `local` routes, and repeated next hops."""

    def pruned(table):
        if all(isinstance(value, dict) for value in table.values()):
            return {vrf: pruned(prefixes) for vrf, prefixes in table.items()}
        return {
            prefix: [
                route | {"nexthops": [hop for hop in route["nexthops"] if not hop.get("duplicate")]}
                for route in routes
                if route.get("selected") and route["protocol"] != "local"
            ]
            for prefix, routes in table.items()
            if not prefix.startswith("fe80:")
        }

    for command in (each for each in IP_ROUTES if each.file_name in sample.answers):
        tables = command.fields.document(sample.answers[command.file_name])
        sample.answers[command.file_name] = "\n".join(json.dumps(pruned(each)) for each in tables).encode()
    return sample


@pytest.mark.parametrize(("name", "device"), [("quiet", "leaf1"), ("multihoming_quiet", "leaf3")])
def test_our_recordings(name, device, tmp_path):
    folder = unpack(name, tmp_path) / "post" / device
    assert unaccounted([sample_of(folder)]) == {}
    assert edits_that_pass([with_only_what_forwards(sample_of(folder, window(name)))], INERT) == []


def test_the_other_recordings_of_the_labs():
    folders = [*CORPUS.parent.glob("recordings/*/*/post/leaf2"), *CORPUS.parent.glob("recordings/*/quiet/post/spine1")]
    if not folders:
        pytest.skip("no recordings beside the corpus")
    assert unaccounted(map(sample_of, folders)) == {}


@pytest.mark.skipif(not CORPUS.exists(), reason="no corpus; SNAPVAL_CORPUS names one")
@pytest.mark.parametrize(
    ("command", "pattern"),
    [
        (evpn_routes.ROUTES, "show_bgp_l2vpn_evpn_json.txt"),
        (evpn_routes.ROUTES, "show_bgp_l2vpn_evpn_route_type_prefix_json.txt"),
        (ip_routes.IPV4_ROUTES, "show_ip_route_json.txt"),
        (ip_routes.IPV4_ROUTES, "show_ip_route_vrf_vrf_blue_json.txt"),
        (ip_routes.IPV4_ROUTES, "vtysh_c_show_ip_route_vrf_all_json_.txt"),
    ],
)
def test_the_corpus(command, pattern):
    paths = [path for system in ("frr", "cumulus", "sonic") for path in (CORPUS / system).glob(f"*/{pattern}")]
    assert paths
    assert unaccounted(Sample(path.parent.name, "frr", {command.file_name: path.read_bytes()}) for path in paths) == {}
