"""NVUE's configuration, SONiC's and the files of Cumulus Linux: secrets, spelling, and what a change is reported as.

The answers are model-written, in the forms that the vendors document.
"""

import json
from functools import reduce

import pytest

from snapval.fabric import Fabric
from snapval.inventory.model import CheckSettings, Skip
from snapval.judge.standing import readiness
from snapval.platforms.commands import Output
from snapval.platforms.config_tree import mask_tree
from snapval.platforms.cumulus.config_files import FILES
from snapval.platforms.fields import Fields
from snapval.platforms.frr.saved import SAVED
from snapval.platforms.nvue.config import REVISIONS
from snapval.state import SYSTEM_CONFIG, ConfigEntry, Status
from tests.judging import lines, window
from tests.platforms.cumulus.releases import leaf, units
from tests.platforms.cumulus.switches import Switch

SNMP = "system snmp-server"
NVUE_SECRETS = [
    "vrf default router bgp neighbor swp1 password=SECRET",
    "vrf default router bgp peer-group fabric password=SECRET",
    "interface swp1 router ospf authentication md5-key=SECRET",
    "system aaa user admin password=SECRET",
    "system aaa user admin hashed-password=SECRET",
    "system aaa user admin ssh authorized-key prod key=SECRET",
    "system aaa tacacs server 5 secret=SECRET",
    "system aaa radius server 192.0.2.1 secret=SECRET",
    "system aaa ldap bind-password=SECRET",
    "system aaa ldap secret=SECRET",
    "system dot1x radius server 192.0.2.1 shared-secret=SECRET",
    "system ntp key 1 value=SECRET",
    "service snmp-server readonly-community SECRET access any",
    f"{SNMP} readonly-community-v6 SECRET access any",
    f"{SNMP} trap-destination 192.0.2.1 vrf mgmt community-password SECRET version=2c",
    *(
        f"{SNMP} {place}username ops {auth} SECRET {cipher} SECRET view=all"
        for place in ("", "trap-destination 192.0.2.1 ")
        for auth in ("auth-md5", "auth-sha")
        for cipher in ("encrypt-des", "encrypt-aes")
    ),
    "system config snippet tacacs content=anything SECRET",
    "system config snippet snmpd.conf=rocommunity SECRET",
    "system config snippet frr.conf=router bgp 1\n neighbor swp1 password SECRET\n",
    "service dhcp-server default pool 192.0.2.0/24 default-url=ftp://admin:SECRET@192.0.2.9/image",
    "some later setting=$nvsec$SECRET",
    "some later $nvsec$SECRET setting=1",
]
SONIC_SECRETS = [
    *(f"{table} global passkey=SECRET" for table in ("TACPLUS", "TACPLUS_SERVER", "RADIUS", "RADIUS_SERVER")),
    "LDAP global bind_password=SECRET",
    "SNMP_COMMUNITY SECRET TYPE=RO",
    "SNMP_SERVER_GROUP_MEMBER readers|SECRET securityModel=v2c",
    "SNMP_TRAP_CONFIG v2TrapDest Community=SECRET",
    *(f"SNMP_USER ops SNMP_USER_{kind}_PASSWORD=SECRET" for kind in ("AUTH", "ENCRYPTION")),
    *(f"BGP_{table} default|swp1 auth_password=SECRET" for table in ("NEIGHBOR", "PEER_GROUP")),
    *(f"MACSEC_PROFILE a {which}_{part}=SECRET" for which in ("primary", "fallback") for part in ("cak", "ckn")),
    "NTP_KEY 1 value=SECRET",
    "GNMI certs server_key=SECRET",
    "GRPCCLIENT certs grpc_ssl_credential=SECRET",
]
NOT_SECRET = [
    "interface swp1 router ospf authentication message-digest-key=7",
    "router policy route-map secret rule 10 set community 65000:1",
    "system security password-hardening len-min=8",
    "interface swp1 description=key customer",
    "PORTCHANNEL PortChannel1 lacp_key=auto",
    "BGP_ALLOWED_PREFIXES a community=65000:1",
]


def tree(*settings):
    """From `key key=value`, or `key key` for a member of a set."""
    whole = {}
    for setting in settings:
        path, equals, value = setting.partition("=")
        *above, last = path.split()
        reduce(lambda inner, key: inner.setdefault(key, {}), above, whole).setdefault(last, value if equals else {})
    return whole


def applied(*settings):
    return [{"header": {"rev-id": 1.0}}, {"set": tree(*settings)}]


@pytest.mark.parametrize("setting", [*NVUE_SECRETS, *SONIC_SECRETS])
def test_a_secret_is_masked_even_in_output_that_is_cut(setting):
    whole = json.dumps(tree(setting) if setting[0].isupper() else applied(setting), indent=1).encode()
    masked = mask_tree(whole)
    assert b"SECRET" not in masked + mask_tree(whole[:-3]) + mask_tree(b"Warning: x\n" + whole)
    assert b"SECRET" not in mask_tree(b"Error: " + whole.replace(b"\n", b""))
    assert mask_tree(masked) == masked


@pytest.mark.parametrize("setting", NOT_SECRET)
def test_other_settings_are_kept(setting):
    assert json.loads(mask_tree(json.dumps(tree(setting)).encode())) == tree(setting)


def test_secrets_in_files_and_revisions_are_masked():
    frr = ["password SECRET", "! was SECRET", "nei a pass SECRET", "\tip ospf authentication-k SECRET", "key-s\tSECRET"]
    failed = {"2": {"state": "invalid", "transition": {"issue": {"0": {"message": "bad SECRET"}}}}}
    for command, text in (
        (SAVED, "".join(f"/etc/frr/frr.conf:{line}\n" for line in frr)),
        (FILES, "/etc/network/interfaces:  wpa-psk SECRET\n/etc/network/interfaces:# SECRET\n"),
        (REVISIONS, json.dumps(failed)),
    ):
        assert b"SECRET" not in command.masked(Output(text.encode())).stdout


def test_a_set_of_empty_objects_is_a_detail():
    fields = Fields(details="vlan")
    assert fields.details({"vlan": {"10": {}}}) != fields.details({"vlan": {"10": {}, "20": {}}})


def files(**texts):
    paths = {"interfaces": "network/interfaces", "ports": "cumulus/ports.conf", "acl": "cumulus/acl/policy.d/a.rules"}
    texts = {"interfaces": "auto lo\niface lo inet loopback"} | texts
    listed = "".join(f"/etc/{paths[name]}:{line}\n" for name, text in texts.items() for line in text.splitlines())
    return Output(listed.encode(), "grep: /etc/mlx/datapath/qos/qos_infra.conf: No such file or directory\n", 2)


def switch(*settings, release="5.14.0", frr="", **texts):
    running = f"router bgp 65001\n{frr}"
    return leaf(release).but(
        nv_config_show_o_json=applied("system hostname=leaf1", *settings),
        nv_config_diff_startup_applied_o_json="",
        nv_config_revision_o_json={"1": {"state": "applied_and_saved"}, "empty": {"state": "inactive"}},
        show_bgp_vrf_all_neighbors_json={},
        ip_j_addr_show=[],
        grep_R_configuration_files=files(**texts),
        show_running_config=f"Current configuration:\n{running}\nend\n",
        grep_R_etc_frr="".join(f"/etc/frr/frr.conf:{line}\n" for line in running.splitlines()),
    )


def diff(before, after, *plan):
    """The lines that are reported, each list a finding."""
    result = before.becoming(after).judge(*plan)
    found = [each for each in result.findings if each.class_ not in ("intended", "preexisting", "background")]
    return [[f"{line.sign} {line.text}" for line in each.config] or each.title for each in found]


def test_ports_that_nvue_groups_afresh_are_no_change():
    vlans = "interface bond1 bridge domain br vlan"
    before = switch("interface bond1,swp1-3,5s0-1 link mtu=9216", f"{vlans} 10-12", f"{vlans} 20")
    after = switch(
        "interface bond1,swp1,3,swp5s0-1 link mtu=9216", "interface swp2 link mtu=9000", f"{vlans} 10,11-12,20"
    )
    assert diff(before, after) == [["- nv set interface swp2 link mtu 9216", "+ nv set interface swp2 link mtu 9000"]]
    assert diff(before, after, "configure leaf1") == []
    assert diff(before, before, "configure leaf1") == ["Not done: the configuration of leaf1 is unchanged"]


def test_an_edit_is_shown_once_and_a_hand_edit_beside_it_is_not_hidden():
    timers = "vrf default router bgp neighbor swp51 timers connection-retry=5"
    passive = "vrf default router bgp neighbor swp51 passive-mode=on"
    generated = "# Auto-generated by NVUE!\niface swp1\n mtu {}\niface swp2\n mtu {}"
    before = switch(interfaces=generated.format(9216, 9216))
    after = switch(
        *(timers, passive, "interface swp1 link mtu=9000"),
        frr=" neighbor swp51 passive\n neighbor swp51 timers connect 5\n neighbor swp51 solo",
        interfaces=generated.format(9000, 1500),
    )
    (reported,) = diff(before, after)
    assert set(reported) == {
        *(f"+ nv set {each.replace('=', ' ')}" for each in (timers, passive, "interface swp1 link mtu=9000")),
        *("+ neighbor swp51 solo", "- mtu 9216", "+ mtu 1500"),
    }


def test_an_edit_goes_under_the_change_that_it_names():
    after = switch("mlag priority=3000").edited("clagctl_j", "2000", "3000")
    findings = switch("mlag priority=2000").becoming(after).judge().findings
    (finding,) = (each for each in findings if each.class_ == "unintended")
    assert ("MLAG priority" in finding.title, len(finding.config)) == (True, 2)


def test_keys_that_an_upgrade_renames_are_no_change():
    old = ["evpn enable=on", "interface lo ip address 10.0.0.1/32", "interface lo ip address 2001:db8::1/128"]
    old += ["interface eth0 ip vrf=mgmt", "interface eth0 ip address dhcp", "service lldp dot1-tlv=on"]
    old += ["service ntp mgmt server a.example iburst=on", "service dns mgmt server 192.0.2.53"]
    new = ["evpn state=enabled", "interface lo ipv4 address 10.0.0.1/32", "interface lo ipv6 address 2001:db8::1/128"]
    new += ["interface eth0 vrf=mgmt", "interface eth0 ipv4 dhcp-client state=enabled", "system lldp dot1-tlv=enabled"]
    new += [
        "system ntp server a.example iburst=enabled",
        "system ntp vrf=mgmt",
        "system dns server 192.0.2.53 vrf=mgmt",
    ]
    before, plan = switch(*old), "upgrade leaf1 to 5.16.1"
    assert diff(before, switch(*new, release="5.16.1"), plan) == []
    assert diff(before, switch("evpn state=disabled", *new[1:], release="5.16.1"), plan) == [
        ["- nv set evpn enable on", "+ nv set evpn state disabled"]
    ]
    assert diff(before, switch(*new[:1], *new[2:], release="5.16.1"), plan) == [
        ["- nv set interface lo ip address 10.0.0.1/32"]
    ]


def test_files_are_compared_by_what_they_say():
    rules = ["[iptables]", "-A FORWARD -s 192.0.2.1 -j ACCEPT", "-A FORWARD -j DROP"]
    before = switch(interfaces="iface swp1\n  mtu 9216", ports="1=1x\n2=1x", acl="\n".join(rules))
    respelt = switch(interfaces="# a\niface swp1\n\tmtu  9216 # b", ports="2 = 1x\n1=4x\n1=1x", acl="\n".join(rules))
    assert diff(before, respelt) == []
    broken_out = switch(interfaces="iface swp1\n  mtu 9216", ports="1=4x\n2=1x", acl="\n".join(rules))
    assert diff(before, broken_out) == [["- 1 = 1x", "+ 1 = 4x"]]
    assert diff(before, broken_out, "configure leaf1") == []
    swapped = switch(
        interfaces="iface swp1\n  mtu 9216", ports="1=1x\n2=1x", acl="\n".join(rules[i] for i in (0, 2, 1))
    )
    assert "moved" in lines(before.becoming(swapped).judge())[0]


def test_a_baseline_without_them_gives_no_change():
    assert (
        diff(switch().but(nv_config_show_o_json=None, grep_R_configuration_files=None), switch("evpn enable=on")) == []
    )


def test_nvue_is_not_asked_where_it_is_off():
    off = switch().but(
        systemctl_list_units_type_service_all_full_plain_no_pager=units("nvued.service loaded inactive dead")
    )
    assert [off.rows(table) for table in ("unsaved_config", "revisions")] == [[], []]
    assert off.read("system_config").status is Status.STOPPED
    assert not any(command.startswith("nv ") for command in off.asked)


@pytest.mark.parametrize("complaint", ["binary file matches", "Permission denied"])
def test_an_editors_swap_file_is_ignored(complaint):
    answer = Output(files().stdout, f"grep: /etc/network/interfaces.d/.a.intf.swp: {complaint}\n", 2)
    assert switch().but(grep_R_configuration_files=answer).rows("config_files") == switch().rows("config_files")


@pytest.mark.parametrize(
    ("states", "faults"),
    [
        ({"1": "invalid", "2": "applied", "3": "detached", "startup": "inactive"}, []),
        ({"9": "applied", "10": "apply_fail"}, ["Revision 10 on leaf1 failed to apply"]),
        ({"1": "applied", "startup": "invalid"}, ["Revision startup on leaf1 failed to apply"]),
        ({"1": "pending", "2": "applied"}, ["Revision 1 on leaf1 is pending: set, and never applied"]),
        ({"2": "confirm"}, ["Revision 2 on leaf1 is not confirmed, and will be rolled back"]),
    ],
)
def test_revisions(states, faults):
    listed = switch().but(nv_config_revision_o_json={name: {"state": state} for name, state in states.items()})
    assert [each.title for each in listed.becoming(listed).health().findings if each.check == "revisions"] == faults


def ready(device, **settings):
    staged = device.becoming(device).with_inventory(checks=CheckSettings(**settings))
    result = readiness(Fabric(staged.after), staged.inventory, ["leaf1"], hitless=False)
    return [f"{each.class_}: {each.title}" for each in result.findings if each.check == "unsaved-config"]


def test_unsaved_nvue_settings_are_a_no_go_and_are_blamed_once_lost():
    setting, clock = "qos pfc default-global switch-priority 3", {"date_s": "1700000000\n"}
    before = switch(setting).but(
        nv_config_diff_startup_applied_o_json=[{"set": tree(setting)}], cat_proc_uptime="9000.0 1.0\n", **clock
    )
    assert ready(before) == [f"unintended: A restart of leaf1 would undo 1 unsaved line (nv set {setting})"]
    assert not [each for each in before.becoming(before).health().findings if each.check == "unsaved-config"]
    staged = before.becoming(switch().but(cat_proc_uptime="60.0 1.0\n", **clock))
    assert "unsaved configuration on leaf1" in staged.plan("restart leaf1").clauses[0].terms.understood
    for plan in (["restart leaf1"], ["restart leaf1", "configure leaf1"], []):
        (found,) = (line for line in lines(staged.judge(*plan)) if not line.startswith(("intended", "preexisting")))
        assert "The restart of leaf1 undid 1 unsaved line" in found


def test_an_unsaved_drain_is_told_and_is_no_objection():
    drained = switch().but(show_running_config="router bgp 65001\n bgp graceful-shutdown\nend\n")
    assert [line.partition(":")[0] for line in ready(drained)] == ["intended"]


def test_a_saved_file_that_cannot_be_read_is_not_checked():
    denied = Output(b"", "grep: /etc/frr: Permission denied\n", 2)
    router = Switch("frr", {"show_running_config": "router bgp 1\nend\n", "grep_R_etc_frr": denied})
    assert router.read("unsaved_config").status is Status.UNSUPPORTED
    partly = switch().but(grep_R_etc_frr=denied)
    (gap,) = (each for each in partly.becoming(partly).judge().not_checked if "unsaved_config" in each.what)
    assert gap.reason == "the device does not answer 'grep -R /etc/frr'"


@pytest.mark.parametrize("nvue", [True, False])
@pytest.mark.parametrize(
    "answer",
    [Output(b"", "grep: /etc/frr: Permission denied\n", 2), Output(b"/etc/frr/frr.co", "", -1)],
    ids=["denied", "cut off"],
)
def test_ready_cannot_tell_without_the_saved_file_unless_the_check_is_skipped(answer, nvue):
    device = (switch() if nvue else Switch("frr", {"show_running_config": "router bgp 1\nend\n"})).but(
        grep_R_etc_frr=answer
    )
    (doubt,) = ready(device)
    assert doubt.startswith("unverified: The saved configuration of leaf1 cannot be read")
    assert "`sudo: true`" in doubt
    assert ready(device, only=("bgp",)) == [doubt]
    assert ready(device, skip=(Skip("unsaved-config"),)) == []


@pytest.mark.parametrize("answer", [Output(b"", "", 1), Output(b"", "grep: /etc/frr: No such file or directory\n", 2)])
def test_a_device_with_no_saved_file_is_told_to_save(answer):
    device = Switch("frr", {"show_running_config": "router bgp 1\nend\n", "grep_R_etc_frr": answer})
    (doubt,) = ready(device)
    assert doubt.startswith("unverified: No saved configuration was found on leaf1, so a restart may lose all of it")
    assert ready(device, skip=(Skip("unsaved-config"),)) == []


def test_unsaved_lines_are_a_no_go_even_if_the_check_is_skipped():
    device = switch().but(nv_config_diff_startup_applied_o_json=[{"set": tree("evpn enable on")}])
    assert [line.partition(":")[0] for line in ready(device, skip=(Skip("unsaved-config"),))] == ["unintended"]


def test_sonics_database_against_its_files():
    saved = tree("DEVICE_METADATA localhost hostname=a", "VLAN_MEMBER Vlan10|Ethernet0 tagging_mode=tagged")
    saved |= {"PORT": {"Ethernet0": {"mtu": 9100}}, "INTERFACE": {"Ethernet4": {"NULL": "NULL"}}}
    running = saved | tree("PORT Ethernet0 mtu=9100", "INTERFACE Ethernet4", "CRM Config polling_interval=300")
    running |= tree("LOGGER swss LOGLEVEL=NOTICE", "BUFFER_PG Ethernet0|3-4 profile=pg_lossless_100000_5m_profile")
    device = Switch(
        "sonic",
        {
            "sonic_cfggen_d_print_data": running,
            "cat_etc_sonic_config_db_json": saved,
            "cat_etc_sonic_init_cfg_json": tree("CRM Config polling_interval=300"),
        },
    )
    assert "VLAN_MEMBER Vlan10 Ethernet0 tagging_mode tagged" in [row.line for row in device.rows("system_config")]
    assert device.rows("unsaved_config") == []
    edited = device.but(sonic_cfggen_d_print_data=running | tree("PORT Ethernet0 mtu=1500"))
    assert [(row.line, row.running) for row in edited.rows("unsaved_config")] == [
        ("PORT Ethernet0 mtu 1500", True),
        ("PORT Ethernet0 mtu 9100", False),
    ]
    assert device.but(sonic_cfggen_d_print_data={}).read("system_config").status is Status.FAILED


def test_a_saved_file_that_becomes_unreadable_leaves_no_gap():
    assert diff(switch(), switch().but(grep_R_etc_frr=Output(b"", "grep: Permission denied\n", 2))) == []


def test_nvue_is_sent_three_commands_for_its_configuration():
    device = switch()
    for table in ("system_config", "unsaved_config", "revisions", "config_files"):
        device.rows(table)
    assert len([command for command in device.asked if command.startswith("nv ")]) == 3


def typed_into_nvue(name, device, *settings):
    """A recorded window in which these settings made the edit that FRR shows."""
    staged = window(name).add(device, SYSTEM_CONFIG, ConfigEntry((), "nv set evpn enable on"), side="both")
    return staged.add(device, SYSTEM_CONFIG, *(ConfigEntry((), f"nv set {each}") for each in settings))


def test_a_harmful_policy_in_nvue_is_one_finding_with_its_harm():
    rule = "router policy prefix-list LOOPBACKS rule 3"
    result = typed_into_nvue("prefix_list_edited", "leaf3", f"{rule} action deny", f"{rule} match 10.0.0.12/32").judge()
    harm, unrelated = result.findings
    assert harm.title.endswith("prefix-list LOOPBACKS changed on leaf3")
    assert [line.text for line in harm.config] == [f"nv set {rule} action deny", f"nv set {rule} match 10.0.0.12/32"]
    assert ["UNUSED" in line.text for line in unrelated.config] == [True]


def test_a_drain_by_policy_in_nvue_needs_no_configure():
    rule, peer = "router policy route-map DRAIN rule 10", "vrf default router bgp peer-group fabric"
    settings = (f"{rule} action permit", f"{rule} set as-path-prepend as 65199", f"{rule} set as-path-prepend repeat 3")
    attached = f"{peer} address-family ipv4-unicast policy outbound route-map DRAIN"
    staged = typed_into_nvue("spine_prepending", "spine1", *settings, attached)
    assert staged.judge("drain spine1").verdict == "pass"
    assert (
        staged.add("spine1", SYSTEM_CONFIG, ConfigEntry((), "nv set qos roce mode lossy")).judge("drain spine1").verdict
        == "fail"
    )
