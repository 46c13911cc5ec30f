"""One chain of ihLDA, under the same budget as its rivals."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from benchmarks.planted import planted_corpus
from benchmarks.rivals.interface import LEVELS, Budget, Fitted, Topics
from ihlda_inference.mcmc import IhLDAKernel
from ihlda_inference.readout.compact import OccupiedTree
from ihlda_inference.steps import ChainState
from ihlda_models.spec import ModelSpec
from ihlda_ppl import Corpus
from ihlda_ppl.results.result import documents_of
from ihlda_ppl.sampling.settings import with_preset

WARMUP = 100


def fit(
    train: Corpus,
    seed: int,
    budget: Budget,
    width: Sequence[int] | None,
    depth: int = LEVELS,
    scaling: str = "cumulative",
    preset: str | None = None,
    **sampler: Any,
) -> Fitted:
    spec = with_preset(ModelSpec(depth, tuple(width) if width else None, scaling), preset)
    _compile()
    kernel = IhLDAKernel(spec, documents_of(train), **sampler)
    chain: ChainState
    steps = 0

    def step(_: float) -> float:
        nonlocal chain, steps
        # The first step is free and is thrown away, so that the start from clusters is paid for.
        if steps < 2:
            chain = kernel.first_state(np.random.SeedSequence(seed), WARMUP)
        chain, steps = kernel.advance(chain), steps + 1
        return float(steps > 1)

    def read() -> Topics:
        tree = OccupiedTree(chain.latent)
        parents = np.append(-1, tree.parents[1:])
        return Topics(parents, tree.nodes["tokens"].astype(int), tree.topic_word(), tree.doc_topic())

    return budget.spend(step, read)


@cache
def _compile() -> None:
    """Warms up on a few documents, because some moves first run, and so compile, well into a chain."""
    kernel = IhLDAKernel(ModelSpec(LEVELS, (2, 2)), documents_of(planted_corpus((2, 2), 0, documents=30)))
    chain = kernel.first_state(np.random.SeedSequence(0), WARMUP)
    for _ in range(WARMUP + 1):
        chain = kernel.advance(chain)
