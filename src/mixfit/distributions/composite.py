"""What products and mixtures have in common: they are made of other distributions."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from .base import Distribution
from .custom import stand_in_for
from .family import Family
from .foreign import Foreign, Summarizing
from .from_scipy import from_scipy

MAX_DEPTH = 64
MAX_LEAVES = 10_000_000


def adopt(candidate: Any) -> Distribution:
    """A distribution for anything that may stand as one."""
    if isinstance(candidate, Family | Composite):
        return candidate
    summarizes = hasattr(candidate, "statistics") and hasattr(candidate, "update")
    updates = summarizes or hasattr(candidate, "m_step")
    if isinstance(candidate, Distribution) and not updates:
        return stand_in_for(candidate)
    if isinstance(candidate, type):
        raise TypeError(f"expected a distribution, not a class: write {candidate.__name__}(...)")
    if hasattr(candidate, "logpdf") and updates:
        return Summarizing(candidate) if summarizes else Foreign(candidate)
    if any(base.__module__.startswith("scipy.stats") for base in type(candidate).__mro__):
        return from_scipy(candidate)
    raise TypeError(
        "expected a distribution, or an object with logpdf and m_step (or statistics and update), "
        f"not {type(candidate)}"
    )


def release(distribution: Distribution) -> Any:
    """The opposite of `adopt`."""
    return distribution._released()


class Composite(Distribution):
    _children: tuple[Distribution, ...]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls._fields = (*cls._fields, "_children")

    def __hash__(self) -> int:
        return hash(self._children[:: len(self._children) // 8 + 1])  # a sample is enough

    def _adopt(self, children: Iterable[Any], noun: str) -> None:
        if not isinstance(children, Iterable):
            raise TypeError(f"{self._name} takes a list of {noun}s, not {type(children).__name__}")
        self.__dict__["_children"] = tuple(map(adopt, children))
        if not self._children:
            raise ValueError(f"a {self._name} needs at least one {noun}")
        depth, leaves = self._extent
        if depth > MAX_DEPTH or leaves > MAX_LEAVES:
            raise ValueError(
                f"a model may nest {MAX_DEPTH} deep and hold {MAX_LEAVES:,} distributions; "
                f"this one nests {depth} deep and holds {leaves:,}"
            )

    @cached_property
    def _extent(self) -> tuple[int, int]:
        """The depth of nesting, and the number of distributions at the bottom."""
        extents = [c._extent if isinstance(c, Composite) else (0, 1) for c in self._children]
        deepest = max((depth for depth, _ in extents), default=0)
        return 1 + deepest, sum(leaves for _, leaves in extents)

    @cached_property
    def _complete(self) -> bool:
        return bool(self._children) and all(child._complete for child in self._children)

    @property
    def discrete(self) -> bool:
        return all(child.discrete for child in self._children)

    @property
    def _movable(self) -> bool:
        return super()._movable or any(child._movable for child in self._children)

    @cached_property
    def _users_code(self) -> bool:
        return any(child._users_code for child in self._children)

    @property
    def _has_twins(self) -> bool:
        return self._extent[0] > 1 and any(child._has_twins for child in self._children)

    @cached_property
    def _groups(self) -> list[list[int]]:
        """The positions of the children, grouped by kind."""
        groups: dict[object, list[int]] = {}
        for position, child in enumerate(self._children):
            groups.setdefault(child._kind, []).append(position)
        return list(groups.values())


def families(distribution: Distribution) -> Iterator[Family]:
    """A family of each kind that a model is made of."""
    if isinstance(distribution, Composite):
        for positions in distribution._groups:
            yield from families(distribution._children[positions[0]])
    elif isinstance(distribution, Family):
        yield distribution
