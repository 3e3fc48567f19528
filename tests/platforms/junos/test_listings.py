"""A long reply gives the rows that decoding all of it would give, and fails where that would."""

import random
import re

import pytest

from snapval.platforms.junos import PLATFORM
from snapval.platforms.junos.replies import document
from snapval.platforms.junos.route_entries import ALL_ROUTES, listed_destinations, route_tables
from snapval.platforms.platform import Outputs, Unreadable
from tests.platforms.eos.switch import Switch
from tests.platforms.junos.leaf import UPLINK, entry, route, tables

OTHER = ("et-0/0/49.0", "192.0.2.2")


def routes(*hops):
    return [route(f"10.0.{n}.0/24", entry("BGP", hop, age=(f"00:0{n}", n))) for n, hop in enumerate(hops)]


TEXT = tables({"inet.0": routes(UPLINK, UPLINK, OTHER, UPLINK, OTHER, UPLINK), "red.inet.0": routes(*[UPLINK] * 4)})


def listed(text):
    found = route_tables(Outputs(Switch({ALL_ROUTES[0].text: text}), PLATFORM), ALL_ROUTES)
    return [(name, *each) for name, table in found.items() for each in listed_destinations(table)]


def ageless(rows):
    return [(name, key, [dict(each, age=0) for each in entries]) for name, key, entries in rows]


def decoded_whole(text):
    return [
        (table.text("table-name"), each.text("rt-destination"), each.every("rt-entry"))
        for table in document(text.encode()).every("route-information", "route-table")
        for each in table.every("rt")
    ]


def before_the_fourth_route(pattern, replacement):
    at = TEXT.index('"rt-destination"', TEXT.index("10.0.2.0"))
    return re.sub(rf"{pattern}\Z", replacement, TEXT[:at]) + TEXT[at:]


FORMS = {
    "as it is": TEXT,
    "on one line": re.sub(r"\n *", "", TEXT),
    "with a role line": TEXT.replace("\n", "\r\n") + "{master:0}\r\n",
    "with styles": TEXT.replace('"rt-destination"', '"attributes" : {"junos:style" : "brief"}, "rt-destination"'),
    "under a repeated key": before_the_fourth_route(r",\s*\{\s*", '], "comment": "keepalive", "rt": [{'),
    "with entries before the key": before_the_fourth_route("", '"rt-entry": [{"protocol-name": [{"data": "OSPF"}]}],'),
    "with a repeated child": TEXT.replace('"age"', '"nh": [{"to": [{"data": "192.0.2.4"}]}], "age"'),
    "with an escape in a key": TEXT.replace("10.0.3.0/24", r"10.0.3.0\/24"),
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_the_rows_and_their_order_are_those_of_the_whole_reply(text):
    assert len(listed(text)) == 10
    assert ageless(listed(text)) == ageless(decoded_whole(text))


def test_routes_that_differ_only_in_age_are_decoded_once():
    entries = [each for _, _, each in listed(TEXT)]
    assert entries[1][0] is entries[3][0] is entries[7][0]


def test_a_reply_that_lacks_any_one_mark_of_json_fails():
    marks = [found.start() for found in re.finditer(r'[][{}"]', TEXT)]
    for at in random.Random(0).sample(marks, 300):
        with pytest.raises(Unreadable):
            listed(TEXT[:at] + TEXT[at + 1 :])
