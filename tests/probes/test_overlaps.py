import random

from snapval.judge.losses.overlaps import Overlaps
from snapval.state.watches import Span


def test_it_finds_what_a_search_of_every_span_would():
    rng = random.Random(0)
    times = [(rng.randrange(200) / 2, rng.choice([0, 0.5, 1, 2, 3.5, 4, 64, 500])) for _ in range(100)]
    spans = [Span("link", "leaf1", "swp1", start, start + length, length) for start, length in times]
    overlaps = Overlaps(spans)
    for start, length in [*times, (-5, 1), (599, 0), (700, 1)]:
        wanted = [position for position, span in enumerate(spans) if span.overlaps(start, start + length)]
        assert overlaps.positions(start, start + length) == wanted
