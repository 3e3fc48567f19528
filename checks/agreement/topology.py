from snapval.api import Check


class Topology(Check):
    pass
