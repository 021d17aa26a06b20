"""The figure that suits a model."""

from typing import Any

from matplotlib.axes import Axes

from ..distributions.product import Product
from .classes import profiles_of
from .joint import pairs_of, scatter_of
from .scene import Scene, has_masses, terms
from .univariate import histogram_of


def fit(fitted: Any, x: Any, sample_weight: Any = None, ax: Axes | None = None) -> Any:
    """Draw a result or a model with its data, in the figure that suits it.

    One column gets a `histogram`, and two a `scatter`. More get `profiles` if every component is
    a product, as do discrete columns and text. The rest get `pairs`, whose array of axes is
    returned; but one `ax` has no room for a grid, so it gets a `scatter` of the first two columns.
    """
    scene = Scene.of(fitted, x, sample_weight)
    width = len(scene.names)
    if any(map(scene.is_text, range(width))):
        return profiles_of(scene, ax)
    if width == 1:
        return histogram_of(scene, 0, ax)
    parts = [term for _, term in terms(scene.mixture)]
    latent_classes = width > 2 and all(isinstance(part, Product) for part in parts)
    if latent_classes or all(map(has_masses, parts)):
        return profiles_of(scene, ax)
    if width == 2 or ax is not None:
        return scatter_of(scene, [0, 1], ax)
    return pairs_of(scene)
