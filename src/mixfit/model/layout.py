"""Everything about a model but its parameters' values."""

from collections.abc import Callable, Mapping, Sequence

from ..data import Data, Schema
from ..data.groups import GROUP
from ..drivers.parameters import Constraints
from ..drivers.pulls import Pull
from ..numerics import cached
from .slot import Place, Slot
from .tree import Children, Leaf, MixtureNode, Node
from .value import Value

End = tuple[Slot, str, int]  # of a support: its slot, parameter and member


class Layout:
    def __init__(
        self,
        schema: Schema,
        build: Callable[[Place, "Layout"], Node],
        pulls: Mapping[int, Pull] | None = None,
    ) -> None:
        """`build` makes the tree, by calls of `leaf` and `mixture`. `pulls` go by slot."""
        self.schema, self._build, self.pulls = schema, build, pulls or {}
        self.slots: list[Slot] = []
        self.mixtures: list[MixtureNode] = []  # innermost first
        self.root = build(Place(range(schema.d), Constraints(), [()]), self)
        if GROUP in schema.extras and self.mixtures and self.root is not self.mixtures[-1]:
            raise TypeError(
                "groups share a component of the outermost model, so that must be a Mixture"
            )
        self.n_members = sum(len(slot.members) for slot in self.slots)
        self.foreign = any(slot.traits.foreign for slot in self.slots)
        self.revisits = any(slot.traits.revisits for slot in self.slots)
        self.accelerates = any(slot.traits.accelerates for slot in self.slots)

    def leaf(self, members: Sequence[Sequence[Value]], place: Place) -> Leaf:
        index = len(self.slots)
        self.slots.append(Slot(index, members, place, self.schema, self.pulls.get(index)))
        return Leaf(self.slots[-1])

    def mixture(self, members: Sequence[Value], place: Place, children: Children) -> MixtureNode:
        gate = self.leaf(
            [[member] for member in members],
            Place((), Constraints(mixed=place.constraints.mixed), place.paths),
        )
        self.mixtures.append(MixtureNode(gate.slot, place.columns, children))
        return self.mixtures[-1]

    def under(self, pulls: Mapping[int, Pull]) -> "Layout":
        return Layout(self.schema, self._build, pulls)

    def check_reach(self, data: Data) -> None:
        """Raise unless every family can work on the rows where they lie."""
        for slot in () if data.in_memory else self.slots:
            if data.on_device and not slot.traits.portable:
                what = (
                    f"a {slot.name} with missing cells"
                    if slot.traits.takes_gaps
                    else f"a {slot.name}"
                )
                raise TypeError(f"{what} does not run on a device; pass x as a NumPy array instead")
            if slot.traits.needs_rows:
                raise TypeError(
                    f"{slot.name}.m_step needs all the rows at once, and a Dask collection's stay "
                    "on the workers: give it statistics(x, weights) and update(statistics) instead"
                )

    # Structure

    @cached
    def components(self) -> list[Slot]:
        """The slots whose members stand in a mixture."""
        return [slot for slot in self.slots if slot.columns and slot.constraints.mixed]

    @cached
    def penalized(self) -> list[Slot]:
        return [slot for slot in self.slots if slot.pull or slot.penalty(slot.given) is not None]

    @property
    def n_components(self) -> int:
        """Of its largest mixture."""
        return max(node.n_components for node in self.mixtures)

    @property
    def constrained(self) -> bool:
        return any(s.constraints.shared or s.constraints.covariance != "VVV" for s in self.slots)

    @property
    def curved(self) -> bool:
        """Whether a constraint can be broken by averaging two models that obey it."""
        return any(len(set(s.constraints.covariance) - {"I"}) > 1 for s in self.slots)

    @cached
    def interchangeable(self) -> bool:
        """Whether it makes no difference which component of a mixture has which rows."""
        alike = all(len(node.children) == 1 for node in self.mixtures)
        return alike and not any(slot.constraints.fixed for slot in self.slots)

    @cached
    def free_ends(self) -> list[End]:
        """The ends of supports that are estimated from exact values."""
        return [
            (slot, name, member)
            for slot in self.slots
            for name, domain in slot.domains.items()
            if domain.bounds_support and self.schema.censored.isdisjoint(slot.columns)
            for member, cells in enumerate(slot.members)
            if name not in cells[0].fixed
        ]

    # Size

    @cached
    def n_parameters(self) -> int:
        return sum(slot.n_parameters for slot in self.slots)

    @cached
    def complexity(self) -> int:
        """`n_parameters`, with a guess for a user's component, which need not count its own."""
        return sum(
            2 * len(slot.members) * len(slot.columns) if slot.traits.foreign else slot.n_parameters
            for slot in self.slots
        )

    @cached
    def rows_needed(self) -> int:
        """To estimate the most demanding component."""
        return max(1, *(slot.rows_needed for slot in self.slots))

    def nanoseconds(self, n_rows: int, floored: bool = False) -> float:
        """A rough cost of one iteration for one start. Floors take eigenvectors."""
        arrays = [array for slot in self.slots for array in slot.given.values()]
        values = sum(array.size / 2 if array.ndim == 3 else array.size for array in arrays)
        per_row = sum(slot.traits.cost * len(slot.members) for slot in self.slots) + 2
        updates = sum(slot.traits.overhead * len(slot.members) for slot in self.slots) / 50
        return n_rows * (per_row + values / 35) + (300 if floored else 100) * values + updates

    @cached
    def overhead(self) -> float:
        """The nanoseconds that an iteration takes whatever its rows and starts."""
        return sum(slot.traits.overhead for slot in self.slots)
