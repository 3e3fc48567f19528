"""Waves for a window that is in memory."""

from snapval.fabric import Fabric
from snapval.judge.waves.at_most import AtMost
from snapval.judge.waves.planner import Planner


def plan_waves(staged, devices, *, done=(), min_capacity=50, at_most="10%"):
    """On the second snapshot."""
    planner = Planner(Fabric(staged.after), staged.inventory, min_capacity, AtMost.parse(at_most))
    planner.plan(set(devices), done)
    return planner
