"""Limits that lie far above real use, so that a slip of the finger is refused before memory is spent."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from numbers import Real
from typing import Any

from ihlda_models.errors import InputError
from ihlda_models.spec import ModelSpec, require_count

MOST_LEVELS = 100
MOST_CHILDREN = 1_000_000
MOST_CHAINS = 1000
LARGEST_COUNT = 1_000_000_000


def require_between(name: str, value: object, least: int, most: int = LARGEST_COUNT) -> int:
    count = require_count(name, value, least)
    if count > most:
        raise InputError(f"{name} must be at most {most:,}; got {count:,}")
    return count


def require_positive(name: str, value: object) -> float:
    if isinstance(value, Real) and not isinstance(value, bool):
        with suppress(OverflowError):
            if 0 < float(value) < math.inf:
                return float(value)
    raise InputError(f"{name} must be a positive number; got {value!r}")


def checked_spec(
    depth: int | None,
    width: int | Sequence[int | None] | None,
    scaling: str,
    root: str,
    fixed: Mapping[str, Any] | None,
    priors: Mapping[str, Any] | None,
) -> ModelSpec:
    """The model that a user's arguments name. Its caps are checked before anything loops over the levels."""
    spec = ModelSpec(
        depth, width, scaling, root, {} if fixed is None else fixed, {} if priors is None else priors
    )
    widths = spec.width if isinstance(spec.width, tuple) else (spec.width,)
    for name, cap, most in [
        ("depth", spec.depth, MOST_LEVELS),
        *(("width", w, MOST_CHILDREN) for w in widths),
    ]:
        if cap is not None and cap > most:
            raise InputError(
                f"{name} must be at most {most:,}, or None (--{name} none) for no limit; got {cap:,}"
            )
    return spec
