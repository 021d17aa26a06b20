"""Whether some data suit some models, before any is fitted."""

from ..data import Data
from ..data.covariates import Context
from ..data.intervals import require_a_bound
from ..data.labels import require_components
from ..distributions.base import Distribution
from ..distributions.conditional import in_context
from ..distributions.foreign import Foreign
from ..em.methods import Method
from ..errors import FitError


def in_context_of_a_fit(
    models: list[Distribution], covariates: object, groups: object
) -> tuple[list[Distribution], Context]:
    if covariates is not None and not any(model._is_conditional for model in models):
        raise ValueError(
            "covariates were given, but no parameter depends on them; make one an mf.Linear"
        )
    return in_context(models, covariates, groups)


def prepare(data: Data, models: list[Distribution], method: Method) -> Data:
    """Check the data's shape, and merge its repeated rows unless a user's code will see them."""
    for model in models:
        model._check_columns(data)
    require_a_bound(data)
    foreign = any(isinstance(family, Foreign) for model in models for family in model._families())
    return data if method._custom or foreign else data.merged()


def require_room(data: Data, n_components: int) -> None:
    """There must be a component for each label, and a distinct row for each component."""
    require_components(data, n_components)
    if (found := data.count_distinct(n_components)) < n_components:
        raise FitError(f"{n_components} components need as many distinct rows, but x has {found}")
