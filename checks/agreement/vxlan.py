from snapval.api import Check


class Vxlan(Check):
    pass
