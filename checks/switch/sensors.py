from snapval.api import Check


class Sensors(Check):
    pass
