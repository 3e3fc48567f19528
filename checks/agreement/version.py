from snapval.api import Check


class Version(Check):
    pass
