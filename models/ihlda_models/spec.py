"""Which member of the ihLDA family is meant: tree shape, scaling, root and priors.

Reading a saved run takes a `ModelSpec` and no JAX, so NumPyro is imported only when a prior is touched.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from ihlda_models.errors import InputError
from ihlda_models.hyperparameters import HYPERPARAMETERS as HYPERPARAMETERS
from ihlda_models.hyperparameters import NU, SETTABLE, Hyperparameter
from ihlda_models.tree import TruncatedTree

if TYPE_CHECKING:
    from numpyro.distributions import Distribution

SCALINGS = ("cumulative", "parent", "none")
ROOTS = ("learned", "unigram")
MOST_LISTED_LEVELS = 100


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

    `nu`, `discount` and `theta` take one value or prior for all levels, or a list by level, the root's first.
    A list for `nu` omits the deepest level, where every token stops. With `depth=None` a list may have any
    length, and its last entry holds for all deeper levels.

    Args:
        depth: Levels, the root's included; `None` for no limit.
        width: Children of a topic: one number, one for each level below the root, or `None` for no limit.
        scaling: The scale s of (M2): "cumulative", "parent", or "none" for the plain TSSB.
        root: "learned", or "unigram" to fix the root's words at the corpus frequencies.
        fixed: Values for any of alpha, gamma, a, b, discount and theta, which are otherwise learned, and for
            nu, the stop probability (M6).
        priors: NumPyro distributions for any of the same names; that of nu is a Beta. Once nu is fixed or
            has a prior, alpha has no part in the model.

    Example:
        >>> ModelSpec(depth=3, width=(6, 5)).tree.size
        37
        >>> ModelSpec(fixed={"nu": [0.4, 0.3], "a": 20}).learned
        ('gamma', 'b', 'discount', 'theta')

    References:
        Eshima and Mochihashi (2023), "Scale-Invariant Infinite Hierarchical Topic Model".
    """

    depth: int | None = 3
    width: int | Sequence[int | None] | None = 6
    scaling: str = "cumulative"
    root: str = "learned"
    fixed: Mapping[str, Any] = field(default_factory=dict)
    priors: Mapping[str, Any] = field(default_factory=dict)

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
                require_choice(f"a name in {argument}", name, list(SETTABLE))
        for name in self.priors:
            if name in self.fixed:
                raise InputError(f"{name} is both fixed and given a prior; choose one")
        if {"alpha", "nu"} <= {*self.fixed, *self.priors}:
            raise InputError("alpha only sets the default prior of nu, so it cannot go with nu; choose one")
        fixed, priors = {}, {}
        for name, given in self.fixed.items():
            fixed[name] = _checked_by_level(SETTABLE[name], given, self.depth, SETTABLE[name].checked_value)
        for name, given in self.priors.items():
            priors[name] = _checked_by_level(SETTABLE[name], given, self.depth, partial(_checked_prior, name))
        object.__setattr__(self, "fixed", fixed)
        object.__setattr__(self, "priors", priors)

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
    def uses_alpha(self) -> bool:
        """Whether ν̃ ~ Beta(1, α) as in (M1), and not as in (M6)."""
        return "nu" not in self.fixed and "nu" not in self.priors

    @cached_property
    def held(self) -> dict[str, Any]:
        """The hyperparameters that are not learned. An α that bears on nothing is held at 1."""
        fixed = {name: value for name, value in self.fixed.items() if name in HYPERPARAMETERS}
        return fixed if self.uses_alpha else fixed | {"alpha": 1.0}

    @cached_property
    def learned(self) -> tuple[str, ...]:
        return tuple(name for name in HYPERPARAMETERS if name not in self.held)

    def value(self, name: str, level: int = 1) -> float:
        """Of a hyperparameter that is not learned, or of a fixed ν̃."""
        return _at_level(self.held[name] if name in self.held else self.fixed[name], level)

    def prior(self, name: str, level: int = 1) -> Distribution:
        from ihlda_models.hyperpriors import DEFAULT_PRIORS

        return _at_level(self.priors.get(name, DEFAULT_PRIORS[name]), level)

    def described_prior(self, name: str, level: int = 1) -> Mapping[str, Any]:
        """Its family and parameters. A default prior takes no JAX."""
        if name not in self.priors:
            return SETTABLE[name].default_prior or {}
        from ihlda_models.hyperpriors import describe_prior

        return describe_prior(self.prior(name, level))

    def listed_levels(self, name: str) -> int:
        """How many levels have a value or a prior of their own: 1, unless a list was given."""
        given = self.fixed.get(name, self.priors.get(name))
        return len(given) if isinstance(given, tuple) else 1


def _at_level(given: Any, level: int) -> Any:
    return given[min(level, len(given)) - 1] if isinstance(given, tuple) else given


def _checked_prior(name: str, prior: Any) -> Distribution:
    from ihlda_models.hyperpriors import checked_prior

    return checked_prior(SETTABLE[name], prior)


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


def _checked_by_level(
    what: Hyperparameter, given: Any, depth: int | None, check: Callable[[Any], Any]
) -> Any:
    is_list = isinstance(given, list | tuple) or (isinstance(given, np.ndarray) and given.ndim == 1)
    if not (what.by_level and is_list):
        return check(given)
    if depth is None and not 0 < len(given) <= MOST_LISTED_LEVELS:
        raise InputError(f"a list for {what.name} needs 1 to {MOST_LISTED_LEVELS} entries; got {len(given)}")
    if depth is not None and not 0 < len(given) == depth - (what is NU):
        advice = f"{depth - 1}, one per level above the deepest" if what is NU else "one per level"
        raise InputError(f"{what.name} has {len(given)} values but depth={depth}; give one, or {advice}")
    return tuple(map(check, given))
