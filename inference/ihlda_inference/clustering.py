"""A path down the tree for each document, from recursive clustering."""

import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from threadpoolctl import ThreadpoolController

from ihlda_models.draw import Documents
from ihlda_models.spec import ModelSpec
from ihlda_models.tree import Path

# The features of documents, and their clusters.
#
# Chains that start alike agree whatever the posterior says. So each start has features of its own, and gives
# the documents random weights: the Bayesian bootstrap of Rubin (1981).


FEWEST_DIMENSIONS, MOST_DIMENSIONS = 30, 100
MOST_WORDS = 20_000  # the SVD holds a dense row for each


@cache
def _thread_pools() -> ThreadpoolController:
    """Finding them takes a quarter of a small start's time, so it is done once, with all of them loaded."""
    import sklearn.cluster  # noqa: F401

    return ThreadpoolController()


def _in_a_passing_thread(action: Callable[[], Any]) -> Any:
    """threadpoolctl lets no other thread change the limit of BLAS while the one that set it lives."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(action).result()


class _ProcessWide:
    """The settings that all threads share. The first start to need them sets them, and the last restores."""

    def __init__(self) -> None:
        self._lock, self._users, self._settings = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                blas = _thread_pools().select(user_api="blas")
                limiter = _in_a_passing_thread(lambda: blas.limit(limits=1))
                self._settings.callback(_in_a_passing_thread, limiter.restore_original_limits)
                self._settings.enter_context(warnings.catch_warnings())
                # Repeated documents may leave a group of k-means empty, which is harmless.
                warnings.filterwarnings("ignore", "Number of distinct clusters")
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._settings.close()


_process_wide = _ProcessWide()


@contextmanager
def single_threaded() -> Iterator[None]:
    """Linear algebra that sums in a fixed order, whatever the number of cores. Starts may overlap."""
    with _process_wide, _thread_pools().limit(limits=1):  # each thread has its own limit of OpenMP
        yield


def word_counts(documents: Documents) -> sparse.csr_matrix:
    shape = (len(documents), documents.n_words)
    counts = sparse.csr_matrix(
        (np.ones(len(documents.words)), documents.words, documents.offsets), shape, copy=True
    )
    counts.sum_duplicates()
    return counts


def embed(counts: sparse.csr_matrix, rng: np.random.Generator) -> np.ndarray:
    """Unit vectors from sublinear tf-idf and a truncated SVD of random rank."""
    from sklearn.feature_extraction.text import TfidfTransformer
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    if counts.shape[1] > MOST_WORDS:
        in_documents = np.bincount(counts.indices, minlength=counts.shape[1])
        counts = counts[:, np.sort(np.argsort(-in_documents, kind="stable")[:MOST_WORDS])]
    weights = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
    with single_threaded():
        rank = min(int(rng.integers(FEWEST_DIMENSIONS, MOST_DIMENSIONS + 1)), *weights.shape)
        left, values, _ = randomized_svd(weights, rank, n_iter=3, random_state=int(rng.integers(2**31)))
    return normalize(left * values)


def k_means(
    features: np.ndarray,
    n_groups: int,
    rng: np.random.Generator,
    weights: np.ndarray | None = None,
    centres: np.ndarray | None = None,
) -> Any:
    """A fitted `KMeans`: the best of four, or the one that starts from `centres`."""
    from sklearn.cluster import KMeans

    start = {"n_init": 4} if centres is None else {"n_init": 1, "init": centres}
    model = KMeans(n_groups, random_state=int(rng.integers(2**31)), **start)
    with single_threaded():
        return model.fit(
            features, sample_weight=rng.exponential(size=len(features)) if weights is None else weights
        )


# The splits of a start for which a user has given words.


Names = tuple[str, ...]


class Seed(NamedTuple):
    names: Names
    """Its ancestors' and then its own. Each ancestor is a seed too."""
    words: Sequence[int]
    """Its own, which only a parent may lack."""

    def is_within(self, names: Names) -> bool:
        return self.names[: len(names)] == names


class Seeding:
    def __init__(self, counts: sparse.csr_matrix, seeds: Sequence[Seed]) -> None:
        from sklearn.feature_extraction.text import TfidfTransformer

        self._seeds, self._weights = seeds, TfidfTransformer(sublinear_tf=True).fit_transform(counts)

    def anchors(self, parent: Names | None, members: np.ndarray, n_groups: int) -> dict[Names, np.ndarray]:
        """For each seed just below `parent`, the places of its best documents among the members, if any."""
        families = {
            child.names: [seed.words for seed in self._seeds if seed.is_within(child.names) and seed.words]
            for child in self._seeds
            if child.names[:-1] == parent
        }
        if not families:
            return {}
        weights = self._weights[members]

        def scores(words: Sequence[int]) -> np.ndarray:
            return np.ravel(weights[:, sorted(set(words))].sum(axis=1))

        winners = np.argmax([scores(np.concatenate(family).tolist()) for family in families.values()], axis=0)
        anchors = {}
        for number, (names, family) in enumerate(families.items()):
            # Each subtopic brings documents of its own, so that a large one cannot crowd out the others.
            most = max(len(members) // max(n_groups, 1) // len(family), 1)
            best = np.concatenate([_better_half(scores(w) * (winners == number))[:most] for w in family])
            if len(best):
                anchors[names] = np.array(list(dict.fromkeys(best)))
        return anchors


def _better_half(scores: np.ndarray) -> np.ndarray:
    return np.argsort(-scores, kind="stable")[: (np.count_nonzero(scores) + 1) // 2]


def seeded_groups(
    features: np.ndarray, anchors: dict[Names, np.ndarray], n_groups: int, rng: np.random.Generator
) -> tuple[np.ndarray, dict[int, Names]]:
    """Each document's group, and the groups' seeds. A seed takes the nearest group, and keeps its anchors."""
    n_groups, weight = max(n_groups, len(anchors)), rng.exponential(size=len(features))
    centres = k_means(features, n_groups, rng, weight).cluster_centers_
    targets = np.array([features[documents].mean(axis=0) for documents in anchors.values()])
    taken = linear_sum_assignment(targets @ centres.T, maximize=True)[1]
    centres[taken] = targets
    for documents in anchors.values():  # together they weigh as much as a whole group, so its centre stays
        weight[documents] *= max(len(features) / n_groups / len(documents), 1)
    groups = k_means(features, n_groups, rng, weight, centres).labels_
    for group, documents in zip(taken, anchors.values(), strict=True):
        groups[documents] = group
    return groups, dict(zip(taken.tolist(), anchors, strict=True))


# The paths.


DOCUMENTS_PER_CHILD = 8  # fewer, and a starting topic is little more than one document's words
UNBOUNDED_START_WIDTHS = (6, 5, 3, 2)  # by level, the last repeating
UNBOUNDED_START_DEPTH = 3


def document_paths(
    spec: ModelSpec,
    n_documents: int,
    features: np.ndarray | None,
    rng: np.random.Generator,
    seeding: Seeding | None = None,
    vacant: int = 0,
) -> np.ndarray:
    """[step, document] the child taken, or −1 past the end of the path.

    The documents are split recursively: by k-means of their features, or at random if there are none.
    Unless seeds make it, the first split leaves `vacant` places empty.
    """
    turns = np.empty((0, n_documents), int)
    pending: list[tuple[Path, np.ndarray, Names | None]] = [((), np.arange(n_documents), ())]
    while pending:
        path, members, seed = pending.pop()
        if len(path) > len(turns):
            turns = np.vstack([turns, np.full(n_documents, -1)])
        turns[: len(path), members] = np.array(path)[:, None]
        n_groups = starting_width(spec, len(path) + 1, len(members))
        anchors = seeding.anchors(seed, members, n_groups) if seeding else {}
        if not path and not anchors and n_groups > 2:
            n_groups = max(n_groups - vacant, 2)
        seeds: dict[int, Names] = {}
        if anchors and features is not None:
            groups, seeds = seeded_groups(features[members], anchors, n_groups, rng)
        elif n_groups == 0:
            continue
        elif features is None or n_groups == 1:
            groups = rng.integers(n_groups, size=len(members))
        else:
            groups = k_means(features[members], n_groups, rng).labels_
        sizes = np.bincount(groups)
        largest_first = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)].tolist()
        pending += [
            ((*path, child), members[groups == group], seeds.get(group))
            for child, group in enumerate(largest_first)
        ]
    return turns


def starting_width(spec: ModelSpec, level: int, n_documents: int) -> int:
    if level >= (spec.depth or UNBOUNDED_START_DEPTH):
        return 0
    width = spec.width_below(level) or UNBOUNDED_START_WIDTHS[min(level, len(UNBOUNDED_START_WIDTHS)) - 1]
    affordable = n_documents // DOCUMENTS_PER_CHILD
    if level > 2 and affordable < 2:
        return 0
    return min(width, n_documents, max(affordable, 2))
