"""What the kernel is made of: steps, the statistics that they report, and what a chain carries."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ihlda_inference.state import State
from ihlda_models.spec import ModelSpec

if TYPE_CHECKING:
    from ihlda_models.collapsed import Counts

PROPOSED, ACCEPTED, RATE = "proposed_", "accepted_", "accept_"
"""In the trace, a move's name follows each of these."""


class SweepInfo(NamedTuple):
    log_predictive: float
    """Σ over the tokens of log p(word | all other tokens), each as the sweep found it: (S11)."""


class MoveInfo(NamedTuple):
    name: str
    proposed: int
    accepted: int


class NutsInfo(NamedTuple):
    acceptance_rate: float
    diverging: bool
    n_steps: int
    step_size: float


Info = SweepInfo | MoveInfo | NutsInfo | Mapping[str, float] | None

Step = Callable[[State], Info]
"""Changes a state in place, leaving the posterior invariant. A mapping that it returns joins the trace."""

Model = Callable[[ModelSpec, "Counts"], Any]
"""`collapsed_model`, or a variant of it, for the NUTS step to sample."""


def statistics(info: Info) -> dict[str, float]:
    """What a step reported, under the names of the trace's `sample_stats`."""
    if isinstance(info, MoveInfo):
        return {PROPOSED + info.name: info.proposed, ACCEPTED + info.name: info.accepted}
    return dict(info._asdict() if isinstance(info, SweepInfo | NutsInfo) else info or {})


def counted_moves(names: Iterable[str]) -> list[str]:
    """The moves that have both of their counts among these statistics."""
    known = list(names)
    moves = [name.removeprefix(PROPOSED) for name in known if name.startswith(PROPOSED)]
    return [move for move in moves if ACCEPTED + move in known]


def with_rates(stats: Mapping[str, float]) -> dict[str, float]:
    """Sets each move's rate from its counts. A move that made no proposal keeps the rate that it had."""
    updated = dict(stats)
    for move in counted_moves(stats):
        accepted, proposed = stats[ACCEPTED + move], stats[PROPOSED + move]
        updated[RATE + move] = accepted / proposed if proposed else stats.get(RATE + move, 0.0)
    return updated


TARGET_ACCEPTANCE = 0.85
FIRST_STEP_SIZE = 0.3


class Tuning(NamedTuple):
    """What NUTS learns during warm-up and then keeps."""

    step_size: float = FIRST_STEP_SIZE
    averaged_log_step: float = math.log(FIRST_STEP_SIZE)
    mean_shortfall: float = 0.0
    updates: int = 0
    reference: dict[str, list[float] | float] | None = None
    """Hyperparameters at which the mass matrix is computed; until warm-up sets them, the priors' medians."""


class ChainState(NamedTuple):
    z: dict[str, np.ndarray]
    """The posterior variables of this draw."""
    latent: State
    iteration: int
    warmup: int
    """How many iterations, from the first, are warm-up."""
    tuning: Tuning
    extra: dict[str, np.ndarray]
    """Values of the sites that a variant `model` adds."""
    stats: dict[str, float]
    diverging: bool = False
    rng_key: Any = None
    held: Any = None
    """These two are used by `numpyro.infer.MCMC` only."""
