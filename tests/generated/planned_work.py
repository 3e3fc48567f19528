"""Every Ethernet statement of a plan, carried out correctly.

Each kind of work is a generator. Up to its `yield` it chooses a target and prepares the fabric. The baseline is
taken at the `yield`, and what follows is the maintenance window.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from random import Random

from tests.generated import events
from tests.generated.building import HOST_VNIS, cable_outside_router, peer_over
from tests.generated.events import change, settle
from tests.generated.model import DEFAULT, IPV4, TENANT, Fabric, Neighbor, Port, Router


class DoesNotFit(Exception):
    """This fabric has no place for the work or the fault."""


@dataclass(frozen=True)
class Plan:
    """The statements, and what they are about. A fault that is about the same thing is not unrelated."""

    statements: Sequence[str]
    restarting: Sequence[Router] = ()
    """Their links and sessions may reset, and must return."""
    out_of_service: Sequence[Router] = ()
    """At one end of the window they carry nothing, so that there is no earlier or later state to hold them to."""
    ports: Sequence[Port] = ()
    named: Sequence[object] = ()
    """VNIs, prefixes, and pairs such as ("version", router)."""
    traceless: Sequence[str] = ()
    """Statements that are undone by the end of the window, and so need no finding."""


WORK: dict[str, Callable[[Fabric, Random], Iterator[Plan]]] = {}


def work(function):
    WORK[function.__name__] = function
    return function


def one_of(choices: Sequence, chance: Random):
    if not choices:
        raise DoesNotFit
    return chance.choice(choices)


def _watched_router(fabric: Fabric, chance: Random) -> Router:
    """One whose absence a neighbour in the inventory can confirm."""
    watched = [
        each for each in fabric.listed if any(port.far and port.far.router.listed for port in each.ports.values())
    ]
    return one_of(watched, chance)


def _fabric_port(fabric: Fabric, chance: Random, both_ends_listed: bool = False) -> Port:
    ports = [port for port in fabric.ports if port.router.listed and port.far and port.far.router.role != "outside"]
    return one_of([port for port in ports if port.far.router.listed or not both_ends_listed], chance)


def _any_port(fabric: Fabric, chance: Random) -> Port:
    return chance.choice([port for port in fabric.ports if port.router.listed])


def _whole_vtep(fabric: Fabric, chance: Random) -> list[Router]:
    vtep = chance.choice(fabric.having_role("leaf")).vtep
    return [leaf for leaf in fabric.routers if leaf.vtep == vtep]


def _labels(fabric: Fabric, things: Sequence[Router | Port]) -> str:
    return ",".join(map(fabric.label, things))


def _sessions_towards(router: Router) -> list[Neighbor]:
    return [each.far for each in router.neighbors if each.far]


@work
def restart_routing(fabric, chance):
    router = chance.choice(fabric.listed)
    yield Plan([f"restart {fabric.label(router)}"], restarting=[router])
    events.restart_routing(fabric, router)


@work
def reboot(fabric, chance):
    router = chance.choice(fabric.listed)
    yield Plan([f"restart {fabric.label(router)}"], restarting=[router])
    events.reboot(fabric, router)


@work
def upgrade(fabric, chance):
    router = chance.choice(fabric.listed)
    statement = f"upgrade {fabric.label(router)}" + chance.choice(["", " to 8.5.7"])
    yield Plan([statement], restarting=[router], named=[("version", router)])
    router.version = "8.5.7"
    chance.choice([events.restart_routing, events.reboot])(fabric, router)


@work
def drain_upgrade_undrain(fabric, chance):
    router = chance.choice(fabric.listed)
    drain, upgrade, undrain = (f"{verb} {fabric.label(router)}" for verb in ("drain", "upgrade", "undrain"))
    yield Plan([drain, upgrade, undrain], restarting=[router], named=[("version", router)], traceless=[drain, undrain])
    change(fabric, router, graceful_shutdown=True, version="8.5.7")
    events.reboot(fabric, router)
    change(fabric, router, graceful_shutdown=False)


@work
def drain_by_graceful_shutdown(fabric, chance):
    router = chance.choice(fabric.listed)
    yield Plan([f"drain {fabric.label(router)}"], out_of_service=[router])
    change(fabric, router, graceful_shutdown=True)


@work
def drain_by_shutting_sessions(fabric, chance):
    router = chance.choice(fabric.listed)
    yield Plan([f"drain {fabric.label(router)}"], out_of_service=[router])
    events.shut_sessions(fabric, router, True)


@work
def drain_by_powering_off(fabric, chance):
    router = _watched_router(fabric, chance)
    yield Plan([f"drain {fabric.label(router)}"], out_of_service=[router])
    change(fabric, router, powered=False)


@work
def undrain_from_graceful_shutdown(fabric, chance):
    router = chance.choice(fabric.listed)
    change(fabric, router, graceful_shutdown=True)
    yield Plan([f"undrain {fabric.label(router)}"], out_of_service=[router])
    change(fabric, router, graceful_shutdown=False)


@work
def undrain_from_shut_sessions(fabric, chance):
    router = chance.choice(fabric.listed)
    events.shut_sessions(fabric, router, True)
    yield Plan([f"undrain {fabric.label(router)}"], out_of_service=[router])
    events.shut_sessions(fabric, router, False)


@work
def undrain_by_powering_on(fabric, chance):
    router = _watched_router(fabric, chance)
    change(fabric, router, powered=False)
    yield Plan([f"undrain {fabric.label(router)}"], out_of_service=[router])
    events.power_on(fabric, router)


@work
def add_device(fabric, chance):
    router = _watched_router(fabric, chance)
    # A newcomer that announced the prefix of a leaf with another VTEP would take its traffic.
    taken = {prefix for each in fabric.routers if each.vtep != router.vtep for prefix in each.prefixes[TENANT]}
    router.prefixes[TENANT] = [prefix for prefix in router.prefixes[TENANT] if prefix not in taken]
    waiting = _sessions_towards(router)
    configured_in_the_window = chance.choice([[], waiting])
    change(fabric, router, powered=False)
    for neighbor in waiting:
        neighbor.times_established, neighbor.times_dropped, neighbor.last_heard = 0, 0, None
    for neighbor in configured_in_the_window:
        neighbor.router.neighbors.remove(neighbor)
    yield Plan([f"add device {fabric.label(router)}"], out_of_service=[router])
    for neighbor in configured_in_the_window:
        neighbor.router.neighbors.append(neighbor)
    events.power_on(fabric, router)


@work
def remove_device(fabric, chance):
    router = _watched_router(fabric, chance)
    tidied_away = chance.choice([[], _sessions_towards(router)])
    yield Plan([f"remove device {fabric.label(router)}"], out_of_service=[router])
    change(fabric, router, powered=False)
    for neighbor in tidied_away:
        neighbor.router.neighbors.remove(neighbor)


@work
def replace_device(fabric, chance):
    router = chance.choice(fabric.listed)
    yield Plan([f"replace {fabric.label(router)}"], restarting=[router])
    change(fabric, router, powered=False)
    for hardware in (router, *router.ports.values()):
        hardware.replacements += 1
    events.power_on(fabric, router)


@work
def replace_port(fabric, chance):
    port = _fabric_port(fabric, chance)
    yield Plan([f"replace {fabric.label(port)}"], ports=[port])
    with events.unplugged(fabric, port):
        port.replacements += 1


@work
def shut(fabric, chance):
    port = _any_port(fabric, chance)
    yield Plan([f"shut {fabric.label(port)}"], ports=[port])
    change(fabric, port, shut=True)


@work
def unshut(fabric, chance):
    port = _any_port(fabric, chance)
    change(fabric, port, shut=True)
    yield Plan([f"unshut {fabric.label(port)}"], ports=[port])
    change(fabric, port, shut=False)


@work
def bounce(fabric, chance):
    port = _any_port(fabric, chance)
    yield Plan([f"bounce {fabric.label(port)}"], ports=[port])
    events.flap(fabric, port)


@work
def move(fabric, chance):
    old = _fabric_port(fabric, chance)
    router, new = old.router, old.router.add_port(90)
    yield Plan([f"move {fabric.label(old)} to {fabric.label(new)}"], ports=[old, old.far, new])
    events.exchange_cables(fabric, old, new)
    old.address, new.address = None, old.address
    router.neighbors = [
        Neighbor(router, new.name, each.families) if each.peer == old.name else each for each in router.neighbors
    ]
    settle(fabric)


@work
def swap(fabric, chance):
    leaf = chance.choice(fabric.having_role("leaf"))
    uplinks = [port for port in leaf.ports.values() if port.far and port.far.router.role == "spine"]
    one, other = uplinks[0], uplinks[-1]
    moves = [f"move {fabric.label(old)} to {fabric.label(new)}" for old, new in ((one, other), (other, one))]
    yield Plan(moves, ports=[one, other])
    events.exchange_cables(fabric, one, other)
    one.address, other.address = other.address, one.address
    settle(fabric)


@work
def set_mtu(fabric, chance):
    port = _fabric_port(fabric, chance, both_ends_listed=True)
    yield Plan([f"set {_labels(fabric, [port, port.far])} mtu 9000"], ports=[port])
    port.mtu = port.far.mtu = 9000


@work
def set_speed(fabric, chance):
    port = _fabric_port(fabric, chance, both_ends_listed=True)
    yield Plan([f"set {_labels(fabric, [port, port.far])} speed 400G"], ports=[port])
    with events.unplugged(fabric, port):
        port.speed = port.far.speed = 400_000


@work
def add_vni(fabric, chance):
    leaves = chance.choice([_whole_vtep(fabric, chance), fabric.having_role("leaf")])
    yield Plan([f"add vni 10030 on {_labels(fabric, leaves)}"], named=[10030])
    for leaf in leaves:
        leaf.bridges.append(10030)
        leaf.vnis.append(10030)


@work
def remove_vni(fabric, chance):
    leaves, vni = chance.choice([_whole_vtep(fabric, chance), fabric.having_role("leaf")]), chance.choice(HOST_VNIS)
    host_ports = [port for leaf in leaves for port in leaf.ports.values() if port.vni == vni]
    yield Plan([f"remove vni {vni} on {_labels(fabric, leaves)}"], ports=host_ports, named=[vni])
    for leaf in leaves:
        leaf.vnis.remove(vni)


def _port_to_a_new_outside_router(fabric: Fabric, chance: Random) -> Port:
    return cable_outside_router(fabric, chance.choice(fabric.having_role("leaf")), chance.choice([DEFAULT, TENANT]))


@work
def add_peer(fabric, chance):
    port = _port_to_a_new_outside_router(fabric, chance)
    settle(fabric)
    yield Plan([f"add peer {port.far.address} on {fabric.label(port.router)}"], ports=[port])
    peer_over(port, {IPV4})
    settle(fabric)


@work
def remove_peer(fabric, chance):
    port = _port_to_a_new_outside_router(fabric, chance)
    peer_over(port, {IPV4})
    settle(fabric)
    yield Plan([f"remove peer {port.far.address} on {fabric.label(port.router)}"], ports=[port])
    port.router.neighbors.pop()
    settle(fabric)


def _prefix_statement(verb: str, prefix: str, vrf: str, fabric: Fabric, leaves: list[Router], chance: Random) -> str:
    # With no route for it on the leaf and no spine read, no table says whose prefix it is. The manual says so.
    if vrf == DEFAULT and not fabric.shape.import_check and fabric.shape.unlisted_spines == fabric.shape.spines:
        raise DoesNotFit
    where = chance.choice(["", f" on {_labels(fabric, leaves)}"])
    return f"{verb} {prefix}" + (f" vrf {vrf}" if vrf == TENANT else "") + where


@work
def announce(fabric, chance):
    leaves, vrf, prefix = _whole_vtep(fabric, chance), chance.choice([DEFAULT, TENANT]), "203.0.113.0/24"
    yield Plan([_prefix_statement("announce", prefix, vrf, fabric, leaves, chance)], named=[prefix])
    for leaf in leaves:
        leaf.prefixes[vrf].append(prefix)


@work
def withdraw(fabric, chance):
    leaves, vrf, prefix = _whole_vtep(fabric, chance), chance.choice([DEFAULT, TENANT]), "203.0.113.0/24"
    for leaf in leaves:
        leaf.prefixes[vrf].append(prefix)
    yield Plan([_prefix_statement("withdraw", prefix, vrf, fabric, leaves, chance)], named=[prefix])
    for leaf in leaves:
        leaf.prefixes[vrf].remove(prefix)


@work
def configure(fabric, chance):
    router = chance.choice(fabric.listed)
    yield Plan([f"configure {fabric.label(router)}"], named=[("config", router)])
    router.extra_config.append("log syslog warnings")
