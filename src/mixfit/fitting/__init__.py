"""`fit`: what to run for a model, and what to report."""
