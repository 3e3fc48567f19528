"""Where a fault can strike so that the plan neither excuses nor hides it.

A plan excuses what it names, not the device it names. So a lasting fault on a restarted device is unrelated, and only
a passing one there, which cannot be told from the restart, is not.
"""

from collections.abc import Iterable

from tests.generated.bgp import Routing
from tests.generated.model import Fabric, Neighbor, Port, Router
from tests.generated.planned_work import Plan


class Unrelated:
    """Made at the baseline. Call `work_is_done` before asking it anything."""

    def __init__(self, fabric: Fabric, plan: Plan) -> None:
        self._fabric, self._plan = fabric, plan
        self._established_at = {each: each.established_at for each in fabric.neighbors if each.far}
        self.before = self.after = Routing(fabric)
        self.tenant_routes_before = {router: self.before.tenant_routes(router) for router in fabric.routers}

    def work_is_done(self) -> None:
        self.after = Routing(self._fabric)

    def unnamed(self, thing: object) -> bool:
        return thing not in self._plan.named

    def outlasts_the_plan(self, origins: Iterable[Router]) -> bool:
        """Routes that hang only on a device that is out of service go with it, however they are lost."""
        return any(origin not in self._plan.out_of_service for origin in origins)

    def routers(self) -> list[Router]:
        return [router for router in self._fabric.listed if router not in self._plan.out_of_service]

    def steady_routers(self) -> list[Router]:
        return [router for router in self.routers() if router not in self._plan.restarting]

    def has_a_witness(self, router: Router) -> bool:
        """If no neighbour can be asked, a dead device is rightly no more than unverified."""
        return any(port.far.router is router for port in self.links())

    def host_ports(self) -> list[Port]:
        return [port for port in self._ports() if port.vni]

    def links(self) -> list[Port]:
        """Each end that is in the inventory."""
        return [
            port
            for port in self._ports()
            if port.far and port.far not in self._plan.ports and port.far.router not in self._plan.out_of_service
        ]

    def steady_links(self) -> list[Port]:
        return [port for port in self.links() if self._neither_restarts(port.router, port.far.router)]

    def sessions(self) -> list[Neighbor]:
        """Each end that is in the inventory, of the sessions that were up before the work and after it."""
        links = self.links()
        return [
            each
            for router in self.routers()
            for each in router.neighbors
            if each.far and each in self._established_at and each.far.router not in self._plan.out_of_service
            if each.multihop or each.port in links
        ]

    def steady_sessions(self) -> list[Neighbor]:
        return [
            each
            for each in self.sessions()
            if each.established_at == self._established_at[each]
            and self._neither_restarts(each.router, each.far.router)
            and not (each.multihop and self._rides_on_a_planned_link(each))
        ]

    def _ports(self) -> list[Port]:
        ports = (port for router in self.routers() for port in router.ports.values())
        return [port for port in ports if port.carrier and port not in self._plan.ports]

    def _neither_restarts(self, *routers: Router) -> bool:
        return not any(router in self._plan.restarting for router in routers)

    def _rides_on_a_planned_link(self, neighbor: Neighbor) -> bool:
        ends = {neighbor.router, neighbor.far.router}
        return any(port.far and {port.router, port.far.router} == ends for port in self._plan.ports)
