"""The MCMC kernel: tokens, then moves on the tree, then sticks and hyperparameters."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
import numpyro.util
from numpyro.infer.mcmc import MCMCKernel

from ihlda_inference.hamiltonian.limits import is_worthwhile, obstacle
from ihlda_inference.jit.stream import new_stream
from ihlda_inference.moves import ALL_MOVES, HAMILTONIAN, MOVES, moves_due
from ihlda_inference.readout.summary import MODEST_TREE, is_modest, summarise
from ihlda_inference.state.hyperpriors import priors_without_compiled_form, require_compiled_priors
from ihlda_inference.state.records import State
from ihlda_inference.state.storage import DEFAULT_MAX_NODES, apply_step
from ihlda_inference.steps import Step
from ihlda_inference.sticks.nuts.program import Model
from ihlda_inference.sticks.nuts.step import NutsStep
from ihlda_inference.sticks.nuts.tuning import CAUTIOUS_STEP_SIZE, Tuning
from ihlda_inference.sticks.slice import slice_sticks
from ihlda_inference.tokens.gibbs import gibbs_step
from ihlda_inference.tokens.slice import slice_sweep
from ihlda_inference.warmup.heuristics import (
    HEURISTICS,
    LEAST_SETTLING_FOR_RIVALS,
    REGROUP,
    RESTART,
    hold_concentrations,
    regroup,
    restart,
    settling_iterations,
)
from ihlda_inference.warmup.start import STARTS, start_state
from ihlda_models.collapsed import collapsed_model
from ihlda_models.draw import Documents
from ihlda_models.errors import InputError
from ihlda_models.spec import ModelSpec, require_choice, require_count

TOKEN_SAMPLERS: dict[str, Step] = {"gibbs": gibbs_step, "slice": slice_sweep}
STICK_SAMPLERS = ("auto", "nuts", "slice")
LARGEST_NUTS_TREE = 25 * MODEST_TREE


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
    """Used by `numpyro.infer.MCMC` only."""


class IhLDAKernel(MCMCKernel):
    """An exact sampler of the ihLDA posterior. See `eager` for its use under `numpyro.infer.MCMC`.

    Each sampler and move is a name, a `Step` of your own, or `None` to leave those variables alone.
    `moves=True` takes the moves that suit the corpus, and none if there is a `model`: a variant of
    `collapsed_model`, with the same arguments, that changes the prior of the sticks or the hyperparameters.
    """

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
    ) -> None:
        require_choice("init", init, STARTS)
        if model is not None and not callable(model):
            raise InputError(f"model must be a function like collapsed_model; got {model!r}")
        self.spec, self.documents, self.init_strategy = spec, documents, init
        self.max_nodes = require_count("max_nodes", max_nodes)
        self.model = model or collapsed_model
        self.stick_sampler = _choose_stick_sampler(spec, stick_sampler, model)
        self.moves = _choose_moves(spec, documents, moves, model, init)
        largest_step = CAUTIOUS_STEP_SIZE if HAMILTONIAN in self.moves else 1.0
        self.nuts = NutsStep(spec, model, largest_step) if self.stick_sampler == "nuts" else None
        self._token_steps = _look_up("token_sampler", token_sampler, TOKEN_SAMPLERS)
        self._stick_steps = (
            [] if self.nuts else _look_up("stick_sampler", self.stick_sampler, {"slice": slice_sticks})
        )
        self._sample_fn = self.sample  # tells MCMC that it need not call `init` again to resume

    def first_state(self, seed: np.random.SeedSequence, warmup: int = 0) -> ChainState:
        if self.documents is None:
            raise InputError("the kernel needs documents to start a chain from")
        return self.start(
            start_state(self.spec, self.documents, self.init_strategy, seed, self.max_nodes), warmup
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
        settling = settling_iterations(chain.warmup)
        if chain.iteration == settling >= LEAST_SETTLING_FOR_RIVALS:
            for name, contest in ((REGROUP, regroup), (RESTART, restart)):
                if name in self.moves:
                    winner = contest(self.spec, chain.latent, partial(self._settle, chain.warmup))
                    chain = chain._replace(latent=winner)
        return apply_step(chain.latent, partial(self._iterate, chain))[1]

    def _iterate(self, chain: ChainState, state: State) -> ChainState:
        stats = dict(chain.stats)  # a move that is not due keeps its last acceptance rate
        tuning, extra = chain.tuning, chain.extra
        exact = [move for move in self.moves if move not in HEURISTICS]
        moves = moves_due(exact, chain.iteration, len(state.words))
        for step in (*self._token_steps, *moves, *self._stick_steps):
            stats.update(step(state) or {})
        if self.nuts:
            tuning, extra, nuts_stats = self.nuts(state, tuning, extra, chain.warmup - chain.iteration)
            stats.update(nuts_stats)
        if chain.iteration < settling_iterations(chain.warmup):
            hold_concentrations(state, chain.latent)
        z, diverging = summarise(self.spec, state) | extra, bool(stats.get("diverging"))
        return ChainState(
            z, state, chain.iteration + 1, chain.warmup, tuning, extra, stats, diverging, chain.rng_key
        )

    def _settle(self, n_warmup: int, state: State) -> State:
        chain = self.start(state, n_warmup)
        for _ in range(settling_iterations(n_warmup)):
            chain = self.advance(chain)
        return chain.latent

    # The interface of numpyro.infer.MCMC

    @property
    def sample_field(self) -> str:
        return "z"

    @property
    def default_fields(self) -> tuple[str, ...]:
        return ("z", "diverging")

    def init(
        self, rng_key: Any, num_warmup: int, init_params: Any, model_args: Any, model_kwargs: Any
    ) -> ChainState:
        if init_params is not None:
            raise InputError("the kernel takes no init_params: choose its start with init=")
        rng_key, seed = _split(rng_key)
        return self.first_state(seed, num_warmup)._replace(rng_key=rng_key)

    def sample(self, state: ChainState, model_args: Any, model_kwargs: Any) -> ChainState:
        rng_key, seed = _split(state.rng_key)
        return self.advance(
            state._replace(latent=state.latent._replace(stream=new_stream(seed)), rng_key=rng_key)
        )


def _split(rng_key: Any) -> tuple[Any, np.random.SeedSequence]:
    if isinstance(rng_key, jax.core.Tracer) or not numpyro.util._DISABLE_CONTROL_FLOW_PRIM:
        raise InputError(
            "this kernel cannot be traced by JAX: run MCMC inside `with eager():`, "
            "and give it chain_method=one_after_another for several chains"
        )
    rng_key, used = jax.random.split(rng_key)
    return rng_key, np.random.SeedSequence(np.asarray(jax.random.key_data(used)).tolist())


def _look_up(argument: str, choice: str | Step | None, named: Mapping[str, Step]) -> list[Step]:
    if choice is None:
        return []
    if callable(choice):
        return [choice]
    require_choice(argument, choice, list(named))
    return [named[choice]]


def _choose_moves(
    spec: ModelSpec,
    documents: Documents | None,
    moves: bool | Sequence[str | Step],
    model: Model | None,
    init: str,
) -> list[str | Step]:
    if isinstance(moves, bool):
        small, random = is_worthwhile(spec, documents), init == "random"
        extras = {HAMILTONIAN: small, REGROUP: random, RESTART: small and random}
        return [*MOVES, *filter(extras.get, extras)] if moves and model is None else []
    if not isinstance(moves, list | tuple):
        raise InputError(f"moves must be True, False or a list of names and steps; got {moves!r}")
    if model is not None and any(isinstance(move, str) for move in moves):
        raise InputError(
            "the built-in moves assume the standard prior of the sticks, so they cannot go with model="
        )
    for move in moves:
        if not callable(move):
            require_choice("a move", move, [*ALL_MOVES, *HEURISTICS])
    if HAMILTONIAN in moves and (needed := obstacle(spec, documents)):
        raise InputError(f"the move {HAMILTONIAN!r} needs {needed}")
    return list(moves)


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
