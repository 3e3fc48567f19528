from snapval.api import Check


class Bonds(Check):
    pass
