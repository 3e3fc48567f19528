"""Checks on what a switch has beside routing: layer 2, redundancy, RoCE and the box itself."""
