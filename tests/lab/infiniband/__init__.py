"""A simulated InfiniBand subnet with two real OpenSMs, reached over SSH."""

from tests.lab.infiniband.lab import PACKAGES, InfinibandLab, umad2sim

__all__ = ["PACKAGES", "InfinibandLab", "umad2sim"]
