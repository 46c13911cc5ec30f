"""A Beta distribution that stays right for tiny shapes."""

from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import gammaln
from jax.typing import ArrayLike
from numpyro.distributions import Distribution, constraints


class LogitBeta(Distribution):
    """logit v for v ~ Beta(exp(log_first), exp(log_second)).

    Deep in the tree a document's shapes fall far below 1e-300. `Beta` then clips its draws, while the logit
    keeps the side of the interval that the draw fell on, with the right probability.
    """

    arg_constraints: ClassVar[dict[str, Any]] = {
        "log_first": constraints.real,
        "log_second": constraints.real,
    }
    support = constraints.real

    def __init__(self, log_first: ArrayLike, log_second: ArrayLike, *, validate_args: bool | None = None):
        self.log_first, self.log_second = jnp.broadcast_arrays(log_first, log_second)
        super().__init__(batch_shape=self.log_first.shape, validate_args=validate_args)

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Array:
        # log Gamma(c) = log Gamma(c + 1) − Exponential / c, and the logit is a difference of two of them.
        log_shapes = jnp.stack([self.log_first, self.log_second], axis=-1)
        shape = (*sample_shape, *log_shapes.shape)
        gamma_key, exponential_key = jax.random.split(key)
        log_gamma = jnp.log(jax.random.gamma(gamma_key, jnp.exp(log_shapes) + 1, shape))
        log_drop = -jax.random.gumbel(exponential_key, shape) - log_shapes
        # Shrinking both drops by one factor keeps their order where they would overflow.
        largest = 0.9 * jnp.log(jnp.finfo(log_drop.dtype).max)
        peak = log_drop.max(axis=-1, keepdims=True)
        logs = log_gamma - jnp.exp(log_drop - peak + jnp.minimum(peak, largest))
        return logs[..., 0] - logs[..., 1]

    def log_prob(self, value: ArrayLike) -> Array:
        first, second = jnp.exp(self.log_first), jnp.exp(self.log_second)
        log_beta = (
            (gammaln(first + 1) - self.log_first)
            + (gammaln(second + 1) - self.log_second)
            - (gammaln(first + second + 1) - jnp.logaddexp(self.log_first, self.log_second))
        )
        logit = jnp.asarray(value)
        return first * jax.nn.log_sigmoid(logit) + second * jax.nn.log_sigmoid(-logit) - log_beta
