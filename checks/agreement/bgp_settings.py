from snapval.api import Check


class BgpSettings(Check):
    pass
