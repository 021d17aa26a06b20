"""Fitting: one pass, one loop, and the methods, starts and results around them."""
