"""Numba kernels on plain arrays, and their Arrow adapters. Nothing here uses a database connection."""
