"""What happens to a packet, worked out from a snapshot's own forwarding tables."""

from snapval.forwarding.model import Forwarding
from snapval.forwarding.steps import Drop, Fate, Router, Step

__all__ = ["Drop", "Fate", "Forwarding", "Router", "Step"]
