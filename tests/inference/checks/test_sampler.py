"""The real sampler passes the checks across trees, scalings, roots, priors and samplers."""

from dataclasses import replace

import numpy as np
import numpyro.distributions as dist
import pytest

from ihlda_inference.checks import Subject, compare_with_posterior, failures, run_checks
from ihlda_inference.checks.quantities import discrete_quantities
from ihlda_inference.checks.rows import Row, mean_row, p_zero_mean
from ihlda_inference.checks.suite import PLAIN
from ihlda_inference.mcmc import IhLDAKernel
from ihlda_models import Documents, ModelSpec
from ihlda_models.enumeration import weighted_posterior

THETA = {"theta": dist.Gamma(2.0, 1.0)}
BY_LEVEL = {
    "nu": [dist.Beta(0.7, 3.0), dist.Beta(12.0, 8.0)],
    "discount": [dist.Beta(2.0, 6.0), dist.Uniform(0.4, 0.9), dist.Beta(1.0, 1.0)],
    "theta": [dist.Gamma(2.0, 1.0), dist.Uniform(0.1, 0.5), dist.LogNormal(1.0, 0.5)],
}
SMALL = replace(
    PLAIN, ratio_cases=2, balance_draws=100, geweke_replicates=150, geweke_part_replicates=30, program=False
)
THREE_TOKENS = Documents(np.array([0, 1, 0]), np.array([0, 2, 3]), 2)


@pytest.mark.parametrize(
    "spec, token_sampler",
    [
        (ModelSpec(None, None, priors=THETA), "gibbs"),
        (ModelSpec(4, (None, 2, 1), "parent", "unigram", {"discount": 0}, {"b": dist.LogNormal()}), "slice"),
        (ModelSpec(1, priors=THETA), "gibbs"),
        (ModelSpec(None, None, fixed={"nu": [0.2, 0.6], "discount": [0.5, 0.1]}, priors=THETA), "slice"),
        (ModelSpec(None, 2, priors=BY_LEVEL), "gibbs"),
    ],
)
def test_ratios_and_geweke(spec, token_sampler):
    rows = run_checks(Subject(spec, token_sampler, "slice"), SMALL, ["ratios", "geweke"]).rows
    assert {row.check for row in rows} == {"ratios", "geweke", "movement"}
    assert failures(rows) == []


def test_nuts_with_priors_by_level():
    rows = run_checks(
        Subject(ModelSpec(3, 2, priors=BY_LEVEL), moves=False), SMALL, ["ratios", "geweke"]
    ).rows
    assert any("NUTS" in row.quantity for row in rows)
    assert failures(rows) == []


@pytest.mark.parametrize(
    "model", [{"priors": THETA}, {"priors": BY_LEVEL}, {"priors": THETA, "fixed": {"nu": [0.2, 0.6]}}]
)
def test_whole_kernel_against_enumeration(model):
    spec = ModelSpec(3, (2, 1), **model)
    sizes = {"documents": THREE_TOKENS, "chains": 250, "steps": 4, "reference_draws": 2000}
    assert failures(compare_with_posterior(IhLDAKernel(spec, stick_sampler="slice"), spec, **sizes)) == []


def test_truncated_posteriors_approach_the_unbounded_one():
    fixed = {"alpha": 2, "gamma": 2, "a": 2, "b": 4, "discount": 0.5, "theta": 1}

    def means(depth, width):
        posterior = weighted_posterior(
            ModelSpec(depth, width, fixed=fixed), THREE_TOKENS, 2000, seed=depth or 0
        )
        return np.array(list(posterior.means(discrete_quantities).values())).T

    limit, limit_error = means(None, None)
    gaps = []
    for cap in (2, 3, 20):
        mean, error = means(cap, cap)
        gaps.append(np.max(np.abs(mean - limit) / np.hypot(error, limit_error)))
    assert gaps[0] > gaps[1] > 3.9 > gaps[2]  # standard errors: 0.1% for the twelve quantities


@pytest.mark.parametrize("chance", [0.002, 0.05, 0.5])
def test_p_values_keep_their_level_for_rare_events(chance):
    rng = np.random.default_rng(0)
    p_values = np.array(
        [mean_row("", "", 1.0 * (rng.random(100) < chance), chance).p_value for _ in range(500)]
    )
    assert np.mean(p_values < 0.05) <= 0.05
    assert p_zero_mean((rng.random(1000) < chance + 0.15) - chance) < 1e-6


def test_the_threshold_is_shared_among_the_rows():
    row = Row("geweke", "x", 0, 0, 1, p_value=0.004)
    assert len(failures([row] * 2)) == 2
    assert failures([row] * 3) == []
