"""Numba kernels on plain arrays, and their Arrow adapters. Nothing here knows a connection."""
