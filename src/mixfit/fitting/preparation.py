"""Whether some data suit some models, before any is fitted."""

from typing import TypeVar

from ..data import Data, Rows
from ..distributions.base import Distribution
from ..distributions.composite import families
from ..em.methods import Method
from ..errors import FitError

Prepared = TypeVar("Prepared", bound=Data)


def prepare(data: Prepared, models: list[Distribution], method: Method) -> Prepared:
    """Check the data's shape, and merge its repeated rows unless a user's code will see them."""
    for model in models:
        model._check_width(data)
    _require_a_bound(data)
    foreign = any(family._foreign for model in models for family in families(model))
    return data if method._custom or foreign else data.merged()


def _require_a_bound(data: Data) -> None:
    """If some value lies in every interval, then all the mass there explains them all."""
    if not (data.form.intervals and isinstance(data, Rows)):
        return
    lows, highs = data.x[data.indices()].T
    if (low := lows.max()) < (high := highs.min()):
        raise FitError(
            f"every row is censored, and any value from {low:g} to {high:g} agrees with them all, "
            "so the likelihood has no maximum. Add rows in which the event was seen"
        )


def require_room(data: Data, n_components: int) -> None:
    """There must be a component for each label, and a distinct row for each component."""
    if (labels := data.form.labels) is not None and labels.max() >= n_components:
        problem = f"row {labels.argmax()} has label {labels.max()}"
        raise FitError(f"{problem}, but labels of the components run from 0 to {n_components - 1}")
    if (found := data.count_distinct(n_components)) < n_components:
        raise FitError(f"{n_components} components need as many distinct rows, but x has {found}")
