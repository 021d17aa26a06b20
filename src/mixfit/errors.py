"""What mixfit raises and warns."""


class FitError(ValueError):
    """No fit can be had from this model and these data."""


class ConvergenceWarning(UserWarning):
    """The fit stopped before it had converged."""


class DegenerateFitWarning(UserWarning):
    """A component has collapsed, and no regular fit does as well."""


class DoubtfulFitWarning(UserWarning):
    """The fit is valid, but probably does not answer the question that was meant."""
