from snapval.api import Check


class RouteTargets(Check):
    pass
