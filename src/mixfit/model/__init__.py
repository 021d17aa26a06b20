"""A model as arrays: like distributions are stacked, so Python's work does not grow with them."""
