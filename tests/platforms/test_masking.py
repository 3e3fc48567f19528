import pytest

import snapval
from snapval.platforms.config_text import mask_secrets
from tests.windows import unpack

# Each form of FRR's configuration that holds a secret.
SECRET_LINES = [
    "password hunter2",
    "password 8 hunter2",
    "enable password 8 hunter2",
    " neighbor swp51 password hunter2",
    " neighbor 10.0.0.1 password hunter2 and more hunter2",
    " neighbor description password hunter2",
    " neighbor neighbor password hunter2",
    " neighbor password password hunter2",
    " msdp peer 10.0.0.1 password hunter2",
    "  key-string hunter2",
    " ip ospf authentication-key hunter2",
    " ip ospf message-digest-key 1 md5 hunter2",
    " area 0 virtual-link 10.0.0.1 authentication-key hunter2",
    " area 0 virtual-link 10.0.0.1 message-digest-key 1 md5 hunter2",
    " ipv6 ospf6 authentication key-id 1 hash-algo hmac-sha-256 key hunter2",
    " isis password md5 hunter2",
    " openfabric password clear hunter2",
    " area-password clear hunter2 authenticate snp validate",
    " domain-password md5 hunter2",
    " ip rip authentication string hunter2",
    " ip nhrp authentication hunter2",
    "    tcp-md5-auth hunter2",
    "snmp-server community hunter2 ro",
]


@pytest.mark.parametrize("line", SECRET_LINES)
@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_a_secret_goes_and_nothing_else_does(line, ending):
    masked = mask_secrets(ending.join([b"before", line.encode(), b" after"]))
    before, middle, after = masked.split(ending)
    assert (before, after) == (b"before", b" after")
    assert b"hunter2" not in middle
    assert middle.endswith(b" <masked>")
    assert line.encode().startswith(middle.removesuffix(b"<masked>"))
    assert mask_secrets(masked) == masked


@pytest.mark.parametrize(
    "line",
    [
        " set community 65000:1 additive",
        " match community GOLD",
        "bgp community-list standard GOLD seq 5 permit 65000:1",
        "  neighbor swp51 send-community extended",
        "service password-encryption",
        " ip ospf authentication message-digest",
        " ip rip authentication key-chain RIP",
        " description the password is elsewhere",
        " neighbor swp1 description secret lab uplink",
        "route-map secret permit 10",
        "ip prefix-list secret seq 5 permit 10.0.0.0/8",
        " neighbor secret remote-as 65001",
        "ip route 10.0.0.0/8 10.0.0.1 vrf secret label 16",
    ],
)
def test_other_lines_stay_whole(line):
    assert mask_secrets(line.encode() + b"\nend\n") == line.encode() + b"\nend\n"


def test_no_secret_reaches_the_database_a_recording_or_parse(tmp_path):
    window = unpack("quiet", tmp_path / "window")
    config = window / "pre" / "leaf1" / "show_running_config.txt"
    config.write_text(config.read_text().replace("\nend", "\n" + "\n".join(SECRET_LINES) + "\nend"))
    out = tmp_path / "out"
    out.mkdir()
    snapval.pre("C", inventory=window / "inventory.yaml", replay=window / "pre", record=out / "pre", db=out / "x.db")
    written = {path.name: path.read_bytes() for path in [out / "x.db", *out.glob("pre/leaf1/*")]}
    written["parse"] = repr(snapval.parse("frr", "config", config).rows).encode()
    assert [name for name, content in written.items() if b"hunter2" in content] == []
    assert {name for name, content in written.items() if b"<masked>" in content} == {"x.db", config.name, "parse"}
