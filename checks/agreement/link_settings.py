from snapval.api import Check


class LinkSettings(Check):
    pass
