"""One chain, advanced in stretches. Where a stretch ends never changes what is drawn."""

import time
import uuid
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from ihlda_inference.clustering import Seed
from ihlda_inference.kernel import Kernel
from ihlda_inference.readout.compact import CompactTree, OccupiedTree
from ihlda_inference.snapshot import Snapshot, restore, take_snapshot
from ihlda_inference.state import UNBOUNDED, NodeLimitReached
from ihlda_inference.steps import ACCEPTED, PROPOSED, RATE, ChainState, Model, counted_moves, with_rates
from ihlda_inference.storage import apply_step
from ihlda_inference.tokens.gibbs import sweep
from ihlda_models.draw import Documents
from ihlda_models.spec import ModelSpec
from ihlda_ppl.sampling.history import History, concatenate, record_draw
from ihlda_ppl.sampling.settings import Settings, vacant_branches


@dataclass(frozen=True)
class Recipe:
    """What a worker needs to advance a chain. Its copies are equal to it, so a worker builds one kernel."""

    spec: ModelSpec = field(compare=False)
    settings: Settings = field(compare=False)
    documents: Documents = field(compare=False)
    model: Model | None = field(compare=False)
    seed_words: tuple[Seed, ...] = field(default=(), compare=False)
    identity: str = field(default_factory=lambda: uuid.uuid4().hex, init=False)

    @cached_property
    def kernel(self) -> Kernel:
        return _recent_kernel(self)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "kernel"}


@lru_cache(maxsize=4)
def _recent_kernel(recipe: Recipe) -> Kernel:
    return make_kernel(recipe.spec, recipe.settings, recipe.model, recipe.documents)


def make_kernel(
    spec: ModelSpec, settings: Settings, model: Model | None, documents: Documents | None = None
) -> Kernel:
    return Kernel(
        spec,
        documents,
        token_sampler=settings.token_sampler,
        stick_sampler=settings.stick_sampler,
        moves=settings.moves,
        model=model,
        init=settings.init,
        max_nodes=settings.max_nodes,
        target_accept=settings.target_accept,
    )


RESTORES_A_STRETCH = 30
"""A stretch may last this many times as long as restoring its state took, so that restoring costs little."""

Packed = Any
"""A `ChainState` whose `latent` is a `Snapshot`, which takes under a seventh of the memory."""


def pack(state: ChainState) -> Packed:
    def narrowed(array: np.ndarray) -> np.ndarray:
        return (
            array.astype(np.min_scalar_type(-1 - array.max(initial=0))) if array.dtype.kind == "i" else array
        )

    return state._replace(latent=Snapshot(*map(narrowed, take_snapshot(state.latent))))  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class Chain:
    """A chain at rest. Only `state` and `log_predictive` take compiled code, and no view needs them."""

    spec: ModelSpec
    documents: Documents
    packed: Packed
    history: History = field(default_factory=dict)

    @property
    def iteration(self) -> int:
        return self.packed.iteration

    @property
    def state(self) -> ChainState:
        return self.packed._replace(latent=restore(self.spec, self.documents, self.packed.latent, UNBOUNDED))

    @property
    def tree(self) -> OccupiedTree:
        base = self.documents.root_base(self.spec.root)
        return OccupiedTree.of_snapshot(self.packed.latent, self.documents.offsets, base)

    @cached_property
    def final(self) -> CompactTree:
        return self.tree.compact

    @cached_property
    def log_predictive(self) -> float:
        """How well the final state predicts each token from all the others."""
        return apply_step(self.state.latent, sweep)[1]


class Stretch(NamedTuple):
    packed: Packed | None
    history: History
    hit_node_limit: bool


class Plan(NamedTuple):
    """How far the chains are to go, and what they record on the way."""

    stop: int
    """An iteration."""
    discard: int
    thin: int
    kept_every: int


def run_stretch(
    recipe: Recipe, plan: Plan, index: int, packed: Packed | None, seconds: float, most_seconds: float
) -> Stretch:
    """Starts the chain if `packed` is None. Otherwise runs it for about `seconds`, or as planned."""
    settings, kernel, draws = (
        replace(recipe.settings, discard=plan.discard, thin=plan.thin),
        recipe.kernel,
        [],
    )
    began, state = time.monotonic(), None
    try:
        if packed is None:
            first = kernel.first_state(
                settings.chain_seed(index), settings.warmup, recipe.seed_words, vacant_branches(index)
            )
            return Stretch(pack(first), {}, False)
        state = packed._replace(
            latent=restore(recipe.spec, recipe.documents, packed.latent, settings.max_nodes)
        )
        seconds = seconds and max(seconds, RESTORES_A_STRETCH * (time.monotonic() - began))
        deadline = began + min(seconds, most_seconds)
        while state.iteration < plan.stop:
            after = kernel.advance(state)
            if after.iteration > settings.unrecorded:
                pooled = (state.iteration - settings.unrecorded) % settings.thin
                after = _pool_statistics(state, after, pooled)
                if pooled + 1 == settings.thin:
                    draws.append(record_draw(after, settings, plan.kept_every))
            state = after
            if time.monotonic() > deadline:
                break
    except NodeLimitReached:
        return Stretch(state and pack(state), concatenate(draws), True)
    return Stretch(pack(state), concatenate(draws), False)


def _pool_statistics(before: ChainState, after: ChainState, pooled: int) -> ChainState:
    """Over a draw's iterations the moves' counts add up, and all else is averaged: no divergence is lost."""
    if not pooled:
        return after
    stats = {
        name: (pooled * before.stats.get(name, value) + value) / (pooled + 1)
        for name, value in after.stats.items()
    }
    for move in counted_moves(after.stats):
        for name in (PROPOSED + move, ACCEPTED + move):
            stats[name] = before.stats.get(name, 0) + after.stats[name]
        stats[RATE + move] = after.stats[RATE + move]
    return after._replace(stats=with_rates(stats))
