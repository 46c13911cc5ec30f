"""A seed gives the same draws however the chains are scheduled."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

from ihlda_ppl.sampling import executors
from ihlda_ppl.sampling.chain import Recipe
from ihlda_ppl.sampling.executors import Workers
from ppl.support import UNBOUNDED, assert_same_draws, quick_fit, refusal

SETTINGS = UNBOUNDED | {"chains": 3, "thin": 2, "keep_assignments": True}
NUTS = {"stick_sampler": "nuts"}
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
LOOPBACK["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def at_home(corpus):
    return quick_fit(corpus, **SETTINGS)


@pytest.fixture(autouse=True)
def _change_hands_often(at_home, monkeypatch):
    monkeypatch.setattr(executors, "LOCAL_STRETCH_SECONDS", 0)
    monkeypatch.setattr(executors, "REMOTE_STRETCH_SECONDS", 0)


@pytest.mark.parametrize("n_threads", [1, 2])
def test_threads(corpus, at_home, n_threads):
    with ThreadPoolExecutor(n_threads) as pool:
        assert_same_draws(quick_fit(corpus, executor=pool, **SETTINGS), at_home)
        assert pool.submit(abs, -1).result() == 1  # it is the user's to close


def test_nuts_on_one_thread_and_on_two(corpus):
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(2) as two:
        assert_same_draws(quick_fit(corpus, executor=one, **NUTS), quick_fit(corpus, executor=two, **NUTS))


def test_a_process_pool(corpus, at_home):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert_same_draws(quick_fit(corpus, executor=pool, **SETTINGS), at_home)
        assert "top level of a module" in refusal(
            quick_fit, corpus, executor=pool, moves=[lambda state: None]
        )


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
def test_nuts_refuses_a_pool_that_forks(corpus):
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        assert "spawn" in refusal(quick_fit, corpus, executor=pool, **NUTS)


def test_a_dask_cluster_is_sent_the_corpus_once(corpus, at_home, monkeypatch):
    from distributed import Client, LocalCluster

    pickled, getstate = [], Recipe.__getstate__
    monkeypatch.setattr(Recipe, "__getstate__", lambda recipe: pickled.append(1) or getstate(recipe))

    with LocalCluster(n_workers=1, threads_per_worker=2, **LOOPBACK) as cluster, Client(cluster) as client:
        assert "get_executor()" in refusal(quick_fit, corpus, executor=client)
        shorter = quick_fit(corpus, executor=client.get_executor(), **SETTINGS | {"draws": 4})
        assert 1 <= len(pickled) <= 5  # in 51 tasks; Dask may pickle it more than once to send it once
        stable = quick_fit(corpus, executor=client.get_executor(), chains=1, until="stable")
    assert len(stable.chains) > 1
    assert_same_draws(stable, quick_fit(corpus, chains=1, until="stable"))
    assert_same_draws(shorter.resume(2, progress=False), at_home)


def test_the_corpus_goes_only_to_the_dask_workers_that_are_allowed():
    from distributed import Client, LocalCluster, wait

    with (
        LocalCluster(n_workers=2, processes=False, protocol="tcp://", **LOOPBACK) as cluster,
        Client(cluster) as client,
    ):
        for address in [worker.address for worker in cluster.workers.values()] * 2:
            sent = Workers(client.get_executor(workers=[address]), "a recipe")._their_recipe
            wait(sent, timeout=30)
            assert list(client.who_has([sent])[sent.key]) == [address]
