"""What a search values, and how hard it tries.

Effort is counted in the nanoseconds that `Layout.nanoseconds` expects, never by the clock, so that
a seed gives the same answer on any machine.
"""

from typing import NamedTuple

from ..model.layout import Layout

# What it values

DECISIVE = 20.0  # a lead in log-likelihood or evidence that chance does not give
VOLUME_RANGE = 20.0  # over which the log of a variance is spread, if components differ in volume
TIE_WIDTH = 1.5  # the stretch, in standard deviations, at which a group of ties earns about nothing
SAME = 0.03  # maxima that are closer than this in log-likelihood count as one


def concentration(n_columns: int) -> float:
    """Of the prior on the weights. It offsets how cheaply a small component fits each column."""
    return 1.0 + max(n_columns, 1)


def plenty(spread_size: float) -> float:
    """Rows that leave chance little room, if a component's spread has so many parameters."""
    return 30 + 8 * spread_size


# A race


class Heat(NamedTuple):
    iterations: int
    extrapolate: bool
    share: float  # of the whole field that goes on
    horizon: float = 50  # iterations like its last, in which a start must be able to catch up


HEATS = (Heat(5, False, 1 / 2), Heat(7, False, 1 / 4), Heat(10, True, 1 / 8), Heat(100, True, 0))
PATIENT_HEATS = tuple(heat._replace(share=1, horizon=1e100) for heat in HEATS)
QUICK_HEATS = (Heat(6, False, 0), Heat(100, True, 0))
FINAL_HEATS = (Heat(2, False, 1), Heat(100, True, 1))
RACE_ITERATIONS = 20  # what each start in a race costs, about
NEAR_STEPS, NEAR_SIZES = 20, 0.03  # within which a start is taken to be heading for a maximum

ITERATION = 5e6  # for one iteration of a whole race, which sets the number of its starts
MOST_STARTS = 32
QUICK_STARTS = 8  # for a model that only has to be ranked

# The whole search

ALLOWANCE = 8.5e8
ALLOWED_PASSES = 20  # over all the rows, if that is more
ALLOWED_CLIMBS = 4  # or so many times its first climb, which shows how hard the problem is
KEPT = 10  # maxima


def patience(layout: Layout, needed: int, on_a_sample: bool) -> int:
    """How many moves to try in all, if the last gain `needed` so many."""
    k = layout.n_components
    roles = 1 if layout.interchangeable else k  # that each group of rows may have
    return 0 if k == 1 else k * roles * (3 if on_a_sample else 10) + needed


def in_doubt(times_found: int, n_maxima: int, attempts: int, trust: float) -> bool:
    """The best maximum must be found twice, and more often the more maxima there are.

    Fewer attempts go to telling apart maxima that rest on few rows.
    """
    return times_found < 2 + n_maxima // 4 and attempts < min(2 + 16 * trust, 8)


# Large data

GROWTH = 8  # from one sample to the next
LARGEST_SAMPLE = 200_000  # rows
WORTH_SAMPLING = 3  # times a sample's size; smaller data are taken whole


def first_sample(layout: Layout) -> int:
    rows_needed = sum(slot.rows_needed * len(slot.members) for slot in layout.slots)
    return max(3000, 20 * rows_needed, 50 * layout.n_members)
