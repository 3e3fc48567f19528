"""InfiniBand as part of the graph: what all hosts saw, as one network with names."""

from snapval.fabric.infiniband.network import InfiniBand
from snapval.fabric.infiniband.topology import Port

__all__ = ["InfiniBand", "Port"]
