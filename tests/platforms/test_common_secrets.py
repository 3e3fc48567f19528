"""Secrets outside the usual keywords, in new output and in what an earlier release stored."""

import sqlite3
from contextlib import closing

import pytest

import snapval
from snapval.platforms import platform
from snapval.platforms.infiniband.managers import RECORDS
from snapval.platforms.linux.services import UNITS
from snapval.platforms.secrets import mask_common, mask_stored
from snapval.state import CONFIG
from tests.windows import unpack


def mask_of(name):
    return next(reader for reader in platform(name).readers if reader.table is CONFIG).commands[0].mask


# What is masked stands between the bars.
LINES = [
    ("nxos", "rmon event 1 log trap |hunter2| description FATAL(1) owner PMON@FATAL"),
    ("nxos", "  client 192.0.2.9 server-key |7 hunter2|"),
    ("nxos", "  server-key |123456|"),
    ("nxos", "  bfd authentication Keyed-SHA1 keyid 1 hex-key |abcdef|"),
    ("nxos", "ip lisp etr map-server 192.0.2.1 key |3 hunter2|"),
    ("nxos", "crypto isakmp key |hunter2 address 192.0.2.1|"),
    ("nxos", "  copy running-config scp://backup:|hun@ter2|@192.0.2.9/leaf1"),
    ("eos", "   exec /usr/bin/gnmi -username admin -password |hunter2| -port 6030"),
    ("eos", "   exec /usr/bin/agent -addr=192.0.2.1:9910 --api_token=|hunter2| -vrf=MGMT"),
    ("eos", '   exec /usr/bin/agent -clientSecret |"hunter2 too"| -v'),
    ("eos", "   exec /usr/bin/env DB_PASS=|hunter2| /mnt/flash/agent"),
    ("eos", "   exec /mnt/flash/agent -u admin -p |hunter2|"),
    ("eos", "   option apiToken value |hunter2|"),
    ("eos", "   action bash curl -u admin:|hunter2| https://192.0.2.1/"),
    ("eos", "   action bash curl -H 'Authorization: Bearer |hunter2'| https://192.0.2.1/"),
    ("eos", "   action bash snmptrap -v 2c -c |hunter2| 192.0.2.1"),
    ("eos", "   exec /usr/bin/agent --pw |hunter2| --bearer-file"),
    ("eos", "   exec /usr/bin/agent -password |-hunter2| -v"),
    ("eos", "   exec /usr/bin/agent description x -password |hunter2|"),
    ("eos", "   exec /usr/bin/agent --dsn admin:|hunter2|@tcp(192.0.2.1)/db"),
    ("eos", "   exec /usr/bin/agent --url https://|hunter2|@git.example/x"),
    ("eos", "   action bash curl https://hooks.slack.com/|services/T0/B0/hunter2|"),
    ("eos", "   action bash ipmitool -U admin -P |hunter2| power status"),
    ("eos", "   action bash mysql -uroot -p|hunter2|"),
    ("eos", "alias backup copy running-config scp:backup:|hunter2|@192.0.2.9/leaf1"),
    ("eos", "   !! password: |hunter2|"),
    ("nxos", "license smart trust idtoken |hunter2 all|"),
    ("nxos", "crypto ca import main pkcs12 bootflash:a.pfx |hunter2|"),
    ("nxos", "  glbp 1 authentication text |hunter2|"),
    ("nxos", "  key 10 |md5 hunter2|"),
    ("nxos", "  destination-profile x http https://192.0.2.1/in?a=1&sig=|hunter2|"),
    ("junos", '    plain-text-password-value |"hunter2"|;'),
    ("junos", '    passphrase |"hunter2"|;'),
    ("eos", "   exec /mnt/flash/agent admin |Hunter2-too| Ethernet1 MGMT"),
    ("eos", "   exec /mnt/flash/agent -i=|0123456789abcdef0123456789abcdef| -v"),
    ("eos", "   exec /usr/bin/TerminAttr -cvauth=key,|hun@ter2| -cvvrf=MGMT"),
    ("eos", "   vrrp 1 peer authentication |hunter2|"),
    ("frr", "smux peer .1.3.6.1.4.1.3317.1.2.2 |hunter2|"),
    ("cumulus", "smux peer .1.3.6.1.4.1.3317.1.2.2 |hunter2|"),
    ("sonic", " shared-secret |hunter2|"),
    ("junos", "        snmp-community |hunter2| {"),
    ("junos", "    hello-authentication-key |hunter2|;"),
    ("junos", '    pre-shared-key |ascii-text "hunter2"|;'),
    ("junos", "    cak |abcdef|;"),
    ("junos", '    arguments "--token |hunter2"|;'),
]


@pytest.mark.parametrize(("name", "line"), LINES)
def test_the_secret_goes_and_the_rest_stays(name, line):
    before, secret, after = line.split("|")
    masked = f"{before}<masked>{after}\r\nnext\r\n".encode()
    assert mask_of(name)(f"{before}{secret}{after}\r\nnext\r\n".encode()) == masked
    assert mask_of(name)(masked) == masked

    def stored(text):
        return text.strip().removesuffix(";").removesuffix(" {")

    assert mask_stored((stored(before + secret + after),)) == (stored(f"{before}<masked>{after}"),)


@pytest.mark.parametrize(
    "line",
    [
        "key chain OSPF",
        " key 1",
        "    key 1 {",
        "ntp server 192.0.2.1 key 7 use-vrf management",
        "ntp trusted-key 7",
        "ip host salt 192.0.2.1",
        "ssh key rsa 2048",
        "username admin ssh-key ssh-rsa AAAA",
        "   certificate api.crt key api.key",
        "route-map my-key permit 10",
        "ip as-path access-list A permit ^$ any",
        "   exec /usr/bin/TerminAttr -cvaddr=192.0.2.1:9910 -cvauth=token,/tmp/token -disableaaa -p 6030",
        "rmon event 1 log description no trap",
        "    authentication-order [ tacplus password radius ];",
        "    enhanced-hash-key {",
        "    community my-key members 1:1;",
        " description uplink key=7",
    ],
)
def test_other_lines_stay_whole(line):
    assert mask_common(line.encode()) == line.encode()


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r\r\n", b"\n\r", b"\r"])
def test_a_secret_is_masked_however_lines_end(ending):
    text = ending.join([b"hostname leaf1", b" ingest-key hunter2", b" api-token hunter2", b"end"])
    assert mask_common(text) == text.replace(b"hunter2", b"<masked>")


def test_secrets_over_several_lines():
    key = b"   -----BEGIN RSA PRIVATE KEY-----\n   aHVudGVyMg\n   Mg==\n   -----END RSA PRIVATE KEY-----\nend\n"
    assert mask_common(key) == key.replace(b"\n   aHVudGVyMg\n   Mg==", b"<masked>")
    annotated = b"    /* it is\n    hunter2 */\n    key 0;\n    /* ACCESS-DENIED */\n"
    assert mask_of("junos")(annotated) == annotated.replace(b"it is\n    hunter2", b"<masked>")


def test_outputs_other_than_the_configuration():
    assert (
        RECORDS.mask(b"\tSM_Key......0x00000000deadbeef\n\tPriority..15\n")
        == b"\tSM_Key......<masked>\n\tPriority..15\n"
    )
    assert b"hunter2" not in UNITS.mask(b"run-u7.service loaded active running /opt/agent --password hunter2\n")


def test_a_secret_that_an_earlier_release_stored_is_no_change_and_is_not_shown(tmp_path):
    folder, db = unpack("quiet", tmp_path / "window"), tmp_path / "x.db"
    for side, oids in (("pre", "12"), ("post", "1")):
        config = folder / side / "leaf1" / "show_running_config.txt"
        added = "".join(f"\nsmux peer .1.{oid} hunter2" for oid in oids)
        config.write_text(config.read_text().replace("\nend", added + "\nend"))

    def unmask(table, column):
        with closing(sqlite3.connect(db)) as connection, connection:
            query = f"UPDATE {table} SET {column} = replace({column}, '<masked>', 'hunter2') WHERE {column} LIKE ?"
            assert connection.execute(query, ["%<masked>%"]).rowcount

    snapval.pre("C", inventory=folder / "inventory.yaml", replay=folder / "pre", db=db)
    unmask("_shared", "data")
    (finding,) = snapval.post("C", replay=folder / "post", db=db).findings
    assert [(line.sign, line.text) for line in finding.config] == [("-", "smux peer .1.2 <masked>")]
    assert "hunter2" not in repr(snapval.show("C@pre", "config", db=db))
    unmask("_snapshot", "result")
    assert snapval.report("C", db=db).findings[0].config == finding.config


@pytest.mark.parametrize("name", ["site-key", "top-secret", "dc-token"])
def test_a_community_list_may_have_any_name(name):
    line = f"bgp community-list standard {name} seq 5 permit 65000:1".encode()
    assert mask_common(line) == line
