import pytest

from snapval.errors import InputError
from snapval.inventory import Device
from snapval.inventory.formats import list_inventory, load_inventory

CLEAN = """\
name,host,platform,port,sudo,groups
spine1,192.0.2.21,frr,2222,true,spines pod1
010,,eos,,false,
"""
DEVICES = (
    Device(name="spine1", host="192.0.2.21", platform="frr", port=2222, sudo=True, groups=("spines", "pod1")),
    Device(name="010", host="010", platform="eos"),
)
SAVED = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";").replace("spines ", "spines,").replace("2222", "2222,0"),
    "tabs": CLEAN.replace(",", "\t"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": 'Name,"Site A, hall 2",,\n,,,\n' + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n,,,,,\n\n"),
    "empty columns": "," + CLEAN.replace("\n", ",,\n,"),
    "padding": CLEAN.replace(",", "\N{NO-BREAK SPACE}, "),
    "case": CLEAN.replace("name,host", "Name,HOST").replace("true", "TRUE").replace("eos", "Arista_EOS"),
    "numbers": CLEAN.replace("2222", "2222.0").replace("010", '"=""010"""').replace("true", "1"),
    "quotes": CLEAN.replace("spines pod1", '"spines,\npod1"').replace("frr", "“frr”"),
    "comments": CLEAN.replace("groups\n", "groups,# rack\n# old,frr\n").replace("pod1", "pod1,R4"),
    "headings again": CLEAN.replace("010", CLEAN.splitlines()[0] + "\n010"),
    "other order": "groups,sudo,port,platform,host,name\nspines;pod1,y,2222,frr,192.0.2.21,spine1\n,,,eos,,010",
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_table_reads_the_same_however_it_was_saved(write, content):
    assert load_inventory(write("site.csv", content)).devices == DEVICES


@pytest.mark.parametrize("name", ["site.txt", "SITE.CSV", "site.tsv", "site"])
def test_a_table_is_known_by_its_suffix_or_its_headings(write, name):
    assert load_inventory(write(name, SAVED["tabs"])).devices == DEVICES


REFUSALS = [
    ("", "no row has the headings 'name' and 'platform'"),
    ("hostname,platform\nleaf1,frr", "line 1: no row has the headings"),
    ("name,platform\n", "has no devices"),
    ("Site A\nname,platform,prot\n", "line 2: column 3: unknown key 'prot'; did you mean 'port'?"),
    ("Site A\nleaf1,frr\nname,platform\nspine1,frr", "line 2: this device is above the headings"),
    ("name,platform,rack\n", "start its heading with #"),
    ("name,platform,Platform\n", "line 1: the column 'platform' appears twice"),
    ("name,platform,password\na,frr,hunter2", "line 1: column 3: this file holds no passwords"),
    ("name,platform,groups\na,frr,spines,hunter2", "line 2: column 4 has a value but no heading"),
    ("name,platform\n\n,frr", "line 3: this row has no name"),
    ('name,platform,groups\na,frr,"x\ny"\nb,,', "line 4: device b: no platform"),
    ("name,platform\na,frrr", "line 2: device a: platform: unknown platform 'frrr'; did you mean 'frr'?"),
    ("name,platform\na b,frr", "line 2: 'a b' cannot be a name"),
    ("name,platform\na,frr\n#REF!,frr", "line 3: '#REF!' cannot be a name"),
    ("name;platform;timeout\na;frr;1,200", "line 2: device a: timeout: expected a number of seconds"),
    ("name,platform\na,frr\na,eos", "line 3: devices: 'a' appears twice, first on line 2"),
    ("name,platform\na,frr\nA,eos", "line 3: devices: 'A' differs only in letter case from 'a' on line 2"),
    ("name,platform,groups\na,frr,x/y", "line 2: groups: 'x/y' cannot be a name"),
    ('name,platform,#note\na,frr,"new\nb,frr,', "line 2: not valid CSV"),
    ("name,platform\nzürich,frr".encode("cp1252"), "line 2: not UTF-8 text; save it as UTF-8"),
    (CLEAN.encode("utf-16"), "line 1: not UTF-8 text"),
]


@pytest.mark.parametrize(("content", "message"), REFUSALS, ids=[message for _, message in REFUSALS])
def test_a_bad_table_is_refused_with_the_line_and_the_cause(write, content, message):
    with pytest.raises(InputError, match=r"site\.csv") as refusal:
        load_inventory(write("site.csv", content))
    assert message in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


def test_a_host_that_is_no_switch_is_a_mistake_only_if_it_is_chosen(write):
    listed = list_inventory(write("site.csv", "name,platform,groups\nleaf1,frr,\npdu1,apc,power\npdu2,,power"))
    leaf, *others = listed.inventory.devices
    assert [(device.name, device.groups) for device in others] == [("pdu1", ("power",)), ("pdu2", ("power",))]
    listed.refuse_unusable([leaf])
    with pytest.raises(InputError, match=r"line 3: device pdu1: .* 1 other host be used: 'pdu2'\. .*--limit"):
        listed.refuse_unusable(listed.inventory.devices)


def test_a_decimal_comma_and_an_accent_as_a_mac_writes_it(write):
    path = write("site.csv", "name;platform;timeout\nzu\N{COMBINING DIAERESIS}rich;frr;1,5")
    assert load_inventory(path).devices == (Device(name="zürich", host="zürich", platform="frr", timeout=1.5),)


def test_a_workbook_is_not_taken_for_text(write):
    with pytest.raises(InputError, match="save the sheet as CSV"):
        load_inventory(write("site.xlsx", b"PK\x03\x04"))
