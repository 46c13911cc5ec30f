"""The sampler's frequencies beside the posterior of a tiny corpus, found without any Markov chain.

Each chain starts from its own exact posterior draw. So there is no burn-in to allow for, the chains' averages
are independent, and a step that cannot reach every state can be tested alone.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from ihlda_inference.checks.quantities import continuous_quantities, discrete_quantities
from ihlda_inference.checks.rows import Row, mean_row
from ihlda_inference.checks.subject import ImpossibleDraw, Sampler, run
from ihlda_models import enumeration
from ihlda_models.draw import Documents, Draw
from ihlda_models.forward import Simulator
from ihlda_models.hyperparameters import LEVEL_HYPERPARAMETERS
from ihlda_models.spec import ModelSpec
from ihlda_models.tree import topic_id

TINY_CORPUS = Documents(np.array([0, 0, 1, 0]), np.array([0, 2, 4]), n_words=2)
MOST_ASSIGNMENTS = 2500
STATES_SHOWN = 5

Quantities = Callable[[Draw], Mapping[str, float]]


def compare_with_posterior(
    sampler: Sampler,
    spec: ModelSpec,
    documents: Documents = TINY_CORPUS,
    chains: int = 500,
    steps: int = 10,
    reference_draws: int = 10_000,
    seed: int = 0,
) -> list[Row]:
    """Compares a kernel, a step or a list of steps with the posterior. `failures` judges the rows.

    Where the assignments are few enough, all are enumerated with their seatings. On a larger or unbounded
    tree the reference is forward simulation, weighted by the probability of the words.
    """
    reference_seed, start_seed, chain_seed = np.random.SeedSequence(seed).generate_state(3).tolist()
    enumerable = spec.is_truncated and spec.tree.size ** len(documents.words) <= MOST_ASSIGNMENTS
    oracle = enumeration.enumerate_posterior if enumerable else enumeration.weighted_posterior

    def quantities(draw: Draw) -> dict[str, float]:
        return discrete_quantities(draw) | ({} if enumerable else continuous_quantities(spec, draw))

    expected = oracle(spec, documents, reference_draws, reference_seed).means(quantities)
    starts = enumeration.exact_posterior_draws(spec, documents, chains, start_seed)
    return _compare(
        sampler, spec, documents, starts, steps, quantities, expected, np.random.default_rng(chain_seed)
    )


def cut_tree(spec: ModelSpec, depth: int, width: int) -> ModelSpec:
    """The same model on a tree of at most this depth and width."""
    depth = min(spec.depth or depth, depth)
    widths = [min(spec.width_below(level) or width, width) for level in range(1, depth)]

    def cut(given: Mapping[str, Any], at: Callable[[str, int], Any]) -> dict[str, Any]:
        return {
            name: [at(name, level) for level in range(1, depth + (name != "nu"))]
            if isinstance(value, tuple)
            else value
            for name, value in given.items()
        }

    return replace(
        spec,
        depth=depth,
        width=widths,
        fixed=cut(spec.fixed, spec.value),
        priors=cut(spec.priors, spec.prior),
    )


def compare_token_step(
    step: Sampler,
    spec: ModelSpec,
    documents: Documents = TINY_CORPUS,
    chains: int = 500,
    steps: int = 10,
    seed: int = 0,
) -> list[Row]:
    """With the sticks held, on the tree cut to seven nodes, the enumeration has no error at all."""
    spec, rng = cut_tree(spec, depth=3, width=2), np.random.default_rng(seed)
    simulator = Simulator(spec, rng)
    roots = [simulator.root() for _ in range(51)]
    typical = {  # a low d and θ make the words bear on the topics
        name: np.quantile(
            [getattr(root, name) for root in roots], 0.1 if name in LEVEL_HYPERPARAMETERS else 0.5, axis=0
        ).tolist()
        for name in spec.learned
    }
    held = simulator.extended(replace(roots[0], **typical), spec.tree.paths)
    # The free sticks are put away from 0 and 1, so that every node gets tokens.
    for sticks in (held.psi_gumbel,) if "nu" in spec.fixed else (held.nu_gumbel, held.psi_gumbel):
        free = [path for path, value in sticks.items() if value > -math.inf]
        sticks.update({path: -math.log(-math.log(rng.uniform(0.45, 0.7))) for path in free})

    posterior = enumeration.enumerate_given_sticks(spec, documents, held)
    shown = [posterior.draws[i] for i in np.argsort(-posterior.probabilities)[:STATES_SHOWN]]
    likeliest = {_state(draw): _state_name(draw) for draw in shown}

    def quantities(draw: Draw) -> dict[str, float]:
        state = _state(draw)
        found = {
            f"state {n}: {name}": float(state == key) for n, (key, name) in enumerate(likeliest.items(), 1)
        }
        return found | discrete_quantities(draw)

    starts = [posterior.draws[i] for i in rng.choice(len(posterior.draws), chains, p=posterior.probabilities)]
    return _compare(step, spec, documents, starts, steps, quantities, posterior.means(quantities), rng)


def _state(draw: Draw) -> tuple:
    return tuple(draw.topics), frozenset((key, tuple(sorted(sizes))) for key, sizes in draw.tables.items())


def _state_name(draw: Draw) -> str:
    return f"P({' '.join(map(topic_id, draw.topics))}; {sum(map(len, draw.tables.values()))} tables)"


def _compare(
    sampler: Sampler,
    spec: ModelSpec,
    documents: Documents,
    starts: Sequence[Draw],
    steps: int,
    quantities: Quantities,
    expected: Mapping[str, tuple[float, float]],
    rng: np.random.Generator,
) -> list[Row]:
    try:
        chains = (islice(run(sampler, spec, documents, start, rng), steps) for start in starts)
        means = np.array(
            [np.mean([list(quantities(draw).values()) for draw in chain], axis=0) for chain in chains]
        )
    except ImpossibleDraw as impossible:
        return [impossible.row("enumeration")]
    return [
        mean_row("enumeration", name, values, mean, error)
        for values, (name, (mean, error)) in zip(means.T, expected.items(), strict=True)
        if np.any(np.abs(values - mean) > 1e-9)  # the tree's shape can make a quantity constant
    ]
