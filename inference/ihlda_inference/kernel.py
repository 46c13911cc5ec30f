"""One iteration of a chain: tokens, then moves on the tree, then sticks and hyperparameters."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from ihlda_inference.clustering import Seed
from ihlda_inference.convert import get_hyperparameters
from ihlda_inference.moves import checked_moves, default_moves, moves_due
from ihlda_inference.priors import priors_without_compiled_form, require_compiled_priors
from ihlda_inference.readout.summary import MODEST_TREE, is_modest, summarise
from ihlda_inference.start import STARTS, start_state
from ihlda_inference.state import State
from ihlda_inference.steps import (
    ACCEPTED,
    PROPOSED,
    TARGET_ACCEPTANCE,
    ChainState,
    Model,
    MoveInfo,
    Step,
    Tuning,
    counted_moves,
    statistics,
    with_rates,
)
from ihlda_inference.sticks import STICK_SAMPLERS
from ihlda_inference.sticks.slice import slice_sticks
from ihlda_inference.storage import DEFAULT_MAX_NODES, apply_step
from ihlda_inference.tokens import TOKEN_SAMPLERS
from ihlda_models.draw import Documents
from ihlda_models.errors import InputError
from ihlda_models.hyperparameters import SETTABLE
from ihlda_models.spec import ModelSpec, require_choice, require_count

LARGEST_NUTS_TREE = 25 * MODEST_TREE


class Kernel:
    """The sampler. It loads JAX only for NUTS. `mcmc.IhLDAKernel` documents its arguments."""

    def __init__(
        self,
        spec: ModelSpec,
        documents: Documents | None = None,
        *,
        token_sampler: str | Step | None = "gibbs",
        stick_sampler: str | Step | None = "auto",
        moves: bool | Sequence[str | Step] = True,
        model: Model | None = None,
        init: str = "clusters",
        max_nodes: int = DEFAULT_MAX_NODES,
        target_accept: float = TARGET_ACCEPTANCE,
    ) -> None:
        if not (isinstance(target_accept, float | np.floating) and 0 < target_accept < 1):
            raise InputError(f"target_accept must lie between 0 and 1; got {target_accept!r}")
        require_choice("init", init, STARTS)
        for name, values in spec.fixed.items():
            for value in np.ravel(values).tolist():
                SETTABLE[name].require_samplable(value)
        if model is not None and not callable(model):
            raise InputError(f"model must be a function like collapsed_model; got {model!r}")
        self.spec, self.documents, self.init_strategy = spec, documents, init
        self.max_nodes = require_count("max_nodes", max_nodes)
        self.stick_sampler = _choose_stick_sampler(spec, stick_sampler, model)
        if moves is True and model is None:
            moves = default_moves(spec, documents, init, holds_hyperparameters=self.stick_sampler is None)
        self.moves = [] if isinstance(moves, bool) else checked_moves(spec, moves, model)
        self.nuts = None
        if self.stick_sampler == "nuts":
            from ihlda_inference.sticks.nuts import NutsStep  # which loads JAX

            n_tokens = math.inf if documents is None else len(documents.words)
            self.nuts = NutsStep(spec, model, n_tokens, float(target_accept))
        self._token_steps = _look_up("token_sampler", token_sampler, TOKEN_SAMPLERS)
        self._stick_steps = (
            [] if self.nuts else _look_up("stick_sampler", self.stick_sampler, {"slice": slice_sticks})
        )

    def first_state(
        self,
        seed: np.random.SeedSequence,
        warmup: int = 0,
        seed_words: Sequence[Seed] = (),
        vacant: int = 0,
    ) -> ChainState:
        """The start leaves `vacant` of the top branches empty, unless seed words choose them."""
        if self.documents is None:
            raise InputError("the kernel needs documents to start a chain from")
        return self.start(
            start_state(
                self.spec, self.documents, self.init_strategy, seed, self.max_nodes, seed_words, vacant
            ),
            warmup,
        )

    def start(self, state: State, warmup: int = 0) -> ChainState:
        """A chain that starts at the given state."""

        def enter(copy: State) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
            extra = self.nuts.enter(copy) if self.nuts else {}
            return extra, summarise(self.spec, copy) | extra

        latent, (extra, z) = apply_step(state, enter)
        return ChainState(z, latent, iteration=0, warmup=warmup, tuning=Tuning(), extra=extra, stats={})

    def advance(self, chain: ChainState) -> ChainState:
        """One iteration. The argument is left as it was."""
        return apply_step(chain.latent, partial(self._iterate, chain))[1]

    def _iterate(self, chain: ChainState, state: State) -> ChainState:
        stats, tuning, extra = dict(chain.stats), chain.tuning, chain.extra
        for name in [*counted_moves(stats), *(move for move in self.moves if isinstance(move, str))]:
            stats |= statistics(MoveInfo(name, proposed=0, accepted=0))
        moves = moves_due(self.moves, chain.iteration, len(state.words))
        for step in (*self._token_steps, *moves, *self._stick_steps):
            info = step(state)
            if isinstance(info, MoveInfo):  # a list of moves may name one twice
                proposed, accepted = (int(stats.get(count + info.name, 0)) for count in (PROPOSED, ACCEPTED))
                info = MoveInfo(info.name, proposed + info.proposed, accepted + info.accepted)
            stats |= statistics(info)
        _require_still_fixed(self.spec, chain.latent, state)
        if self.nuts:
            tuning, extra, info = self.nuts(state, tuning, extra, chain.warmup - chain.iteration)
            stats |= statistics(info)
        stats = with_rates(stats)
        z, diverging = summarise(self.spec, state) | extra, bool(stats.get("diverging"))
        return ChainState(
            z, state, chain.iteration + 1, chain.warmup, tuning, extra, stats, diverging, chain.rng_key
        )


def _require_still_fixed(spec: ModelSpec, before: State, after: State) -> None:
    """The trace leaves out what is fixed, so nothing else would show that a step had changed it."""
    old, new = get_hyperparameters(before), get_hyperparameters(after)
    for name in spec.fixed.keys() & old.keys():
        # An unbounded tree may gain or lose levels.
        if any(a != b for a, b in zip(np.ravel(old[name]), np.ravel(new[name]), strict=False)):
            raise InputError(f"a step changed {name}, which this model fixes: it must leave that alone")


def _look_up(argument: str, choice: str | Step | None, named: Mapping[str, Step]) -> list[Step]:
    if choice is None:
        return []
    if callable(choice):
        return [choice]
    require_choice(argument, choice, list(named))
    return [named[choice]]


def _choose_stick_sampler(
    spec: ModelSpec, choice: str | Step | None, model: Model | None
) -> str | Step | None:
    if choice is not None and not callable(choice):
        require_choice("stick_sampler", choice, STICK_SAMPLERS)
    nuts_is_possible = spec.is_truncated and spec.tree.size <= LARGEST_NUTS_TREE
    if choice == "auto":
        only_nuts_can = nuts_is_possible and priors_without_compiled_form(spec)
        choice = "nuts" if model is not None or is_modest(spec) or only_nuts_can else "slice"
    if model is not None and choice != "nuts":
        raise InputError("model= needs stick_sampler='nuts': no other sampler runs the NumPyro program")
    if choice == "nuts" and not nuts_is_possible:
        wanted = "model=" if model is not None else "stick_sampler='nuts'"
        raise InputError(f"{wanted} needs a depth and width that allow at most {LARGEST_NUTS_TREE:,} topics")
    if choice == "slice" or spec.depth is None:
        require_compiled_priors(spec)
    return choice
