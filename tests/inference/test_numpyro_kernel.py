"""The kernel under `numpyro.infer.MCMC`, and the NumPyro program in charge of the posterior."""

from dataclasses import replace

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from arviz_stats.base import array_stats
from numpyro.infer import MCMC

import ihlda_ppl as ih
from ihlda_models.enumeration import weighted_posterior

FIXED = {"alpha": 2.0, "a": 2.0, "b": 2.0, "discount": 0.3, "theta": 1.0}
SPEC = ih.ModelSpec(2, 2, fixed=FIXED)
DOCUMENTS = ih.Documents(np.array([0, 0, 1, 0]), np.array([0, 2, 4]), 2)
TOKENS = [["x", "x"], ["y", "x"]]


def standard_errors_off(draws, spec):
    """How far the mean of γ's draws [chain, draw] is from that of weighted forward simulation."""
    mean, error = weighted_posterior(spec, DOCUMENTS, 3000, 0).means(lambda draw: {"": draw.gamma})[""]
    draws = np.asarray(draws)
    return abs(draws.mean() - mean) / np.hypot(error, array_stats.mcse(draws, method="mean"))


def test_mcmc_draws_the_posterior_and_resumes():
    kernel = ih.IhLDAKernel(SPEC, DOCUMENTS, init="random")
    with ih.eager():
        mcmc = MCMC(
            kernel,
            num_warmup=30,
            num_samples=150,
            num_chains=2,
            chain_method=ih.one_after_another,
            progress_bar=False,
        )
        mcmc.run(jax.random.key(0))
        first = mcmc.get_samples(group_by_chain=True)
        mcmc.post_warmup_state = mcmc.last_state
        mcmc.run(mcmc.post_warmup_state.rng_key)
        second = mcmc.get_samples(group_by_chain=True)
    assert first["pi"].shape == (2, 150, 3) and first["gamma"].dtype == np.float64
    assert [chain.iteration for chain in mcmc.last_state.chains] == [330, 330]
    assert standard_errors_off(np.hstack([first["gamma"], second["gamma"]]), SPEC) < 3.3
    assert not jax.config.jax_enable_x64


def test_one_chain_needs_no_chain_method():
    with ih.eager():
        mcmc = MCMC(
            ih.IhLDAKernel(SPEC, DOCUMENTS, init="random"), num_warmup=2, num_samples=5, progress_bar=False
        )
        mcmc.run(jax.random.key(0))
    assert len(set(np.asarray(mcmc.get_samples()["root_nu"]))) > 1


def test_a_traced_loop_is_refused_by_name():
    with pytest.raises(ih.InputError, match="eager"):
        MCMC(ih.IhLDAKernel(SPEC, DOCUMENTS), num_warmup=1, num_samples=1).run(jax.random.key(0))


def gamma_draws(**arguments):
    fit = ih.fit(TOKENS, depth=2, width=2, fixed=FIXED, warmup=100, draws=400, progress=False, **arguments)
    assert fit.settings.stick_sampler == "nuts"
    return fit.trace.posterior


def test_priors_change_the_posterior():
    prior = {"gamma": dist.Weibull(1.0, 2.0)}  # one that only the NumPyro program can evaluate
    draws = gamma_draws(priors=prior)["gamma"]
    assert standard_errors_off(draws, replace(SPEC, priors=prior)) < 3.3 < standard_errors_off(draws, SPEC)


def test_a_variant_model_changes_the_posterior():
    def with_hyperprior(spec, counts):
        rate = numpyro.sample("rate", dist.Gamma(8.0, 4.0))
        ih.collapsed_model(replace(spec, priors={"gamma": dist.Exponential(rate)}), counts)

    posterior = gamma_draws(model=with_hyperprior)
    # Summed over its rate, that exponential is a Lomax distribution.
    shift = dist.transforms.AffineTransform(-4.0, 1.0, domain=dist.constraints.greater_than(4.0))
    lomax = dist.TransformedDistribution(dist.Pareto(4.0, 8.0), shift)
    assert standard_errors_off(posterior["gamma"], replace(SPEC, priors={"gamma": lomax})) < 3.3
    assert standard_errors_off(posterior["gamma"], SPEC) > 3.3
    assert posterior["rate"].std() > 0
