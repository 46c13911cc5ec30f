import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import numpyro.distributions as dist
import pytest
from threadpoolctl import threadpool_info

from ihlda_inference.clustering import single_threaded
from ihlda_inference.start import start_state, steps_by_word
from ihlda_models import Documents, ModelSpec


def test_the_cluster_start_keeps_shared_words_high():
    """Word 0 is in every document, 1 and 2 mark the branches, and 3 to 6 the leaves."""
    paths = [(branch, leaf) for branch in range(2) for leaf in range(2)]
    words = np.repeat([[0, 1 + branch, 3 + 2 * branch + leaf] for branch, leaf in paths], 100)
    steps = steps_by_word(
        Documents(words, np.arange(5) * 300, 7), np.transpose(paths), np.random.default_rng(0)
    )
    assert np.mean(steps == np.digitize(words, [1, 3])) > 0.95


def test_a_vague_prior_starts_within_the_range_that_the_sweep_can_take():
    vague = dist.Gamma(0.001, 0.001)
    spec, documents = (
        ModelSpec(priors={"a": vague, "b": vague}),
        Documents(np.arange(4), np.array([0, 2, 4]), 4),
    )
    head = start_state(spec, documents, "random", np.random.SeedSequence(0)).head
    assert head["a"][0] >= 1e-100 and head["b"][0] >= 1e-8


def test_starts_overlap_on_one_thread_each_and_the_last_to_end_restores_the_limits():
    def limits():
        return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

    def later_start():
        with single_threaded():
            both_inside.wait()
            first_has_left.wait(60)
            return limits()

    with single_threaded():  # loads the libraries
        both_inside, first_has_left = threading.Barrier(2, timeout=60), threading.Event()
    if max(before := limits(), default=1) == 1:
        pytest.skip("BLAS has one thread here anyway")
    with ThreadPoolExecutor(1) as pool:
        with single_threaded():
            later = pool.submit(later_start)
            both_inside.wait()
        first_has_left.set()
        assert set(later.result()) == {1} and limits() == before
