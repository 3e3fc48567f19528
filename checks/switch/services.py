from snapval.api import Check


class Services(Check):
    pass
