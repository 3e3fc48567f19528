"""MLAG, from clagd. Its JSON has the state of each bond; only its text is documented to give the reasons."""

import re
from collections.abc import Iterator
from typing import Any, Literal

import msgspec
from msgspec import Struct

from snapval.platforms.commands import NOT_FOUND, Command
from snapval.platforms.fields import Fields
from snapval.platforms.linux.answers import EXIT_STATUS_ONLY, as_text, columns, first_answer, is_json, labelled
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import MlagBond, MlagPair

_HEADINGS = ("Our Interface", "Peer Interface", "CLAG Id", "Conflicts", "Proto-Down Reason")


def _text_document(output: bytes) -> dict[str, Any]:
    status, has_bonds, bonds = as_text(output).partition("CLAG Interfaces")
    return labelled(status) | {"bonds": list(columns(bonds, *_HEADINGS)) if has_bonds else []}


_FIELDS = Fields(
    columns="errorMsg status.sysMac status.ourRole status.ourPriority status.peerAlive status.peerRole status.peerIf "
    "status.backupIp status.backupActive status.vxlanAnycast clagIntfs.*.clagId clagIntfs.*.operstate "
    "clagIntfs.*.status",
    details="status.linklocal status.backupVrf peer_subinterface",
    noise={
        "follows a member's MAC or addresses": "status.ourId status.peerId status.peerIp",
        "repeats the peer's own rows": "status.peerPriority clagIntfs.*.peerIf",
        "explains another field": "status.backupReason clagIntfs.*.conflicts clagIntfs.*.protoDown*",
    },
)
_TEXT_FIELDS = Fields(
    document=_text_document,
    columns="The?peer?is* Our?Priority* Peer?Priority* Peer?Interface* Backup?IP System?MAC VxLAN?Anycast?IP bonds",
)
STATUS = Command("clagctl -j", privileged=True, fields=_FIELDS)
REASONS = Command("clagctl", privileged=True, fields=_TEXT_FIELDS)
_NCLU_STATUS = Command("net show clag json", fields=_FIELDS)
_CONFIGURED = Command(
    "grep -rqsE '^[[:space:]]*clagd-peer-ip' /etc/network/interfaces /etc/network/interfaces.d",
    recorded_as="grep clagd-peer-ip",
    fields=EXIT_STATUS_ONLY,
)

_SILENT = re.compile(r'Unable to communicate with clagd|"errorMsg"')


class _Status(Struct, rename="camel"):
    sys_mac: str
    our_role: Literal["primary", "secondary"]
    peer_alive: bool
    our_priority: int | None = None
    peer_role: str = ""
    peer_if: str = ""
    backup_ip: str | None = None
    backup_active: bool | None = None
    vxlan_anycast: str | None = None


class _Interface(Struct, rename="camel"):
    clag_id: int = 0
    operstate: str = ""
    status: str = ""


class _Clag(Struct, rename="camel"):
    status: _Status
    clag_intfs: dict[str, _Interface] = {}
    details: str | None = None


class _Reasons(Struct):
    clag_id: int = 0
    has_twin: bool = False
    conflicts: str = ""
    held_down: str = ""


def parse_pair(outputs: Outputs) -> Iterator[MlagPair]:
    clag, reasons = outputs.once(_read)
    if clag:
        status = clag.status
        # A VXLAN device has no MLAG ID, and so no row of its own.
        conflicts = (
            f"{name}: {each.conflicts}" for name, each in reasons.items() if each.conflicts and not each.clag_id
        )
        starting = any("init-delay" in each.held_down for each in reasons.values())
        single = {name for name, each in reasons.items() if each.held_down and not each.clag_id}
        for name, each in clag.clag_intfs.items():
            if not each.clag_id and (each.status != "dual" or each.operstate not in ("up", "")):
                single.add(name)
        same_role = status.peer_alive and status.peer_role == status.our_role
        yield MlagPair(
            system_mac=status.sys_mac.lower(),
            role=status.our_role,
            peer_alive=status.peer_alive,
            starting=starting,
            priority=status.our_priority,
            peer_link=status.peer_if.partition(".")[0] or None,
            backup_address=status.backup_ip or None,
            backup_active=status.backup_active if status.backup_ip else False,
            anycast_vtep=status.vxlan_anycast or None,
            conflicts=tuple(sorted(conflicts)),
            details=clag.details,
            problems=(f"both members are {status.our_role}",) if same_role else (),
            single_tunnels=tuple(sorted(single)) if status.peer_alive and not starting else None,
        )


def parse_bonds(outputs: Outputs) -> Iterator[MlagBond]:
    clag, reasons = outputs.once(_read)
    for name, bond in clag.clag_intfs.items() if clag else ():
        if bond.clag_id:
            why = reasons.get(name, _Reasons())
            state: Literal["dual", "single"] = "dual" if bond.status == "dual" else "single"
            up = bond.operstate == "up" and not why.held_down
            yield MlagBond(bond.clag_id, name, state if up else "down", _listed(why.conflicts), _listed(why.held_down))


def _listed(text: str) -> tuple[str, ...]:
    return tuple(sorted(filter(None, map(str.strip, text.split(",")))))


def _read(outputs: Outputs) -> tuple[_Clag | None, dict[str, _Reasons]]:
    raw = outputs.raw(STATUS)
    if _SILENT.search(as_text(raw.stdout) + raw.stderr):
        # clagd does not run on a switch without MLAG, and clagctl says the same of one where it has died.
        configured = outputs.raw(_CONFIGURED).exit_status
        if configured not in (1, 2, NOT_FOUND):
            raise Unreadable("MLAG is configured, and clagd does not answer")
        return None, {}
    output = first_answer(outputs, STATUS, _NCLU_STATUS, REASONS)
    if not is_json(output):
        reasons = _reasons(as_text(output))
        return _from_text(as_text(output), reasons), reasons
    if output.split() == [b"{}"]:
        return None, {}
    text = outputs.optional(REASONS)
    document = msgspec.json.decode(output, type=dict[str, Any])
    clag = msgspec.convert(document, _Clag, strict=False)
    clag.details = _FIELDS.details(document, {"peer_subinterface": clag.status.peer_if.partition(".")[2]})
    return clag, {} if text is None else _reasons(as_text(text))


def _reasons(text: str) -> dict[str, _Reasons]:
    if not re.search(r"System MAC: \S{17}", text):
        raise Unreadable(f"'{REASONS.text}' is cut short or not understood: {text.strip()[:100]!r}")
    if "CLAG Interfaces" not in text:
        return {}
    rows: list[dict[str, str]] = []
    for row in columns(text, *_HEADINGS):
        if row["Our Interface"] or not rows:
            rows.append(row)
        else:  # A long reason goes on in the next line.
            rows[-1] = {heading: f"{cell} {row[heading]}".strip() for heading, cell in rows[-1].items()}
    if not all(row["Proto-Down Reason"] for row in rows):
        raise Unreadable(f"'{REASONS.text}' stops in the middle of a row")
    filled = ({heading: "" if cell == "-" else cell for heading, cell in row.items()} for row in rows)
    return {
        row["Our Interface"]: _Reasons(
            int(row["CLAG Id"] or 0), bool(row["Peer Interface"]), row["Conflicts"], row["Proto-Down Reason"]
        )
        for row in filled
    }


def _from_text(text: str, reasons: dict[str, _Reasons]) -> _Clag:
    """The text does not say whether a bond without a twin is up."""

    def said(pattern: str) -> str | None:
        return match[1] if (match := re.search(pattern, text)) else None

    status = {
        "sysMac": said(r"System MAC: (\S+)"),
        "ourRole": said(r"Our Priority, ID, and Role: \d+ \S+ (\w+)"),
        "ourPriority": said(r"Our Priority, ID, and Role: (\d+)"),
        "peerRole": said(r"Peer Priority, ID, and Role: \d+ \S+ (\w+)") or "",
        "peerAlive": "The peer is alive" in text,
        "peerIf": said(r"Peer Interface and IP: (\S+)") or "",
        "backupIp": said(r"Backup IP: ([\da-f.:]+) "),
        "backupActive": "(active)" in text,
        "vxlanAnycast": said(r"VxLAN Anycast IP: (\S+)"),
    }
    bonds = {name: _Interface(each.clag_id, "up", "dual" if each.has_twin else "") for name, each in reasons.items()}
    return _Clag(msgspec.convert(status, _Status, strict=False), bonds)
