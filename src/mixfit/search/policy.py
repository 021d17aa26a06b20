"""Every choice of what a search values, and of how hard it tries.

Effort is counted in the nanoseconds that `Layout.nanoseconds` expects, never by the clock, so that
a seed gives the same answer on any machine.
"""

from typing import NamedTuple

from ..stacks.stack import Layout

# What it values

CONCENTRATION = 2.0  # of the prior on the weights, which makes tiny components unlikely
DECISIVE = 20.0  # a lead in log-likelihood or evidence that chance does not give
SAME = 0.03  # maxima that are closer than this in log-likelihood count as one


def plenty(spread_size: float) -> float:
    """Rows that leave chance little room, if a component's spread has so many parameters."""
    return 30 + 8 * spread_size


# A race


class Heat(NamedTuple):
    iterations: int
    extrapolate: bool
    share: float  # of the whole field that goes on


HEATS = (Heat(5, False, 1 / 2), Heat(7, False, 1 / 4), Heat(10, True, 1 / 8), Heat(100, True, 0))
QUICK_HEATS = (Heat(6, False, 0), Heat(100, True, 0))
FINAL_HEATS = (Heat(2, False, 0.99), Heat(100, True, 1))
RACE_ITERATIONS = 20  # what each start in a race costs, about
HORIZON = 50  # iterations like its last, in which a start must be able to catch up
NEAR_STEPS, NEAR_SIZES = 20, 0.03  # within which a start is taken to be heading for a maximum

ITERATION = 5e6  # for one iteration of a whole race, which sets the number of its starts
MOST_STARTS = 32
QUICK_STARTS = 8  # for a model that only has to be ranked

# The whole search

ALLOWANCE = 9e8
ALLOWED_PASSES = 20  # over all the rows, if that is more
ALLOWED_CLIMBS = 4  # or so many times its first climb, which shows how hard the problem is
KEPT = 10  # maxima
MOST_ATTEMPTS = 8


def patience(n_components: int, needed: int, on_a_sample: bool) -> int:
    """How many moves to try in all, if the last gain `needed` so many."""
    if n_components == 1:
        return 0
    return n_components * (3 if on_a_sample else 10) + needed


def in_doubt(times_found: int, n_maxima: int, attempts: int) -> bool:
    """The best maximum must be found twice, and more often the more maxima there are."""
    return times_found < 2 + n_maxima // 4 and attempts < MOST_ATTEMPTS


# Large data

GROWTH = 8  # from one sample to the next
LARGEST_SAMPLE = 200_000  # rows
WORTH_SAMPLING = 3  # times a sample's size; smaller data are taken whole


def first_sample(layout: Layout) -> int:
    rows_needed = sum(slot.rows_needed * len(slot.members) for slot in layout.slots)
    return max(3000, 20 * rows_needed, 50 * layout.width)
