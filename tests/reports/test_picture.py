from itertools import combinations

import pytest
from msgspec.structs import replace

from snapval.reports.excerpt import Excerpt
from snapval.reports.picture import pictures
from snapval.result import Link, Node, Topology

from . import builders


def draw(result):
    return pictures(result, Excerpt(result))


def marks(picture):
    on_boxes = {box.label: box.tone for box in picture.boxes if box.tone}
    return on_boxes | {edge.description: edge.tone for edge in picture.edges if edge.tone}


def test_ports_mark_a_link_and_other_findings_their_devices():
    [picture] = draw(builders.failed())
    assert marks(picture) == {"spine1": "planned", "leaf1": "quiet", "leaf4": "bad", "leaf3:swp52 - spine2:swp3": "bad"}


def test_a_port_with_no_known_cable_marks_its_device():
    [picture] = draw(builders.result(replace(builders.FLAP, ports=("leaf3:Ethernet1/1:2",))))
    assert marks(picture) == {"leaf3": "bad"}


def test_the_most_pressing_mark_wins():
    [picture] = draw(builders.result(builders.UPGRADE, replace(builders.LOST_VNI, devices=("spine1",))))
    assert marks(picture) == {"spine1": "bad"}


def test_a_host_on_both_networks_is_marked_only_where_the_cable_is():
    nodes = (Node("leaf1"), Node("gpu1", tier=-1), Node("ib1", "infiniband"), Node("gpu1", "infiniband", -1))
    links = (Link("leaf1", "swp1", "gpu1", "eth0"), Link("ib1", "1", "gpu1", "mlx5_0"))
    fault = replace(builders.FLAP, ports=("gpu1:mlx5_0",))
    ethernet, infiniband = draw(builders.result(fault, topology=Topology(nodes, links)))
    assert (marks(ethernet), marks(infiniband)) == ({}, {"ib1:1 - gpu1:mlx5_0": "bad"})


def test_a_large_fabric_shows_the_neighbourhood_and_groups_the_rest():
    [picture] = draw(builders.two_hundred_switches())
    labels = [box.label for box in picture.boxes]
    assert labels[8:] == ["leaf4", "leaf117", "190 leaves", "host13", "host14", "host15", "host16", "764 hosts, peers"]
    assert [edge.description for edge in picture.edges if edge.down] == ["leaf117:swp56 - spine6:swp117"]


def test_a_fault_is_not_lost_among_hundreds_of_planned_changes():
    everywhere = replace(builders.UPGRADE, devices=tuple(f"leaf{number}" for number in range(1, 193)))
    fault = replace(builders.LOST_VNI, devices=("leaf150",))
    [picture] = draw(builders.result(everywhere, fault, topology=builders.clos(8, 192)))
    assert marks(picture)["leaf150"] == "bad"
    assert (picture.boxes[-1].tone, picture.boxes[-1].findings) == ("planned", [everywhere.id])


@pytest.mark.parametrize(
    "example", [builders.two_networks, builders.hostile, lambda: builders.huge(findings=100, switches=200)]
)
def test_every_device_is_in_one_box_and_no_boxes_overlap(example):
    result = example()
    drawn = draw(result)
    assert sum(len(box.names) for picture in drawn for box in picture.boxes) == len(result.topology.nodes)
    for picture in drawn:
        assert all(box.x + box.width / 2 < picture.width for box in picture.boxes)
        for one, other in combinations(picture.boxes, 2):
            assert one.y != other.y or abs(one.x - other.x) > (one.width + other.width) / 2
