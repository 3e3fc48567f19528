from snapval.api import Check


class Roce(Check):
    pass
