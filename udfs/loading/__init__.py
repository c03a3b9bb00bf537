"""Kernels that clean the log of an object and cut it into trips."""
