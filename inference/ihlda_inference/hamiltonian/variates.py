"""The draws of `stream.py` for NumPy code, an array at a time."""

import numpy as np

from ihlda_inference.jit.compiling import compiled
from ihlda_inference.stream import Stream, gumbel, log_gamma_variate, normal, uniform


@compiled
def uniforms(stream: Stream, size: int) -> np.ndarray:
    return np.array([uniform(stream) for _ in range(size)])


@compiled
def normals(stream: Stream, size: int) -> np.ndarray:
    return np.array([normal(stream) for _ in range(size)])


@compiled
def gumbels(stream: Stream, size: int) -> np.ndarray:
    return np.array([gumbel(stream) for _ in range(size)])


@compiled
def log_gamma_variates(stream: Stream, shapes: np.ndarray) -> np.ndarray:
    """`shapes` has one axis."""
    return np.array([log_gamma_variate(stream, shape) for shape in shapes])
