"""The kernel under `numpyro.infer.MCMC`, and the NumPyro program in charge of the posterior."""

from dataclasses import replace

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from arviz_base import from_numpyro
from arviz_stats.base import array_stats
from numpyro.infer import MCMC, Predictive

import ihlda_ppl as ih
from ihlda_models.enumeration import weighted_posterior
from ihlda_models.sites import quick_jit
from ihlda_ppl.results.sites import posterior_samples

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


def short_run(spec=SPEC, extra_fields=(), **arguments):
    kernel = ih.IhLDAKernel(spec, DOCUMENTS, init="random", stick_sampler="slice")
    with ih.eager():
        mcmc = MCMC(kernel, num_warmup=2, num_samples=6, progress_bar=False, **arguments)
        mcmc.run(jax.random.key(0), extra_fields=extra_fields)
    return mcmc


def test_sequential_chains_draw_and_resume_as_one_after_another():
    draws = []
    for method in ("sequential", ih.one_after_another):
        mcmc = short_run(ih.ModelSpec(None, None), num_chains=2, chain_method=method)
        first = mcmc.get_samples(group_by_chain=True)["gamma"]
        mcmc.post_warmup_state = mcmc.last_state
        with ih.eager():
            mcmc.run(mcmc.post_warmup_state.rng_key)
        draws.append(np.hstack([first, mcmc.get_samples(group_by_chain=True)["gamma"]]))
    np.testing.assert_array_equal(*draws)
    assert len(np.unique(draws[0])) == 24


def test_vectorised_chains_are_refused_with_the_fix():
    with pytest.raises(ih.InputError, match="chain_method='sequential'"):
        short_run(num_chains=2, chain_method="vectorized")


def test_statistics_are_extra_fields_and_reach_arviz():
    mcmc = short_run(extra_fields=("stats.log_predictive", "stats.proposed_subtree_exchange"))
    with ih.eager():
        trace = from_numpyro(mcmc)
    assert trace.posterior["pi"].shape == (1, 6, 3)
    assert np.all(trace.sample_stats["stats.log_predictive"] < 0)
    assert np.all(trace.sample_stats["stats.proposed_subtree_exchange"] == 3)


@pytest.mark.filterwarnings("ignore:invalid value")  # a constant has no R-hat
@pytest.mark.parametrize("spec", [ih.ModelSpec(1), ih.ModelSpec(2, 1)], ids=["no children", "no siblings"])
def test_the_summary_prints(spec, capsys):
    short_run(spec, num_chains=2, chain_method=ih.one_after_another).print_summary()
    assert "root_nu" in capsys.readouterr().out


def test_predictions_follow_the_samples_of_mcmc_and_of_a_fit():
    spec, key = ih.ModelSpec(3, 2, fixed={"discount": 0.1, "theta": 1.0}), jax.random.key(0)
    of_mcmc = short_run(spec).get_samples()
    short = {"chains": 2, "warmup": 2, "draws": 3, "stick_sampler": "slice", "progress": False}
    fit = ih.fit(TOKENS, width=2, fixed=spec.fixed, **short)
    for samples, pi in ((of_mcmc, of_mcmc["pi"]), (posterior_samples(fit), fit.trace.posterior["pi"].values)):
        predict = Predictive(ih.generative_model, samples, return_sites=["pi", "doc_topic"])
        with jax.enable_x64(True):
            predicted = jax.device_get(
                quick_jit(lambda run=predict: run(key, spec, [1] * 2000, 2, atoms=2))()
            )
        np.testing.assert_allclose(predicted["pi"], np.reshape(pi, (6, 7)), atol=1e-12)
        standard_error = 0.5 / np.sqrt(2000)  # at most; 4.5 of them allow a false alarm in 1,700 seeds
        np.testing.assert_allclose(
            predicted["doc_topic"].mean(axis=1), predicted["pi"], atol=4.5 * standard_error
        )


def test_a_higher_target_accept_takes_smaller_steps():
    def step_size(target_accept):
        kernel = ih.IhLDAKernel(SPEC, DOCUMENTS, init="random", moves=False, target_accept=target_accept)
        chain = kernel.first_state(np.random.SeedSequence(0), warmup=100)
        for _ in range(100):
            chain = kernel.advance(chain)
        return chain.tuning.step_size

    assert step_size(0.99) < 0.7 * step_size(0.6)
    with pytest.raises(ih.InputError, match="target_accept must lie between 0 and 1"):
        step_size(1.0)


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
