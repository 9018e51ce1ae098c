"""Compiled kernels that know nothing of power systems."""
