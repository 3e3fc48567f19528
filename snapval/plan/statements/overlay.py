"""Adding and removing VNIs and BGP peers."""

from functools import partial

from snapval.errors import InputError, did_you_mean
from snapval.explain import Window
from snapval.fabric import Fabric, Subject, subjects
from snapval.fabric.directory import short_name
from snapval.fabric.events import ADDED, REMOVED, UP
from snapval.plan.grammar import statement
from snapval.plan.scope import Scope
from snapval.plan.statements.devices import named
from snapval.plan.terms import Outcome, Promise, Terms, unseen
from snapval.port_names import same_port
from snapval.state import BGP, MACS, VNIS
from snapval.words import count, listing

HIGHEST_VNI = 2**24 - 1


@statement("add vni N on DEVICES")
def add_vni(scope: Scope, n: int, devices: str) -> Terms:
    if not 1 <= n <= HIGHEST_VNI:
        raise InputError(f"a VNI lies between 1 and {HIGHEST_VNI}")
    names = scope.inventory_devices(devices)
    already = [name for name in names if n in scope.baseline.vnis.get(name, {})]
    return Terms(
        f"{named(scope, devices, names)}VNI {n} must appear, and may bring its interfaces, routes and hosts"
        + (f"; already on {listing(already)}" if already else ""),
        [Promise(subjects.vni(name, n), "present", partial(_has_vni, name, n, True)) for name in names],
    )


@statement("remove vni N on DEVICES")
def remove_vni(scope: Scope, n: int, devices: str) -> Terms:
    names = scope.inventory_devices(devices)
    known = {str(number) for name in names for number in scope.baseline.vnis.get(name, {})}
    if str(n) not in known:
        raise InputError(f"the baseline has no VNI {n} on {listing(names)}{did_you_mean(str(n), known)}")
    hosts = {row.mac for name in names for row in scope.baseline.snapshot.rows(name, MACS) if row.vni == n}
    return Terms(
        f"{named(scope, devices, names)}VNI {n} must go, and with it {count(len(hosts), 'host')}",
        [Promise(subjects.vni(name, n), "present", partial(_has_vni, name, n, False)) for name in names],
        names_a_loss=True,
    )


def _has_vni(name: str, number: int, wanted: bool, window: Window) -> Outcome:
    if not window.after.has(name, VNIS):
        return unseen(f"VNI {number} on {name}")
    vni, row = subjects.vni(name, number), window.after.vnis[name].get(number)
    if row is None:
        return Outcome(not wanted, f"VNI {number} is not on {name}", [vni.fact(REMOVED)])
    tunnel = window.after.interfaces.get(subjects.port(name, row.interface or ""))
    if wanted and (row.state == "down" or (tunnel and tunnel.oper == "down")):
        return Outcome(False, f"VNI {number} is on {name}, but down")
    return Outcome(wanted, f"VNI {number} is {'' if wanted else 'still '}on {name}", [vni.fact(ADDED), vni.fact(UP)])


@statement("add peer PEER [vrf VRF] on DEVICES")
def add_peer(scope: Scope, peer: str, devices: str, vrf: str | None = None) -> Terms:
    names = scope.inventory_devices(devices)
    return Terms(
        f"{named(scope, devices, names)}a session to {peer} must be established, and may bring routes",
        [Promise(_peer(name, vrf, peer), "present", partial(_peer_added, name, peer, vrf)) for name in names],
    )


@statement("remove peer PEER [vrf VRF] on DEVICES")
def remove_peer(scope: Scope, peer: str, devices: str, vrf: str | None = None) -> Terms:
    fabric, names = scope.baseline, scope.inventory_devices(devices)
    if not (ends := [end for name in names for end in sessions_to(fabric, name, peer, vrf)]):
        known = {
            word for name in names for end in fabric.sessions_of(name) for word in (end.name, fabric.neighbor(end))
        }
        raise InputError(f"the baseline has no peer {peer} on {listing(names)}{did_you_mean(peer, known)}")
    return Terms(
        f"{count(len(ends), 'session')} ({listing(map(fabric.peering, ends))}) must go, with the routes learned there",
        [Promise(_peer(name, vrf, peer), "present", partial(_peer_removed, name, peer, vrf)) for name in names],
        names_a_loss=True,
    )


def _peer(device: str, vrf: str | None, peer: str) -> Subject:
    return subjects.session(device, vrf or "", peer.lower())


def sessions_to(fabric: Fabric, device: str, peer: str, vrf: str | None) -> list[Subject]:
    """A peer goes by its address, its interface or its name."""
    return [
        end
        for end in fabric.sessions_of(device)
        if vrf in (None, end.scope)
        and (
            peer.lower() == fabric.sessions[end].address
            or same_port(peer, end.name)
            or short_name(peer) == short_name(fabric.neighbor(end))
        )
    ]


def _peer_added(name: str, peer: str, vrf: str | None, window: Window) -> Outcome:
    after = window.after
    if not after.has(name, BGP):
        return unseen(f"the sessions of {name}")
    if not (ends := sessions_to(after, name, peer, vrf)):
        return Outcome(False, f"{name} has no peer {peer}")
    if down := [end for end in ends if not after.sessions[end].up]:
        return Outcome(
            False, f"BGP session {after.peering(down[0])} is {after.sessions[down[0]].state}, not established"
        )
    accounts = [end.fact(what) for end in ends for what in (ADDED, UP)]
    return Outcome(True, f"BGP session {after.peering(ends[0])} is established", accounts)


def _peer_removed(name: str, peer: str, vrf: str | None, window: Window) -> Outcome:
    if not window.after.has(name, BGP):
        return unseen(f"the sessions of {name}")
    ends = sessions_to(window.before, name, peer, vrf)
    if any(end in window.after.sessions for end in ends) or sessions_to(window.after, name, peer, vrf):
        return Outcome(False, f"{name} still has peer {peer}")
    return Outcome(True, f"{name} no longer has peer {peer}", [end.fact(REMOVED) for end in ends])
