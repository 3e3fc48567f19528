from snapval.api import Check


class Hardware(Check):
    pass
