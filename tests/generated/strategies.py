"""What Hypothesis draws, and how hard it tries."""

import os

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

from tests.generated.model import DEFAULT, TENANT, Shape
from tests.generated.scenario import Scenario


def examples(by_default: int) -> settings:
    """SNAPVAL_EXAMPLES raises the number of examples of every test, and has failures shrunk, which is slow."""
    asked = int(os.environ.get("SNAPVAL_EXAMPLES", "0"))
    return settings(
        max_examples=max(asked, by_default),
        phases=[Phase.generate, Phase.shrink] if asked else [Phase.generate],
        derandomize=True,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )


@st.composite
def shapes(draw) -> Shape:
    tiers, leaves = draw(st.sampled_from([2, 2, 3])), draw(st.integers(2, 6))
    spines = draw(st.integers(2, 4)) if tiers == 2 else 4
    return Shape(
        tiers=tiers,
        spines=spines,
        leaves=leaves,
        shared_spine_asn=draw(st.sampled_from([True, False])),
        numbered=draw(st.booleans()),
        loopback_overlay=draw(st.booleans()),
        parallel_links=draw(st.booleans()),
        lldp=draw(st.sampled_from([True, False])),
        fqdn_in=draw(st.sampled_from([None, "devices", "inventory"])),
        hostname_capability=draw(st.sampled_from([True, False])),
        # The pair needs another VTEP to talk to.
        anycast_pair=leaves > 2 and draw(st.booleans()),
        outside_peer_vrf=draw(st.sampled_from([None, DEFAULT, TENANT])),
        unlisted_spines=draw(st.sampled_from([0, 0, 0, 1, spines])),
        import_check=draw(st.sampled_from([True, False])),
        has_ps=draw(st.sampled_from([True, False])),
        earlier_resets=draw(st.sampled_from([0, 1, 3])),
    )


def scenarios(work=(None,), faults=(None,)) -> st.SearchStrategy[Scenario]:
    return st.builds(Scenario, shapes(), st.sampled_from([*work]), st.sampled_from([*faults]), st.integers(0, 999))
