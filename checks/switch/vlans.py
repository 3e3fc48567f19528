from snapval.api import Check


class Vlans(Check):
    pass
