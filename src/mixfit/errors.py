"""What mixfit raises and warns."""


class FitError(ValueError):
    """No fit can be had from this model and these data."""


class ConvergenceWarning(UserWarning):
    """The fit stopped before it had converged."""


class DegenerateFitWarning(UserWarning):
    """The data admit no regular fit, so a component has collapsed."""
