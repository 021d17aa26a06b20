"""What products and mixtures have in common: they are made of other distributions."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from .base import Distribution

MAX_DEPTH = 64
MAX_LEAVES = 10_000_000


class Composite(Distribution):
    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls._fields = (*cls._fields, "_children")

    def __hash__(self) -> int:
        return hash(self._children[:: len(self._children) // 8 + 1])  # a sample is enough

    def _adopt(
        self, children: Iterable[object], adopt: Callable[[object], Distribution], noun: str
    ) -> None:
        if not isinstance(children, Iterable):
            raise TypeError(f"{self._name} takes a list of {noun}s, not {type(children).__name__}")
        self._set(_children=tuple(map(adopt, children)))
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
        own = all(map(self._has_value, self._linears))
        return own and bool(self._children) and all(child._complete for child in self._children)

    @property
    def discrete(self) -> bool:
        return all(child.discrete for child in self._children)

    @cached_property
    def _is_conditional(self) -> bool:
        kinds = (self._children[positions[0]] for positions in self._groups)
        return bool(self._linears) or any(child._is_conditional for child in kinds)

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

    def _families(self) -> Iterator[Distribution]:
        for positions in self._groups:
            yield from self._children[positions[0]]._families()
