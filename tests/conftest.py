import os

import numpy as np
import pytest

import ihlda_ppl as ih
from ihlda_inference.jit.cache import cache_folder

# Workers and the processes that tests start inherit this, so each JAX program is compiled once.
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache_folder() / "jax"))

MOST_WORKERS = 4
WITHOUT_NUMBA = ("corpus", "models")

THEMES = {
    "sport": (["match", "team", "win"], [["goal", "striker", "league"], ["serve", "racket", "set"]]),
    "food": (["cook", "taste", "dish"], [["flour", "oven", "dough"], ["broth", "simmer", "ladle"]]),
}


def pytest_xdist_auto_num_workers(config):
    """The whole suite uses the cores. Tests that are named run in this process, which starts sooner."""
    if config.args_source == pytest.Config.ArgsSource.ARGS or config.option.keyword:
        return 0
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, MOST_WORKERS) if cores > 1 else 0


def pytest_collection_modifyitems(config, items):
    """Each worker starts on its own stretch of the list. The second's begins with tests that need no Numba
    code, so that it finds in the cache what the first has compiled meanwhile."""
    if hasattr(config, "workerinput"):
        light = [item for item in items if item.path.parent.name in WITHOUT_NUMBA]
        heavy = [item for item in items if item.path.parent.name not in WITHOUT_NUMBA]
        second = len(items) // config.workerinput["workercount"]
        items[:] = heavy[:second] + light + heavy[second:]


def themed_documents(n_documents=80, length=40, seed=0):
    """Token lists from a known tree, with their labels: common words, two themes, two subthemes in each."""
    rng = np.random.default_rng(seed)
    documents, labels = [], []
    for index in range(n_documents):
        label = list(THEMES)[index % 2]
        general, subthemes = THEMES[label]
        words = ["said", "year", "people", *general, *subthemes[index // 2 % 2]]
        documents.append(rng.choice(words, length, p=np.repeat([0.2, 0.3, 0.5], 3) / 3).tolist())
        labels.append(label)
    return documents, labels


@pytest.fixture(scope="session")
def small_corpus():
    documents, labels = themed_documents()
    return ih.read_corpus(documents, labels=labels)


@pytest.fixture(scope="session")
def small_fit(small_corpus):
    return ih.fit(
        small_corpus,
        chains=2,
        width=2,
        warmup=100,
        draws=100,
        stick_sampler="slice",
        holdout=0.2,
        keep_assignments=True,
        progress=False,
    )
