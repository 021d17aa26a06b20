"""The built-in families. Each reads in one order: parameters, moments, cdf, draws, then fitting."""
