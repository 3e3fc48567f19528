"""A modelled fabric as a live source, with the counters that FRR keeps."""

import json
import re
from collections import defaultdict
from contextlib import nullcontext
from dataclasses import replace
from zlib import crc32

from snapval.collect.device import read_table
from snapval.collect.source import Source
from snapval.platforms.commands import Output, Unreachable
from snapval.platforms.frr import bgp, counters, ip_routes
from snapval.platforms.platform import Outputs
from tests.generated.reading import FRR, Moment

_MESSAGES = {"updatesSent": 7, "updatesRecv": 7, "routeRefreshRecv": 0, "capabilityRecv": 0}


class LiveModel(Source):
    """`edits` maps a device and a command to a pattern in the answer and its replacement."""

    def __init__(self, moment: Moment) -> None:
        super().__init__()
        self.moment, self.edits = moment, {}
        self.asked = defaultdict(list)
        """By device, the commands of each round trip."""

    def open(self, device):
        if not (session := self.moment.sessions.get(device.name)):
            raise Unreachable("no route to host")
        return nullcontext(_Counting(self, device.name, session))


class _Counting:
    """Its work queues run only if its routes changed. Real ones run more often, and so spare less."""

    def __init__(self, model, name, session):
        self._model, self._name, self._session = model, name, session

    def run(self, commands):
        self._model.asked[self._name].append([command.text for command in commands])
        return [self._edited(command, self._answer(command)) for command in commands]

    def _edited(self, command, output):
        if not (edit := self._model.edits.get((self._name, command))):
            return output
        text, found = re.subn(*edit, output.stdout.decode(), count=1)
        assert found
        return replace(output, stdout=text.encode())

    def _answer(self, command):
        if command is counters.QUEUES:
            outputs = Outputs(self._session, FRR)
            tables = (read_table(each, outputs) for each in FRR.readers if each.table in counters.COUNTERS.tables)
            runs = crc32(repr([sorted(map(repr, each.rows)) for each in tables]).encode())
            names = ("route_node processing", "process_queue default")
            return Output("".join(f"         0    50 {runs} 0 1 1 {runs} 1 {name}\n" for name in names).encode())
        fixed = {
            ip_routes.IPV6_ROUTES: "{}\n",
            counters.BOOT: f"boot-of-{self._name}\n",
            counters.PROCESSES: "zebra 40 Sat Jan  2 12:23:26 2027\nbgpd 47 Sat Jan  2 12:23:26 2027\n",
            counters.ZEBRA: " ASIC offload    Unavailable\n\ndefault   10   0\n",
            counters.DATA_PLANE: "Kernel (1): in: 65, q: 0, q_max: 12, out: 65, q: 0, q_max: 65\n",
        }
        if command in fixed:
            return Output(fixed[command].encode())
        (output,) = self._session.run([command])
        if command is not bgp.NEIGHBORS or output.exit_status:
            return output
        vrfs = json.loads(output.stdout)
        for peer in (each for vrf in vrfs.values() for each in vrf.values() if isinstance(each, dict)):
            peer["messageStats"] = _MESSAGES | peer.get("messageStats", {})
        return replace(output, stdout=json.dumps(vrfs).encode())
