"""The kernel changed behind zebra's back, on the live lab."""

from tests.lab.test_live_windows import window  # noqa: F401


def test_a_route_that_is_replaced_in_the_kernel_is_one_outage_and_loses_pings(window):  # noqa: F811
    window.pre()
    window.lab.on("leaf1", *["ip", "route", "replace", "blackhole", "10.0.0.13", "proto", "bgp", "metric", "20"])
    try:
        expected = (3, ["unintended outage: The kernel of leaf1 discards prefix 10.0.0.13/32, which FRR routes"])
        assert window.post() == window.judged("check") == expected
        assert "routed leaf1 leaf3" in window.lab.failed_pings()
    finally:
        # zebra installs its route again when it hears of the deletion.
        window.lab.on("leaf1", *["ip", "route", "del", "10.0.0.13"])
    assert window.post() == (0, [])
