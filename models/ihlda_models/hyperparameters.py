"""Every hyperparameter, described once: its meaning, its default prior and the values that it may take."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any

import jax
import numpy as np
import numpyro.distributions as dist

from ihlda_models.errors import InputError

LEAST_BETA_SHAPE, LARGEST_BETA_SHAPE = 0.01, 1e6


@dataclass(frozen=True)
class Hyperparameter:
    name: str
    symbol: str
    meaning: str
    default_prior: dist.Distribution | None
    least: float = 1e-100
    most: float = 1e100
    """The sampler takes a fixed value between the two. Beyond them its sums lose their digits."""
    by_level: bool = False

    @property
    def is_probability(self) -> bool:
        return self.most <= 1

    def checked_value(self, value: Any) -> float:
        if isinstance(value, bool) or not isinstance(value, Real):
            raise InputError(f"fixed {self.name} must be a number; got {value!r}")
        with suppress(OverflowError):
            number = float(value)
            if self.least <= number < 1 if self.is_probability else 0 < number < math.inf:
                return number
        allowed = f"at least {self.least:g} and below 1" if self.is_probability else "positive and finite"
        raise InputError(f"fixed {self.name} must be {allowed}; got {value!r}")

    def require_samplable(self, value: float) -> None:
        if not self.least <= value <= self.most:
            raise InputError(f"fixed {self.name} must be from {self.least:g} to {self.most:g}; got {value!r}")

    def checked_prior(self, prior: Any) -> dist.Distribution:
        if not isinstance(prior, dist.Distribution):
            raise InputError(f"the prior of {self.name} must be a NumPyro distribution; got {prior!r}")
        if prior.is_discrete or prior.shape() != ():
            advice = ", or a list with one for each level" * self.by_level
            raise InputError(
                f"the prior of {self.name} must be a distribution of one continuous number{advice}"
            )
        lower, upper = support_bounds(prior)
        if lower < 0 or (self.is_probability and upper > 1):
            allowed = "between 0 and 1" if self.is_probability else "positive"
            raise InputError(
                f"the prior of {self.name}, {type(prior).__name__}, allows values that are not {allowed}"
            )
        return prior


class StopProbability(Hyperparameter):
    """ν̃ is a stick of every inner topic, and no hyperparameter. But `fixed` and `priors` set it like one."""

    def checked_prior(self, prior: Any) -> dist.Distribution:
        if not isinstance(super().checked_prior(prior), dist.Beta):
            raise InputError(
                "the prior of nu must be a Beta, as in Beta(40, 60) or BetaProportion(0.4, 100) for a mean "
                f"of 0.4 and a strength of 100; got a {type(prior).__name__}"
            )
        shapes = prior.concentration1, prior.concentration0
        known = [
            shape for shape in shapes if not isinstance(shape, jax.core.Tracer)
        ]  # `model=` may learn them
        if not all(LEAST_BETA_SHAPE <= shape <= LARGEST_BETA_SHAPE for shape in known):
            raise InputError(
                f"both shapes of the prior of nu must lie between {LEAST_BETA_SHAPE:g} and "
                f"{LARGEST_BETA_SHAPE:,.0f}; got {np.array(known).tolist()}"
            )
        return prior if type(prior) is dist.Beta else dist.Beta(*shapes)


def support_bounds(prior: dist.Distribution) -> tuple[float, float]:
    support = prior.support
    return float(getattr(support, "lower_bound", -math.inf)), float(getattr(support, "upper_bound", math.inf))


# Saved states and compiled code number them in this order.
_TABLE = (
    Hyperparameter("alpha", "α", "how deep the base tree's mass lies", dist.Gamma(1.5, 1.0), 1e-300, 1e300),
    Hyperparameter(
        "gamma", "γ", "how many children share a topic's mass", dist.Gamma(2.0, 0.25), 1e-300, 1e300
    ),
    Hyperparameter("a", "a", "how closely a document keeps to the base tree's levels", dist.Gamma(1.5, 1.0)),
    Hyperparameter(
        "b", "b", "how closely a document keeps to the base tree's branches", dist.Gamma(1.5, 1.0), 1e-8
    ),
    Hyperparameter("discount", "d", "how long a topic's tail of words is", dist.Beta(1.0, 1.0), 0, 1, True),
    Hyperparameter(
        "theta", "θ", "how closely a topic keeps to its parent's words", dist.Gamma(2.0, 0.01), by_level=True
    ),
)
NU = StopProbability(
    "nu", "ν̃", "the chance that a token which reaches a topic stops there", None, 1e-6, 1, True
)

SETTABLE: Mapping[str, Hyperparameter] = {each.name: each for each in (*_TABLE, NU)}
"""What `fixed` and `priors` may name."""
HYPERPARAMETERS = tuple(each.name for each in _TABLE)
SCALAR_HYPERPARAMETERS = tuple(each.name for each in _TABLE if not each.by_level)
LEVEL_HYPERPARAMETERS = tuple(each.name for each in _TABLE if each.by_level)
