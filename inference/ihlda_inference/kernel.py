"""The MCMC kernel: tokens, then moves on the tree, then sticks and hyperparameters."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import jax
import numpy as np
from numpyro.infer.mcmc import MCMCKernel

from ihlda_inference.chain_state import ChainState as ChainState
from ihlda_inference.chain_state import Shelf
from ihlda_inference.hamiltonian.limits import is_worthwhile, obstacle
from ihlda_inference.jit.numpyro_internals import loops_run_in_python, mark_initialised
from ihlda_inference.moves import ALL_MOVES, HAMILTONIAN, MOVES, SEATING, TABLE_HOPPING, moves_due
from ihlda_inference.moves.table_hopping import WIDEST, can_hop
from ihlda_inference.priors import priors_without_compiled_form, require_compiled_priors
from ihlda_inference.readout.summary import MODEST_TREE, is_modest, summarise
from ihlda_inference.start.clustering import Seed
from ihlda_inference.start.heuristics import (
    HEURISTICS,
    LEAST_SETTLING_FOR_RIVALS,
    REGROUP,
    RESTART,
    hold_concentrations,
    regroup,
    restart,
    settling_iterations,
)
from ihlda_inference.start.placing import STARTS, start_state
from ihlda_inference.state import State
from ihlda_inference.steps import (
    ACCEPTED,
    CAUTION,
    FEW_TOKENS,
    PROPOSED,
    TARGET_ACCEPTANCE,
    MoveInfo,
    Step,
    Tuning,
    counted_moves,
    statistics,
    with_rates,
)
from ihlda_inference.sticks import STICK_SAMPLERS as STICK_SAMPLERS
from ihlda_inference.sticks.nuts import NutsStep, base_tree_sites
from ihlda_inference.sticks.program import Model
from ihlda_inference.sticks.slice import slice_sticks
from ihlda_inference.storage import DEFAULT_MAX_NODES, apply_step
from ihlda_inference.stream import new_stream
from ihlda_inference.tokens import TOKEN_SAMPLERS as TOKEN_SAMPLERS
from ihlda_models.draw import Documents
from ihlda_models.errors import InputError
from ihlda_models.hyperparameters import SETTABLE
from ihlda_models.spec import ModelSpec, require_choice, require_count

LARGEST_NUTS_TREE = 25 * MODEST_TREE


class IhLDAKernel(MCMCKernel):
    """An exact sampler of the ihLDA posterior. See `eager` for its use under `numpyro.infer.MCMC`.

    Args:
        spec: The model.
        documents: The corpus. Without it, a chain can only `start` from a given state.
        token_sampler: "gibbs", "slice" for the poster's, a step of your own, or `None` to hold the topics.
        stick_sampler: "nuts", "slice", a step, `None`, or "auto": NUTS for a tree of at most 200 nodes.
        moves: `True` for the moves that suit the corpus, `False` for none, or a list of names and steps.
        model: A variant of `collapsed_model`, with the same arguments, that changes the prior of the sticks
            or the hyperparameters. It needs NUTS, and turns the built-in moves off.
        init: "clusters" starts from k-means of the documents, "random" from random paths.
        max_nodes: A tree that needs more nodes raises `NodeLimitReached`.
        target_accept: The acceptance rate that warm-up tunes NUTS to. A higher one takes smaller steps.

    Example:
        >>> documents = Documents(np.array([0, 0, 1, 2, 2]), np.array([0, 3, 5]), n_words=3)
        >>> kernel = IhLDAKernel(ModelSpec(depth=2, width=None), documents, init="random")
        >>> chain = kernel.advance(kernel.first_state(np.random.SeedSequence(0)))
        >>> chain.iteration, chain.z["level_mass"].shape
        (1, (2,))

    References:
        `inference/README.md` derives every step. NUTS is that of Hoffman and Gelman (2014), "The No-U-Turn
        Sampler", and slice sampling that of Neal (2003), "Slice Sampling".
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
        self.model = None  # ArviZ would call it with MCMC's arguments, and this kernel takes none
        self._shelf = Shelf()
        self.stick_sampler = _choose_stick_sampler(spec, stick_sampler, model)
        self.moves = _choose_moves(spec, documents, moves, model, init, self.stick_sampler is None)
        roams = HAMILTONIAN in self.moves or (documents is not None and len(documents.words) < FEW_TOKENS)
        self.nuts = (
            NutsStep(spec, model, CAUTION if roams else 1.0, float(target_accept))
            if self.stick_sampler == "nuts"
            else None
        )
        self._token_steps = _look_up("token_sampler", token_sampler, TOKEN_SAMPLERS)
        self._stick_steps = (
            [] if self.nuts else _look_up("stick_sampler", self.stick_sampler, {"slice": slice_sticks})
        )
        mark_initialised(self)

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
        settling = settling_iterations(chain.warmup)
        if chain.iteration == settling >= LEAST_SETTLING_FOR_RIVALS:
            for name, contest in ((REGROUP, regroup), (RESTART, restart)):
                if name in self.moves:
                    winner = contest(self.spec, chain.latent, partial(self._settle, chain.warmup))
                    chain = chain._replace(latent=winner)
        return apply_step(chain.latent, partial(self._iterate, chain))[1]

    def _iterate(self, chain: ChainState, state: State) -> ChainState:
        stats, tuning, extra = dict(chain.stats), chain.tuning, chain.extra
        exact = [move for move in self.moves if move not in HEURISTICS]
        for name in [*counted_moves(stats), *(move for move in exact if isinstance(move, str))]:
            stats |= statistics(MoveInfo(name, proposed=0, accepted=0))
        moves = moves_due(exact, chain.iteration, len(state.words))
        for step in (*self._token_steps, *moves, *self._stick_steps):
            info = step(state)
            if isinstance(info, MoveInfo):  # a list of moves may name one twice
                proposed, accepted = (int(stats.get(count + info.name, 0)) for count in (PROPOSED, ACCEPTED))
                info = MoveInfo(info.name, proposed + info.proposed, accepted + info.accepted)
            stats |= statistics(info)
        if self.nuts:
            tuning, extra, info = self.nuts(state, tuning, extra, chain.warmup - chain.iteration)
            stats |= statistics(info)
        stats = with_rates(stats)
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
        chain = self.first_state(seed, num_warmup)
        stats = dict.fromkeys(self.advance(chain).stats, 0.0)  # MCMC looks for `extra_fields` in this state
        return self._for_mcmc(chain._replace(stats=stats), rng_key)

    def sample(self, state: ChainState, model_args: Any, model_kwargs: Any) -> ChainState:
        rng_key, seed = _split(state.rng_key)
        chain = (state.shelf or self._shelf).whole(state)
        chain = self.advance(chain._replace(latent=chain.latent._replace(stream=new_stream(seed))))
        return self._for_mcmc(chain, rng_key)

    def _for_mcmc(self, chain: ChainState, rng_key: Any) -> ChainState:
        """The draw gains the programs' sample sites, for `Predictive`, and loses its empty arrays."""
        z = chain.z | (base_tree_sites(self.spec, chain.latent) if is_modest(self.spec) else {})
        z = {name: values for name, values in z.items() if np.size(values)}
        return chain._replace(z=z, rng_key=rng_key, shelf=self._shelf)


def _split(rng_key: Any) -> tuple[Any, np.random.SeedSequence]:
    if (
        isinstance(rng_key, jax.core.Tracer)
        or not loops_run_in_python()
        or jax.random.key_data(rng_key).ndim > 1
    ):
        raise InputError(
            "this kernel cannot be traced or vectorised by JAX: run MCMC inside "
            "`with ih.eager():`, with chain_method='sequential' for several chains"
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
    holds_hyperparameters: bool,
) -> list[str | Step]:
    if isinstance(moves, bool):
        small, random = is_worthwhile(spec, documents), init == "random"
        extras = {SEATING: not holds_hyperparameters, HAMILTONIAN: small, TABLE_HOPPING: can_hop(spec)}
        extras |= {REGROUP: random, RESTART: small and random}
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
    if TABLE_HOPPING in moves and not can_hop(spec):
        raise InputError(
            f"the move {TABLE_HOPPING!r} needs depth=2, a width of at most {WIDEST} and a learned root"
        )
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
