from snapval.api import Check


class Ntp(Check):
    pass
