from snapval.api import Check


class Multihoming(Check):
    pass
