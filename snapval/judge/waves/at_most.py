"""`--at-most`: how many leaves or servers a wave may take down."""

import re
from fractions import Fraction
from typing import NamedTuple, Self

from snapval.errors import InputError


class AtMost(NamedTuple):
    amount: Fraction
    is_percent: bool

    @classmethod
    def parse(cls, given: int | str) -> Self:
        text = str(given).strip()
        if re.fullmatch(r"[0-9]{1,9}", text) and int(text):
            return cls(Fraction(text), is_percent=False)
        if (match := re.fullmatch(r"([0-9]{1,3}(\.[0-9]{1,9})?) ?%", text)) and 0 < Fraction(match[1]) <= 100:
            return cls(Fraction(match[1]), is_percent=True)
        raise InputError(
            f"--at-most is a whole number from 1, or a percentage above 0 and up to 100 such as 10%, not '{text}'"
        )

    def share_of(self, total: int) -> Fraction:
        return self.amount / (100 if self.is_percent else max(total, 1))

    def of(self, total: int) -> int:
        """Rounded down, but never none."""
        return max(1, int(self.share_of(total) * max(total, 1)))
