"""Rising factorials that keep their digits for tiny and for huge arguments."""

import jax.numpy as jnp
from jax import Array

# B_2k / (2k(2k − 1)). From z = 9 on, the series is right to 2e-16.
STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360, 1 / 156)
LEADING_FACTORS = 9


def _stirling_remainder(inverse: Array) -> Array:
    """log Γ(z) − (z − ½) log z + z − ½ log 2π, from 1/z."""
    total = jnp.zeros_like(inverse)
    for coefficient in reversed(STIRLING):
        total = total * inverse**2 + coefficient
    return total * inverse


def log_rising_tail(x: Array, n: Array, step: Array | float = 1.0) -> Array:
    """log Π_{i=1}^{n−1} (x + i·step), which is 0 for n ≤ 1. `step` may be 0.

    A difference of log-gammas cancels when x/step is large. Here the first factors are multiplied out, and
    the rest is the difference of two Stirling series with the large terms cancelled by hand.
    """
    leading = jnp.ones_like(x)
    for i in range(1, LEADING_FACTORS):
        leading = leading * jnp.where(i < n, x + i * step, 1.0)
    remaining = jnp.maximum(n - LEADING_FACTORS, 0)
    low = x + LEADING_FACTORS * step
    high = low + remaining * step
    growth = remaining * step / low
    flat = growth < 1e-6
    log_ratio = jnp.log1p(growth)
    mean_log = jnp.where(flat, 1 - growth / 2 + growth**2 / 3, log_ratio / jnp.where(flat, 1.0, growth))
    return (
        jnp.log(leading)
        + remaining * (jnp.log(high) + mean_log - 1)
        - log_ratio / 2
        + _stirling_remainder(step / high)
        - _stirling_remainder(step / low)
    )
