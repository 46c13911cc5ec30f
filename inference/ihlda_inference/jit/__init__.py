"""Compiling with Numba: the decorators, the cache, and random numbers for compiled code."""
