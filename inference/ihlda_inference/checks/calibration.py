"""Simulation-based calibration: the truth's rank among the draws of a fit to its own corpus is uniform.

Unlike the other checks' chains, these start from the prior, away from the truth. So this check also fails a
sampler that is invariant but has not converged. Each draw is the end of a chain of its own: thinned draws of
one chain stay correlated where a document's tokens stick together, which alone would crowd the extreme ranks.
"""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from ihlda_inference.checks.quantities import ORDERED, joint_quantities
from ihlda_inference.checks.rows import Row
from ihlda_inference.checks.subject import LENGTHS, N_WORDS, Sampler, run
from ihlda_models.forward import Simulator
from ihlda_models.restaurants import seat_words
from ihlda_models.spec import ModelSpec


@dataclass(frozen=True)
class Schedule:
    draws: int
    """Chains for each replicate."""
    warmup: int
    steps: int
    """Iterations after the warm-up."""


def simulate_ranks(
    sampler: Sampler, spec: ModelSpec, replicates: int, schedule: Schedule, seed: np.random.SeedSequence
) -> dict[str, list[int]]:
    """For each label-free quantity, the truth's rank in each replicate, from 0 to `schedule.draws`."""
    simulator = Simulator(spec, seed)
    rng, ranks = simulator.rng, dict[str, list[int]]()
    for _ in range(replicates):
        documents, truth = simulator.joint(LENGTHS, N_WORDS)
        true, drawn = joint_quantities(spec, documents, truth), []
        for _ in range(schedule.draws):
            start = seat_words(spec, documents, simulator.assignments(LENGTHS), rng)[0]
            end = next(run(sampler, spec, documents, start, rng, schedule.steps, schedule.warmup))
            drawn.append(joint_quantities(spec, documents, end))
        for name in (name for name in true if name not in ORDERED):
            gaps = np.array([values[name] - true[name] for values in drawn]).round(9)
            ranks.setdefault(name, []).append(int((gaps < 0).sum() + rng.integers((gaps == 0).sum() + 1)))
    return ranks


def ecdf(ranks: list[int], draws: int) -> tuple[np.ndarray, np.ndarray]:
    """P(rank ≤ r) under uniformity and the number of such ranks, for each r but the last."""
    return np.arange(1, draws + 1) / (draws + 1), np.cumsum(np.bincount(ranks, minlength=draws + 1))[:-1]


def band(replicates: int, draws: int, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """The least and greatest counts of `ecdf` at which a row's p-value reaches `threshold`."""
    counts, tail = stats.binom(replicates, ecdf([], draws)[0]), threshold / (2 * draws)
    return counts.ppf(tail), counts.isf(tail)


def calibration_rows(ranks: dict[str, list[int]], draws: int) -> list[Row]:
    """Each ECDF where it is furthest from uniform, by exact binomial tails corrected for that choice."""
    rows = []
    for name, values in ranks.items():
        expected, found = ecdf(values, draws)
        counts = stats.binom(len(values), expected)
        tails = np.minimum(counts.cdf(found), counts.sf(found - 1))
        at, size = int(tails.argmin()), len(values)
        p_value = min(2 * draws * float(tails[at]), 1.0)
        error = float(counts.std()[at]) / size
        rows.append(Row("sbc", f"{name}: P(rank <= {at})", found[at] / size, expected[at], error, p_value))
    return rows
