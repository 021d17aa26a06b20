"""Models as arrays: like distributions are stacked, so that Python's work does not grow with them."""
