"""The generative program, the lazy simulator and the enumeration describe one distribution."""

from dataclasses import replace
from itertools import combinations

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from numpyro import handlers
from numpyro.infer import Predictive
from scipy import special, stats

from ihlda_models import Documents, InputError, ModelSpec, Simulator, generative_model, to_gumbel
from ihlda_models.distributions import LogitBeta
from ihlda_models.enumeration import enumerate_posterior, exact_posterior_draws, weighted_posterior
from ihlda_models.sites import quick_jit

FIXED = {"alpha": 3.0, "gamma": 1.5, "a": 3.0, "b": 1.0, "discount": 0.2, "theta": 0.4}
SPEC = ModelSpec(3, 2, fixed=FIXED)
DOCUMENTS = Documents(np.array([0, 0, 1]), np.array([0, 2, 3]), 2)


def of_topics(topics):
    found = {f"level {i}": len(topic) for i, topic in enumerate(topics)}
    found |= {f"first {i}": topic[:1] == (0,) for i, topic in enumerate(topics)}
    found |= {f"first child {i}": topic[1:2] == (0,) for i, topic in enumerate(topics)}
    return found | {f"same {i} {j}": topics[i] == topics[j] for i, j in combinations(range(len(topics)), 2)}


def of_draw(draw):
    return of_topics(draw.topics) | {"tables": sum(map(len, draw.tables.values()))}


def sample_means(rows):
    return {name: (np.mean(column := [row[name] for row in rows]), stats.sem(column)) for name in rows[0]}


def agree(first, second):
    """At a false-alarm rate of 0.1%."""
    z = [abs(first[name][0] - second[name][0]) / np.hypot(first[name][1], second[name][1]) for name in first]
    return max(z) < stats.norm.isf(0.0005 / len(z))


@pytest.fixture(scope="module")
def enumerated():
    return enumerate_posterior(SPEC, DOCUMENTS, 3000).means(of_draw)


@pytest.fixture(scope="module")
def predictive():
    with jax.enable_x64(True):
        sample = Predictive(generative_model, num_samples=10_000, parallel=True)
        return jax.device_get(quick_jit(lambda key: sample(key, SPEC, [2, 1], 2, atoms=8))(jax.random.key(0)))


def test_generative_program_agrees_with_enumeration(predictive, enumerated):
    kept = predictive["z"][(predictive["w"] == DOCUMENTS.words).all(axis=1)]
    found = sample_means([of_topics([SPEC.tree.paths[node] for node in z]) for z in kept])
    assert agree(found, enumerated)
    other_words = replace(SPEC, fixed=FIXED | {"theta": 5.0})
    assert not agree(found, enumerate_posterior(other_words, DOCUMENTS, 1000).means(of_draw))


def test_distributions_sum_to_one_and_the_leftover_is_as_stated(predictive):
    for site in ("pi", "doc_topic", "topic_word"):
        np.testing.assert_allclose(predictive[site].sum(axis=-1), 1)
    rest = 0.4 + 0.2 * np.arange(1, 9)
    leftover = predictive["leftover"].ravel()
    assert leftover.mean() == pytest.approx(np.prod(rest / (rest + 0.8)), abs=4 * stats.sem(leftover))


def test_lazy_simulator_agrees_with_enumeration(enumerated):
    simulator = Simulator(SPEC, 0)
    joint = (simulator.joint([2, 1], 2) for _ in range(8000))
    kept = [of_draw(draw) for documents, draw in joint if (documents.words == DOCUMENTS.words).all()]
    assert agree(sample_means(kept), enumerated)


def test_weighting_and_rejection_agree_with_enumeration(enumerated):
    weighted = weighted_posterior(SPEC, DOCUMENTS, 4000).means(of_draw)
    assert agree(weighted, enumerated)
    assert agree(sample_means(list(map(of_draw, exact_posterior_draws(SPEC, DOCUMENTS, 800)))), enumerated)
    assert not agree(
        weighted_posterior(replace(SPEC, scaling="none"), DOCUMENTS, 4000).means(of_draw), enumerated
    )


def test_conditioning_and_a_unigram_root():
    spec = ModelSpec(2, 1, root="unigram", fixed=FIXED)
    model = handlers.condition(generative_model, {"nu_gumbel": to_gumbel([0.9])})
    sample = Predictive(model, num_samples=2, return_sites=["pi", "topic_word", "leftover"])
    found = quick_jit(lambda key: sample(key, spec, [4], 2, np.array([0, 0, 0, 1])))(jax.random.key(0))
    np.testing.assert_allclose(found["pi"][0], [0.9, 0.1], rtol=1e-5)
    np.testing.assert_allclose(found["topic_word"][0, 0], [0.75, 0.25])
    assert found["leftover"][0, 0] == 0
    with pytest.raises(InputError, match="unigram"):
        generative_model(spec, [4], 2)


def test_the_graph_renders():
    graph = numpyro.render_model(lambda: generative_model(ModelSpec(2, 2), [2, 1], 3, atoms=3)).source
    assert "z -> w" in graph
    assert "alpha -> nu_gumbel" in graph


def test_logit_beta_for_ordinary_and_tiny_shapes():
    log_first = np.array([np.log(0.01), np.log(2.0), -70.0, -2000.0])
    with jax.enable_x64(False):
        sticks = LogitBeta(log_first, log_first + np.log(3))
        logits = np.asarray(quick_jit(lambda key: sticks.sample(key, (5000,)))(jax.random.key(0)), float)
        density = float(sticks.log_prob(0.3)[1])
    assert np.isfinite(logits).all()
    assert stats.kstest(special.expit(logits[:, 1]), stats.beta(2, 6).cdf).pvalue > 1e-4
    far_out = stats.beta(0.01, 0.03).cdf(special.expit(-100))
    for hits, expected in [
        (logits[:, 0] < -100, far_out),
        (logits[:, 2] > 0, 0.25),
        (logits[:, 3] > 0, 0.25),
    ]:
        assert stats.binomtest(hits.sum(), len(hits), expected).pvalue > 1e-4
    v = special.expit(0.3)
    assert density == pytest.approx(float(dist.Beta(2.0, 6.0).log_prob(v)) + np.log(v * (1 - v)), abs=1e-4)
