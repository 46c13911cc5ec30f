"""What whole fits reach on real text, and what they cost."""

from pathlib import Path

import numpy as np

import ihlda_ppl as ih
from benchmarks.harness import BBC_WIDTH, Benchmark, bbc, peak_gb, perplexity_of, seeds, timed, timed_chain
from benchmarks.results import Result


def default_fit(data: Path, seed: int) -> Result:
    train, heldout = bbc(data)
    fit, seconds = timed(lambda: ih.fit(train, width=BBC_WIDTH, seed=seed, progress=False))
    scores, gb, diagnosis = fit.evaluate(heldout), peak_gb(), fit.diagnose()
    return {
        "perplexity": scores["perplexity"],
        "pooled perplexity": scores["pooled_perplexity"],
        "NMI": scores["top_branch_nmi"],
        "seconds": seconds,
        "GB": gb,
        "agreement": diagnosis.agreement,
        "verdict": diagnosis.verdict,
    }


def token_samplers(data: Path, tree: str, sampler: str, seconds: float) -> Result:
    """The second half of the time gives the effective samples, of the median label-free quantity."""
    from arviz_stats.base import array_stats

    train, heldout = bbc(data)
    spec, goal = (ih.ModelSpec(3, BBC_WIDTH), 592) if tree == "small" else (ih.ModelSpec(6, None), 520)
    reached, draws = None, []
    for chain, so_far in timed_chain(train, spec, token_sampler=sampler, stick_sampler="slice"):
        if reached is None and chain.iteration % 5 == 0 and perplexity_of(chain, heldout) <= goal:
            reached = so_far
        if so_far > seconds / 2:
            names = ("root_nu", "level_mass", "alpha", "gamma", "a", "b", "discount", "theta")
            draws.append(np.hstack([chain.z[name] for name in names]))
        if so_far > seconds:
            break
    ess = [float(array_stats.ess(values[None], method="bulk")) for values in np.transpose(draws)]
    return {
        "iterations": chain.iteration,
        "perplexity": perplexity_of(chain, heldout),
        "goal": goal,
        "seconds to goal": reached,
        "median ESS a second": np.median(ess) / (seconds / 2),
        "worst ESS a second": min(ess) / (seconds / 2),
    }


BENCHMARKS = {
    "default": Benchmark(default_fit, seeds(1), cores=2),
    "samplers": Benchmark(
        token_samplers,
        [
            {"tree": tree, "sampler": sampler, "seconds": seconds}
            for tree, seconds in (("small", 40), ("large", 60))
            for sampler in ("gibbs", "slice")
        ],
    ),
}
