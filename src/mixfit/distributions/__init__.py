"""Distributions as users see them: the families, their products and their mixtures."""
