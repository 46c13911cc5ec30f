"""The parts of the compiled engine that the posterior checks reach only faintly."""

import math
from dataclasses import replace

import numpy as np
import numpyro.distributions as dist
import pytest
from scipy import stats

from ihlda_inference.density import log_rising
from ihlda_inference.kernel import IhLDAKernel
from ihlda_inference.readout.convert import draw_from_state, state_from_draw
from ihlda_inference.readout.snapshot import take_snapshot
from ihlda_inference.state.counts import count_documents, count_tables
from ihlda_inference.state.hyperpriors import GAMMA, encode_priors, log_prior, prior_quantiles
from ihlda_inference.state.storage import apply_step, copy_state
from ihlda_inference.sticks.nuts.mass import hyperparameter_curvatures
from ihlda_inference.tokens.slice import slice_sweep
from ihlda_inference.warmup.start import steps_by_word
from ihlda_models import Documents, Draw, InputError, ModelSpec, Simulator


def simulated(spec, seed=0):
    return Simulator(spec, np.random.default_rng(seed)).joint([30] * 20, 40)[0]


def test_room_never_changes_the_draws():
    spec = ModelSpec(None, None, fixed={"alpha": 6, "gamma": 20, "theta": 2})
    kernel = IhLDAKernel(spec, simulated(spec), init="random")
    tight = kernel.first_state(np.random.SeedSequence(0))
    start, roomy = tight.latent, tight.latent
    for name in ("nodes", "levels", "cells", "sizes", "journal") * 6:
        roomy = copy_state(roomy, doubled=name)
    roomy = tight._replace(latent=roomy)
    for _ in range(60):
        tight, roomy = kernel.advance(tight), kernel.advance(roomy)
    assert all(len(getattr(tight.latent, name)) > len(getattr(start, name)) for name in ("nodes", "levels"))
    for found, expected in zip(take_snapshot(tight.latent), take_snapshot(roomy.latent), strict=True):
        np.testing.assert_array_equal(found, expected)


def test_the_cluster_start_keeps_shared_words_high():
    """Word 0 is in every document, 1 and 2 mark the branches, and 3 to 6 the leaves."""
    paths = [(branch, leaf) for branch in range(2) for leaf in range(2)]
    words = np.repeat([[0, 1 + branch, 3 + 2 * branch + leaf] for branch, leaf in paths], 100)
    steps = steps_by_word(Documents(words, np.arange(5) * 300, 7), paths, np.random.default_rng(0))
    assert np.mean(steps == np.digitize(words, [1, 3])) > 0.95


def test_a_large_truncated_tree_costs_what_it_occupies():
    spec = ModelSpec(6, 10)
    kernel = IhLDAKernel(spec, simulated(spec), init="random")
    chain = kernel.first_state(np.random.SeedSequence(0))
    for _ in range(20):
        chain = kernel.advance(chain)
    assert kernel.stick_sampler == "slice"
    assert len(chain.latent.nodes) < spec.tree.size / 100


@pytest.mark.parametrize("start", [(1,), (2,)])
def test_slice_sampler_resolves_topics_narrower_than_a_float(start):
    """Two topics of mass 1e-20 and 3e-20 lie side by side at ¾, and only they can explain the first token."""
    spec = ModelSpec(2, 4, root="unigram")
    documents = Documents(np.array([0]), np.array([0, 1]), 2, unigram=np.array([1e-60, 1.0]))
    half, children = -math.log(math.log(2)), [(0,), (1,), (2,), (3,)]
    draw = Draw(
        *(1.0, 1.0, 1.0, 1.0, [0.0, 0.0], [1.0, 1.0]),
        nu_gumbel={(): half} | dict.fromkeys(children, -math.inf),
        psi_gumbel=dict(
            zip(
                [(), *children],
                [-math.inf, half, -math.log(4e-20), -math.log(12e-20), -math.inf],
                strict=True,
            )
        ),
        topics=[start],
        # One more customer in each keeps the word there when the token is away.
        tables={((1,), 0): [1], ((2,), 0): [1]} | {(start, 0): [2]},
    )
    ends = []
    for seed in range(150):
        state = state_from_draw(spec, documents, draw, seed)
        for _ in range(25):
            state = apply_step(state, slice_sweep)[0]
        ends += draw_from_state(state).topics
    assert set(ends) == {(1,), (2,)}
    assert stats.binomtest(ends.count((2,)), len(ends), 0.75).pvalue > 0.001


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
        assert log_prior(encode_priors(spec)[GAMMA], value) == pytest.approx(reference.logpdf(value))
    assert stats.kstest(prior_quantiles(spec, "gamma"), reference.cdf).pvalue > 0.001


def test_a_prior_that_slice_sampling_cannot_honour_is_refused_by_name():
    priors = {"b": dist.Weibull(1.0, 2.0)}
    with pytest.raises(InputError, match="Weibull prior of b"):
        IhLDAKernel(ModelSpec(3, None, priors=priors))
    assert IhLDAKernel(ModelSpec(4, 7, priors=priors)).stick_sampler == "nuts"


@pytest.mark.parametrize("x", [1e-200, 1e-3, 1.0, 13.9, 1e9])
@pytest.mark.parametrize("step", [0.0, 1e-12, 0.4, 1.0])
def test_log_rising_keeps_its_digits(x, step):
    for n in (0, 1, 4, 5, 30, 2000):
        exact = math.fsum(math.log(x + i * step) for i in range(n))
        assert log_rising(x, n, step) == pytest.approx(exact, rel=1e-13, abs=1e-12)


def test_the_mass_of_a_discount_does_not_hang_on_a_stale_reference():
    """Taken at d = 0.001 when the tables say 0.2, the curvature would be thousands of times too small."""
    spec = ModelSpec(1, fixed={"discount": 0.2, "theta": 20})
    documents, draw = Simulator(spec, np.random.default_rng(0)).joint([3000], 5000)
    curvatures = []
    for reference in (0.001, 0.2):
        state = state_from_draw(spec, documents, replace(draw, discount=[reference]))
        curvatures.append(hyperparameter_curvatures(state, count_documents(state), count_tables(state))[2][0])
    assert 0.5 < curvatures[0] / curvatures[1] < 2
