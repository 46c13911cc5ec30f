"""Which member of the ihLDA family is meant: tree shape, scaling, root and priors."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
import numpyro.distributions as dist

from ihlda_models.errors import InputError
from ihlda_models.tree import TruncatedTree

SCALINGS = ("cumulative", "parent", "none")
ROOTS = ("learned", "unigram")
SCALAR_HYPERPARAMETERS = ("alpha", "gamma", "a", "b")
LEVEL_HYPERPARAMETERS = ("discount", "theta")
HYPERPARAMETERS = SCALAR_HYPERPARAMETERS + LEVEL_HYPERPARAMETERS

DEFAULT_PRIORS: Mapping[str, dist.Distribution] = {
    "alpha": dist.Gamma(1.5, 1.0),
    "gamma": dist.Gamma(2.0, 0.25),
    "a": dist.Gamma(1.5, 1.0),
    "b": dist.Gamma(1.5, 1.0),
    "discount": dist.Beta(1.0, 1.0),
    "theta": dist.Gamma(2.0, 0.01),
}


def require_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}; got {value!r}")


def require_count(name: str, value: object, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more; got {value!r}")
    return int(value)


@dataclass(frozen=True, eq=False)
class ModelSpec:
    """A validated choice of model.

    >>> ModelSpec(depth=3, width=(6, 5)).tree.size
    37
    """

    depth: int | None = 3
    """Levels, the root's included; `None` for no limit."""
    width: int | Sequence[int | None] | None = 6
    """Children of a topic: one number, one for each level below the root, or `None` for no limit."""
    scaling: str = "cumulative"
    root: str = "learned"
    fixed: Mapping[str, Any] = field(default_factory=dict)
    """Hyperparameters that are not learned. `discount` and `theta` take one value, or one for each level."""
    priors: Mapping[str, dist.Distribution] = field(default_factory=dict)
    """Replacements for `DEFAULT_PRIORS`. Those of `discount` and `theta` apply to each level separately."""

    def __post_init__(self) -> None:
        require_choice("scaling", self.scaling, SCALINGS)
        require_choice("root", self.root, ROOTS)
        if self.depth is not None:
            object.__setattr__(self, "depth", require_count("depth", self.depth))
        object.__setattr__(self, "width", _checked_width(self.width, self.depth))
        for argument in ("fixed", "priors"):
            values = getattr(self, argument)
            if not isinstance(values, Mapping):
                raise InputError(f"{argument} must be a dictionary keyed by hyperparameter; got {values!r}")
            for name in values:
                require_choice(f"a name in {argument}", name, HYPERPARAMETERS)
        for name, prior in self.priors.items():
            if name in self.fixed:
                raise InputError(f"{name} is both fixed and given a prior; choose one")
            _check_prior(name, prior)
        fixed = {name: _checked_value(name, value, self.depth) for name, value in self.fixed.items()}
        object.__setattr__(self, "fixed", fixed)

    def width_below(self, level: int) -> int | None:
        """How many children a topic at `level` has; `None` for infinitely many."""
        if self.depth is not None and level >= self.depth:
            return 0
        return self.width[level - 1] if isinstance(self.width, Sequence) else self.width

    @property
    def is_truncated(self) -> bool:
        """Whether the tree is finite."""
        return self.depth is not None and None not in map(self.width_below, range(1, self.depth))

    @cached_property
    def tree(self) -> TruncatedTree:
        if self.depth is None or not self.is_truncated:
            raise InputError("this needs a truncated tree: give both depth and width as numbers")
        return TruncatedTree(tuple(self.width_below(level) or 0 for level in range(1, self.depth)))

    @property
    def learned(self) -> tuple[str, ...]:
        return tuple(name for name in HYPERPARAMETERS if name not in self.fixed)

    def prior(self, name: str) -> dist.Distribution:
        return self.priors.get(name, DEFAULT_PRIORS[name])


def _checked_width(width: Any, depth: int | None) -> int | tuple[int | None, ...] | None:
    if width is None:
        return None
    if not isinstance(width, list | tuple | np.ndarray):
        return require_count("width", width)
    if depth is None:
        raise InputError("with depth=None, width must be one number or None")
    if len(width) != depth - 1:
        raise InputError(
            f"width has {len(width)} entries but depth={depth} needs {depth - 1}, "
            "one per level below the root"
        )
    return tuple(None if entry is None else require_count("width", entry) for entry in width)


def _checked_value(name: str, value: Any, depth: int | None) -> float | tuple[float, ...]:
    if name in LEVEL_HYPERPARAMETERS and isinstance(value, list | tuple | np.ndarray) and np.ndim(value) == 1:
        if len(value) != depth:
            raise InputError(
                f"fixed {name} has {len(value)} values but depth={depth}; give one, or one per level"
            )
        return tuple(_checked_number(name, entry) for entry in value)
    return _checked_number(name, value)


def _checked_number(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputError(f"fixed {name} must be a number; got {value!r}")
    number = float(value)
    if name == "discount" and not 0 <= number < 1:
        raise InputError(f"fixed discount must be at least 0 and below 1; got {value!r}")
    if name != "discount" and not 0 < number < math.inf:
        raise InputError(f"fixed {name} must be positive and finite; got {value!r}")
    return number


def _check_prior(name: str, prior: object) -> None:
    if not isinstance(prior, dist.Distribution):
        raise InputError(f"the prior of {name} must be a NumPyro distribution; got {prior!r}")
    if prior.is_discrete or prior.shape() != ():
        raise InputError(f"the prior of {name} must be a distribution of one continuous number")
    lower = float(getattr(prior.support, "lower_bound", -math.inf))
    upper = float(getattr(prior.support, "upper_bound", math.inf))
    if lower < 0 or (name == "discount" and upper > 1):
        allowed = "between 0 and 1" if name == "discount" else "positive"
        raise InputError(f"the prior of {name}, {type(prior).__name__}, allows values that are not {allowed}")
