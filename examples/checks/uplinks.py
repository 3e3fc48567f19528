from snapval.api import Check, Observation, Severity, happened, subjects
from snapval.state import BGP


class Uplinks(Check):
    """A switch has fewer working BGP sessions than it should."""

    tables = (BGP,)
    least: int = 2

    def faults(self, fabric):
        for name in fabric.snapshot.holders(BGP):
            sessions = fabric.sessions_of(name)
            working = sum(fabric.sessions[end].up for end in sessions)
            if working < self.least:
                fact = subjects.device(name).fact("few uplinks")
                title = f"{name} has {working} of the {self.least} sessions that it needs"
                yield Observation([fact], title, Severity.DEGRADED, because=happened(sessions, subjects.DOWN))
