from snapval.api import Check


class Addresses(Check):
    pass
