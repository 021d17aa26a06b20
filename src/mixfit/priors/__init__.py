"""Priors: what each slot is pulled toward, and how hard."""

from .prior import Prior, as_prior, under

__all__ = ["Prior", "as_prior", "under"]
