from snapval.port_names import port_among, ports_matching


def test_a_plan_may_name_a_port_by_its_unit_0():
    names = ["xe-0/0/0", "xe-0/0/0.10", "ae1", "irb.0", "gr-0/0/0.0"]
    assert [port_among(text, names) for text in ("xe-0/0/0.0", "ae1.0", *names)] == ["xe-0/0/0", "ae1", *names]
    assert ports_matching("xe-0/0/0.0", names) == ["xe-0/0/0"]
