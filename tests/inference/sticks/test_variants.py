from dataclasses import replace

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
import pytest
from numpyro import handlers

from ihlda_inference.mcmc import IhLDAKernel
from ihlda_models import InputError, ModelSpec, collapsed_model

FIXED = {"gamma": 2.0, "b": 2.0, "discount": 0.3}


def without_words(spec, counts):
    handlers.block(collapsed_model, hide=["seating"])(spec, counts)


def tempered(spec, counts):
    collapsed_model(spec, counts._replace(stops=counts.stops._replace(times=counts.stops.times * 0.999)))


def with_a_price_on_topics(spec, counts):
    collapsed_model(spec, counts)
    numpyro.factor("price", -jnp.sum(counts.tables > 0))


def with_nu_set_free(spec, counts):
    collapsed_model(replace(spec, fixed=FIXED), counts)


@pytest.mark.parametrize("model", [without_words, tempered, with_a_price_on_topics, with_nu_set_free])
def test_another_likelihood_is_refused(model):
    with pytest.raises(InputError, match=r"changes the likelihood.*token step"):
        IhLDAKernel(ModelSpec(2, 2, fixed=FIXED | {"nu": 0.4}), model=model)


def test_another_prior_is_accepted():
    def learned_mean(spec, counts):
        mean = numpyro.sample("mean", dist.Beta(2.0, 2.0))
        numpyro.factor("tilt", -mean)
        collapsed_model(replace(spec, priors={"nu": dist.BetaProportion(mean, 10.0)}), counts)

    spec = ModelSpec(2, 2, fixed=FIXED, priors={"nu": dist.Beta(1.0, 1.0)})
    assert "mean" in IhLDAKernel(spec, model=learned_mean).nuts.latent_sites
