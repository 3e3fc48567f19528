from snapval.api import Check


class Type5(Check):
    pass
