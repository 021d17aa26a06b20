"""The figure that suits a model."""

from matplotlib.axes import Axes

from ..data.weights import SampleWeight
from ..distributions.product import Product
from ..kernels import Array
from .classes import profiles_of
from .covariates import regressions
from .joint import pairs_of, scatter_of
from .scene import Fitted, Scene, has_masses, terms
from .univariate import histogram_of


def fit(
    fitted: Fitted,
    x: object,
    sample_weight: SampleWeight = None,
    ax: Axes | None = None,
    *,
    covariates: object = None,
    groups: object = None,
) -> Axes | Array:
    """Draw a result or a model with its data, in the figure that suits it.

    One column gets a `histogram`, and two a `scatter`. More get `profiles` if every component is
    a product, as do discrete columns and text. The rest get `pairs`, whose array of axes is
    returned; but one `ax` has no room for a grid, so it gets a `scatter` of the first two columns.
    A model with covariates gets `regressions`.
    """
    if covariates is not None:
        return regressions(fitted, x, sample_weight, covariates=covariates, groups=groups, ax=ax)
    scene = Scene.of(fitted, x, sample_weight, groups)
    n_columns = len(scene.names)
    if any(map(scene.is_text, range(n_columns))):
        return profiles_of(scene, ax)
    if n_columns == 1:
        return histogram_of(scene, 0, ax)
    parts = [term for _, term in terms(scene.mixture)]
    latent_classes = n_columns > 2 and all(isinstance(part, Product) for part in parts)
    if latent_classes or all(map(has_masses, parts)):
        return profiles_of(scene, ax)
    if n_columns == 2 or ax is not None:
        return scatter_of(scene, [0, 1], ax)
    return pairs_of(scene)
