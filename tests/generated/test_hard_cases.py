"""Windows that a short run of the properties seldom draws, and that are easy to misjudge."""

import pytest

from tests.generated.model import DEFAULT, TENANT, Shape
from tests.generated.scenario import Scenario
from tests.generated.verdicts import assert_fails_and_names_the_fault, assert_passes_with_one_finding_per_statement

HIDDEN_FAULTS = {
    "old_ecmp_path_lost_as_a_new_one_comes": Scenario(Shape(leaves=3), "undrain_by_powering_on", "ecmp_path_lost", 11),
    "old_spine_withholds_as_a_new_one_joins": Scenario(Shape(), "add_device", "route_withheld_by_one_spine", 13),
    "flap_to_the_unlisted_spine_of_a_move": Scenario(Shape(lldp=False, unlisted_spines=2), "swap", "link_flap", 2),
}

CLEAN_WORK = {
    "leaf_added_in_three_tiers": Scenario(Shape(tiers=3), "add_device", seed=2),
    "border_leaf_removed": Scenario(Shape(spines=4, outside_peer_vrf=TENANT), "remove_device", seed=4),
    "border_leaf_added": Scenario(Shape(outside_peer_vrf=DEFAULT), "add_device", seed=4),
    "peer_added_behind_unlisted_spines": Scenario(Shape(unlisted_spines=2), "add_peer", seed=2),
    "prefix_withdrawn_behind_unlisted_spines": Scenario(Shape(leaves=3, unlisted_spines=2), "withdraw", seed=14),
    "vni_added_on_an_anycast_pair": Scenario(Shape(leaves=3, anycast_pair=True), "add_vni", seed=7),
    "network_announced_without_a_route": Scenario(Shape(import_check=False), "announce", seed=7),
    "network_withdrawn_without_a_route": Scenario(Shape(import_check=False), "withdraw", seed=7),
    "numbered_cables_swapped_with_their_addresses": Scenario(Shape(numbered=True), "swap", seed=5),
    "cable_to_an_unlisted_spine_moved": Scenario(Shape(lldp=False, unlisted_spines=2), "move", seed=0),
    "leaf_powered_off_with_one_witness": Scenario(Shape(leaves=5, unlisted_spines=1), "drain_by_powering_off", seed=5),
}


@pytest.mark.parametrize("case", HIDDEN_FAULTS)
def test_the_fault_is_found(case):
    assert_fails_and_names_the_fault(HIDDEN_FAULTS[case].play())


@pytest.mark.parametrize("case", CLEAN_WORK)
def test_the_work_passes(case):
    assert_passes_with_one_finding_per_statement(CLEAN_WORK[case].play())
