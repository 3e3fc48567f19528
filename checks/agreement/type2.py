from snapval.api import Check


class Type2(Check):
    pass
