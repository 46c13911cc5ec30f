"""The stopping rule, and the rivals on cases with a known answer. test_rcrp.py has the rCRP's."""

from itertools import count

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import integrate, stats

from benchmarks.poster import scoring
from benchmarks.rivals import neural, ntsntm, tomotopy_models, traco, tsntm
from benchmarks.rivals.interface import State, until_plateau


def stopped(curve, max_passes=10_000):
    states = (State(passes, None) for passes in count(10, 10))
    return until_plateau(states, lambda state: curve(state.passes), max_passes)


def test_a_run_stops_when_its_second_half_gains_under_one_percent():
    """Doubling from n passes gains 1 / (2n + 2) of 1 + 1 / n, here with n in tens."""
    best, passes, gain, is_plateau = stopped(lambda passes: 1 + 10 / passes)
    assert (best.passes, passes, is_plateau) == (1000, 1000, True) and gain == pytest.approx(1 / 102)


def test_a_model_that_overfits_gives_its_best_state():
    best, passes, _, is_plateau = stopped(lambda passes: 100 + abs(passes - 30))
    assert (best.passes, passes, is_plateau) == (30, 100, True)


def test_slow_steady_gains_are_no_plateau():
    _, passes, gain, is_plateau = stopped(lambda passes: passes**-0.03, max_passes=2000)
    assert (passes, is_plateau) == (2000, False) and gain == pytest.approx(1 - 2**-0.03)


def test_a_model_that_diverges_is_an_error():
    with pytest.raises(FloatingPointError, match="after 50 passes"):
        stopped(lambda passes: 1.0 if passes < 50 else np.nan)


def recovered(model):
    train, _ = scoring.planted()
    topics = next(model.states(train, 0, width=3)).topics
    assert np.allclose(topics.doc_topic.sum(axis=1), 1, atol=1e-4)
    assert np.allclose(topics.topic_word.sum(axis=1), 1, atol=1e-4)
    return scoring.found(topics, train)


@pytest.mark.parametrize("model", [tsntm, ntsntm])
def test_a_neural_model_recovers_the_planted_tree(model):
    assert recovered(model) == (9, 3)


@pytest.mark.parametrize(("model", "branches"), [(tsntm, 3), (ntsntm, 6)])
def test_a_planted_fault_is_caught(model, branches, monkeypatch):
    """The fault gives each branch the weight of its neighbour's leaves."""
    trained = neural.trained

    def with_fault(train, seed, network, *others):
        def faulty(*arguments):
            out, rows = network(*arguments), slice(1, 1 + branches)
            shifted = jnp.roll(out.doc_topic[:, rows], 1, axis=1)
            return out._replace(doc_topic=out.doc_topic.at[:, rows].set(shifted))

        return trained(train, seed, faulty, *others)

    monkeypatch.setattr(neural, "trained", with_fault)
    assert recovered(model)[1] < 3


def test_the_last_piece_takes_the_rest_of_the_stick():
    assert np.allclose(neural.broken(np.array([0.5, 0.2, 0.9])), [0.5, 0.1, 0.4])


def test_the_kumaraswamy_divergence_is_that_of_quadrature():
    a, b, draws = 2.0, 5.0, 50_000

    def integrand(x):
        density = a * b * x ** (a - 1) * (1 - x**a) ** (b - 1)
        return density * (np.log(density) - stats.beta.logpdf(x, 1, ntsntm.CONCENTRATION))

    estimates = np.asarray(ntsntm.kumaraswamy_draw(np.full(draws, a), b, jax.random.key(0))[1])
    error = estimates.std() / np.sqrt(draws)
    assert estimates.mean() == pytest.approx(integrate.quad(integrand, 0, 1)[0], abs=4 * error)


def test_tracos_shares_become_probabilities():
    train, rng = scoring.planted()[0], np.random.default_rng(0)
    frequencies = train.counts().sum(axis=0)
    shares = [rng.dirichlet(np.ones(size), len(frequencies)).T for size in (2, 3)]
    links = [np.array([[0.9, 0.2, 0.6], [0.1, 0.8, 0.4]])]
    topics = traco.as_topics(shares, links, np.array([[0.5, 0.5, 0.2, 0.3, 0.5]]), frequencies)
    assert topics.parents.tolist() == [-1, 0, 0, 1, 2, 1]
    assert np.allclose(topics.tokens @ topics.topic_word, frequencies + traco.UNSEEN)
    ranked = topics.topic_word[1:] / (frequencies + traco.UNSEEN)
    assert np.array_equal(ranked.argsort(axis=1), np.vstack(shares).argsort(axis=1))


def test_tomotopy_arrays_are_put_in_the_corpus_order():
    arrays = {
        "parents": [-1, 0, 0],
        "paths": [[0, 2], [0, 1]],
        "weights": [[0.1, 0.9], [0.4, 0.6]],
        "tokens": [5, 6, 9],
        "words": [2, 0],
        "topic_word": [[0.5, 0.5], [0.2, 0.8], [0.7, 0.3]],
    }
    topics = tomotopy_models.as_topics({name: np.array(value) for name, value in arrays.items()}, n_words=3)
    assert topics.doc_topic.toarray().tolist() == [[0.1, 0, 0.9], [0.4, 0.6, 0]]
    assert topics.topic_word[1].tolist() == [0.8, 0, 0.2]
