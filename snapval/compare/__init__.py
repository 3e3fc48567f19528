"""Two snapshots in, changed rows out."""

from snapval.compare.comparison import Comparison
from snapval.compare.groups import RowGroup
from snapval.compare.rows import Difference, RowChange

__all__ = ["Comparison", "Difference", "RowChange", "RowGroup"]
