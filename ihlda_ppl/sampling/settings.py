"""Everything that decides a run's draws: its lengths, its preset, the sampler's settings, and its goal."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from ihlda_inference.steps import TARGET_ACCEPTANCE, Step
from ihlda_inference.sticks import STICK_SAMPLERS
from ihlda_inference.tokens import TOKEN_SAMPLERS
from ihlda_models.errors import InputError
from ihlda_models.spec import ModelSpec, require_choice, require_count
from ihlda_ppl.sampling.limits import MOST_CHAINS, require_between, require_positive
from ihlda_ppl.sampling.seeds import SeedWords, checked_seed_words

# A fit's chains: their number and length, where the user has not said, and how their starts differ.


class Lengths(NamedTuple):
    chains: int
    warmup: int
    draws: int


FEW_LONG = Lengths(4, 300, 300)
"""For convergence, and for what is left open once any of the three is given."""
MANY_SHORT = Lengths(32, 40, 30)
"""For a tree that another seed gives again, at about the same cost."""
SEVERAL_LONG, SMALL_CORPUS = Lengths(8, 300, 300), 10_000
"""Below so many tokens, long chains are cheap, and may converge."""
LARGE_CORPUS, LEAST_SCALE = 400_000, 0.55
"""A larger corpus settles sooner. Its chains get fewer and shorter, down to this part of `MANY_SHORT`."""
FEWEST_DRAWS_TO_JUDGE = 50
FEWEST_OF_MANY, FEWEST_IN_ALL = 20, 400
"""Shorter chains can be judged too, if there are enough of them."""
WARMUP_FOR_NUTS = 100
"""The default's chains go without NUTS if their warm-up is shorter, since it could not be tuned."""


def wants_many(until: str | None, chains: int | None, warmup: int | None, draws: int | None) -> bool:
    return until == "stable" or (until, chains, warmup, draws) == (None,) * 4


def fewest_draws_to_judge(chains: int) -> int:
    return min(max(math.ceil(FEWEST_IN_ALL / chains), FEWEST_OF_MANY), FEWEST_DRAWS_TO_JUDGE)


def default_lengths(n_tokens: int) -> Lengths:
    """Between `LARGE_CORPUS` and the least scale, a fit costs about the same whatever the corpus.

    >>> default_lengths(100_000), default_lengths(10**7)
    (Lengths(chains=32, warmup=40, draws=30), Lengths(chains=16, warmup=14, draws=25))
    """
    if n_tokens < SMALL_CORPUS:
        return SEVERAL_LONG
    if n_tokens <= LARGE_CORPUS:
        return MANY_SHORT
    scale = max(math.sqrt(LARGE_CORPUS / n_tokens), LEAST_SCALE)
    chains = 4 * round(scale * MANY_SHORT.chains / 4)  # in fours, to share out among cores
    draws = max(round(scale * MANY_SHORT.draws), fewest_draws_to_judge(chains))
    return Lengths(chains, math.ceil(scale * (MANY_SHORT.warmup + MANY_SHORT.draws)) - draws, draws)


def choose_lengths(
    n_tokens: int, until: str | None, chains: int | None, warmup: int | None, draws: int | None
) -> dict[str, Any]:
    usual = default_lengths(n_tokens) if wants_many(until, chains, warmup, draws) else FEW_LONG
    given = zip(Lengths._fields, (chains, warmup, draws), strict=True)
    return usual._asdict() | {name: value for name, value in given if value is not None}


def vacant_branches(chain: int) -> int:
    """Starts that all filled the width would all cut a large subject in two, and agree on that.

    The first four do fill it, since a run of few chains is one that should converge.
    """
    return int(chain > 0 and chain % 4 == 0)


# Named sets of values for the hyperparameters. docs/fitting.md says what each gains and costs.


PRESETS: Mapping[str, Mapping[str, float]] = {"readable": {"nu": 0.55, "a": 25.0}}
_RIVALS = {"nu": ("nu", "alpha")}
"""α is the default prior of ν̃, so a user who sets it has chosen against the preset's ν̃."""


def with_preset(spec: ModelSpec, preset: str | None) -> ModelSpec:
    """Fixes what the preset names, unless the user has fixed it or given it a prior."""
    if preset is None:
        return spec
    require_choice("preset", preset, list(PRESETS))
    given = {*spec.fixed, *spec.priors}
    values = {
        name: value for name, value in PRESETS[preset].items() if given.isdisjoint(_RIVALS.get(name, [name]))
    }
    return replace(spec, fixed=values | dict(spec.fixed))


@dataclass(frozen=True)
class Settings:
    """The sampler's settings; `fit` documents each."""

    chains: int
    warmup: int
    draws: int
    thin: int
    seed: int
    init: str
    token_sampler: str
    stick_sampler: str
    moves: bool | Sequence[str | Step]
    keep_assignments: bool
    log_likelihood: bool
    max_nodes: int
    max_trace_gb: float
    target_accept: float = TARGET_ACCEPTANCE
    preset: str | None = None
    seed_words: SeedWords | None = None
    discard: int = 0

    def __post_init__(self) -> None:
        plain = {  # Python's own numbers, which JSON can hold
            "chains": require_between("chains", self.chains, 1, MOST_CHAINS),
            "warmup": require_between("warmup", self.warmup, 0),
            "discard": require_between("discard", self.discard, 0),
            "draws": require_between("draws", self.draws, 1),
            "thin": require_between("thin", self.thin, 1),
            "seed": require_count("seed", self.seed, 0),
            "max_nodes": require_between("max_nodes", self.max_nodes, 1),
            "target_accept": require_positive("target_accept", self.target_accept),
            "max_trace_gb": require_positive("max_trace_gb", self.max_trace_gb),
        }
        vars(self).update(plain, seed_words=checked_seed_words(self.seed_words))
        require_choice("token_sampler", self.token_sampler, list(TOKEN_SAMPLERS))
        require_choice("stick_sampler", self.stick_sampler, STICK_SAMPLERS)
        for name in ("keep_assignments", "log_likelihood"):
            if not isinstance(getattr(self, name), bool):
                raise InputError(f"{name} must be True or False; got {getattr(self, name)!r}")

    @property
    def unrecorded(self) -> int:
        """The iterations that come before those of the first draw."""
        return self.warmup + self.discard

    @property
    def iterations(self) -> int:
        """Of each chain."""
        return self.iteration_of(self.draws)

    def iteration_of(self, draws: int) -> int:
        """At which a chain has this many draws."""
        return self.unrecorded + draws * self.thin

    def draws_at(self, iteration: int) -> int:
        return max(iteration - self.unrecorded, 0) // self.thin

    @property
    def discarded_draws(self) -> int:
        """The draws that the discarded iterations would have given."""
        return self.discard // self.thin

    def chain_seed(self, chain: int) -> np.random.SeedSequence:
        """Does not depend on how many chains there are."""
        return np.random.SeedSequence(self.seed, spawn_key=(chain,))


# What a run of open length records of itself.


DEFAULT_MINUTES = 10.0

GOALS = ("stable", "converged")
Outcome = Literal["stable", "converged", "out of time", "out of room"]


class Look(NamedTuple):
    """One time that the verdict was taken."""

    iteration: int
    """Of each chain, warm-up included."""
    discard: int
    """The iterations after warm-up that it left out."""
    thin: int
    minutes: float
    """Spent until then."""
    verdict: str
    r_hat: float | None
    ess: float | None
    """The worst of `Diagnosis.summary`, or None if it had none."""


@dataclass(frozen=True)
class Until:
    max_minutes: float
    """In all, with what `resume` added."""
    minutes: float = 0.0
    """Spent so far."""
    looks: tuple[Look, ...] = ()
    outcome: Outcome | None = None
    """None for a run that was stopped before its end."""
    retained: int = 0
    """The iterations behind its draws when it last ended. No later look leaves fewer."""
    goal: str = "converged"

    def deadline(self, began: float) -> float:
        """Both are readings of `time.monotonic`."""
        return began + 60 * (self.max_minutes - self.minutes)

    def spent(self, began: float) -> "Until":
        return replace(self, minutes=self.minutes + (time.monotonic() - began) / 60)


def checked_until(until: object, max_minutes: object, chains: int) -> Until | None:
    if until is None:
        if max_minutes is not None:
            raise InputError("max_minutes limits a run of open length: give until (--until) too")
        return None
    if not isinstance(until, str) or until not in GOALS:
        raise InputError(f"until must be 'stable', 'converged', or None for a fixed length; got {until!r}")
    if chains < 2 and until == "converged":
        raise InputError("until='converged' compares chains, so it needs two or more; this run has one")
    minutes = DEFAULT_MINUTES if max_minutes is None else require_positive("max_minutes", max_minutes)
    return Until(minutes, goal=until)
