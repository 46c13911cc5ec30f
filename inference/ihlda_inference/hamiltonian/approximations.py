"""Single-precision functions with no branch or library call, so that loops over them are vectorised."""

import math
from typing import Any, cast

import numpy as np
from numba.extending import register_jitable

from ihlda_inference.jit.compiling import Function

f32 = cast(Any, np.float32)
ZERO, HALF, ONE, TWO, LOG_TWO = f32(0), f32(0.5), f32(1), f32(2), f32(math.log(2))
LARGEST_EXPONENT = f32(40)  # a product of two results is then neither infinite nor subnormal
LEAST_PROBABILITY = f32(1e-15)
_FAST = {"contract", "reassoc", "arcp", "nsz", "nnan", "ninf"}


def vectorised(function: Function) -> Function:
    """A helper whose arithmetic may be reordered."""
    return cast(Function, register_jitable(error_model="numpy", _nrt=False, fastmath=_FAST)(function))


def elementary(function: Function) -> Function:
    options = {"error_model": "numpy", "_nrt": False, "fastmath": _FAST, "forceinline": True}
    return cast(Function, register_jitable(**options)(function))


def _fit(function: Any, low: float, high: float, degree: int) -> np.polynomial.Polynomial:
    return np.polynomial.Chebyshev.interpolate(function, degree, (low, high)).convert(
        kind=np.polynomial.Polynomial
    )


def _sine_ratio(y: np.ndarray) -> np.ndarray:
    """log [ sin(πx) / (π·x(1 − x)) ] at y = x(1 − x), over y."""
    return np.log(np.sin(np.pi * (0.5 - np.sqrt(0.25 - y))) / (np.pi * y)) / y


_POWER = tuple(f32(_fit(np.exp2, -0.5, 0.5, 5).coef))
_ATANH = tuple(f32(_fit(lambda y: 2 * np.arctanh(np.sqrt(y)) / np.sqrt(y), 0, 1 / 9, 5).coef))
_SINE = tuple(f32(_fit(_sine_ratio, 0, 0.25, 5).coef))
_SINE_SLOPE = tuple(f32(np.array(_SINE) * np.arange(1, 7)))


@elementary
def _polynomial(c: tuple[float, ...], x: float) -> float:
    return c[0] + x * (c[1] + x * (c[2] + x * (c[3] + x * (c[4] + x * c[5]))))


@elementary
def exp(x: float) -> float:
    power = min(max(x, -LARGEST_EXPONENT), LARGEST_EXPONENT) * (ONE / LOG_TWO)
    whole = np.int32(power + f32(127.5))
    two_to_whole: Any = np.int32(whole << 23).view(np.float32)
    return _polynomial(_POWER, power - f32(np.int32(whole - 127))) * two_to_whole


@elementary
def log1p(x: float) -> float:
    """For x between −½ and 1."""
    z = x / (TWO + x)
    return z * _polynomial(_ATANH, z * z)


@elementary
def log(x: float) -> float:
    bits = f32(x).view(np.int32)
    whole = np.int32(np.int32(bits - 0x3F400000) >> 23)
    return f32(whole) * LOG_TWO + log1p(np.int32(bits - (whole << 23)).view(np.float32) - ONE)


@elementary
def logistic(x: float) -> tuple[float, float, float]:
    """v, 1 − v, and −log of the larger."""
    odds = exp(-abs(x))
    larger = ONE / (ONE + odds)
    return (larger if x > ZERO else odds * larger), (odds * larger if x > ZERO else larger), log1p(odds)


@elementary
def sine_remainder(x: float) -> tuple[float, float]:
    """log [ sin(πx) / (π·x(1 − x)) ] and its slope, for x between 0 and 1."""
    y = x * (ONE - x)
    return y * _polynomial(_SINE, y), (ONE - TWO * x) * _polynomial(_SINE_SLOPE, y)


@vectorised
def digamma(x: float) -> float:
    total = 0.0
    while x < 5:
        total, x = total - 1 / x, x + 1
    square = 1 / (x * x)
    return total + math.log(x) - 0.5 / x - square * (1 / 12 - square * (1 / 120 - square / 252))
