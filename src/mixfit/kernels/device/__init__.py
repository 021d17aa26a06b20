"""Kernels for arrays that lie on a GPU, through the array API."""
