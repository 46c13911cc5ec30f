import math

import numpy as np
import numpyro.distributions as dist
import pytest
from scipy import stats

from ihlda_inference.mcmc import IhLDAKernel
from ihlda_inference.priors import GAMMA, encode_priors, log_prior, prior_quantiles
from ihlda_models import Documents, InputError, ModelSpec


@pytest.mark.parametrize(
    "prior, reference",
    [
        (dist.Gamma(0.5, 2.0), stats.gamma(0.5, scale=0.5)),
        (dist.Chi2(3.0), stats.chi2(3)),
        (dist.Exponential(4.0), stats.expon(scale=0.25)),
        (dist.InverseGamma(3.0, 2.0), stats.invgamma(3, scale=2)),
        (dist.LogNormal(-1.0, 0.5), stats.lognorm(0.5, scale=math.exp(-1))),
        (dist.HalfNormal(2.0), stats.halfnorm(scale=2)),
        (dist.HalfCauchy(0.5), stats.halfcauchy(scale=0.5)),
        (dist.Uniform(0.25, 0.5), stats.uniform(0.25, 0.25)),
        (dist.Beta(2.0, 5.0), stats.beta(2, 5)),
    ],
)
def test_compiled_priors_match_scipy(prior, reference):
    spec = ModelSpec(priors={"gamma": prior})
    for value in (0.01, 0.3, 7.0):
        assert log_prior(encode_priors(spec)[GAMMA, 0], value) == pytest.approx(reference.logpdf(value))
    assert stats.kstest(prior_quantiles(spec, "gamma"), reference.cdf).pvalue > 0.001


def test_a_prior_that_slice_sampling_cannot_honour_is_refused_by_name():
    priors = {"b": dist.Weibull(1.0, 2.0)}
    with pytest.raises(InputError, match="Weibull prior of b"):
        IhLDAKernel(ModelSpec(3, None, priors=priors))
    assert IhLDAKernel(ModelSpec(4, 7, priors=priors)).stick_sampler == "nuts"


@pytest.mark.parametrize("name, records", [("a", "head"), ("theta", "levels")])
def test_a_step_that_changes_a_fixed_value_is_refused(name, records):
    def double(state):
        getattr(state, records)[name] *= 2

    def advance(**fixed):
        documents = Documents(np.array([0, 1, 0]), np.array([0, 2, 3]), 2)
        kernel = IhLDAKernel(ModelSpec(None, 2, fixed=fixed), documents, moves=[double], init="random")
        return kernel.advance(kernel.first_state(np.random.SeedSequence(0)))

    assert advance(b=2).iteration == 1
    with pytest.raises(InputError, match=f"a step changed {name}, which this model fixes"):
        advance(**{name: 2})
