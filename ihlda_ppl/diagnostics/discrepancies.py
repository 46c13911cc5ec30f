"""Statistics of a corpus that the model is not fitted to match. None depends on the order of tokens."""

import numpy as np
from scipy import sparse

COMMON_WORDS = 100

MEANINGS = {
    "distinct_words": "different words in a document",
    "burstiness": "how much likelier two tokens are to be one word if they share a document",
    "top_word_share": "the share of a document that its commonest word takes",
    "cooccurrence": "root mean square correlation between common words, over documents",
    "similarity_spread": "standard deviation of the cosine between two documents",
    "nearest_document": "the cosine between a document and its nearest",
}


def count_matrix(words: np.ndarray, lengths: np.ndarray, n_words: int) -> sparse.csr_array:
    """[document, word]"""
    documents = np.repeat(np.arange(len(lengths)), lengths)
    return sparse.csr_array((np.ones(len(words)), (documents, words)), shape=(len(lengths), n_words))


def discrepancies(counts: sparse.csr_array) -> dict[str, float]:
    """NaN where the corpus is too small to define one."""
    cosines = _cosines(counts)
    return {
        "distinct_words": counts.nnz / counts.shape[0],
        "burstiness": _burstiness(counts),
        "top_word_share": float(np.mean(counts.max(axis=1).toarray().ravel() / counts.sum(axis=1))),
        "cooccurrence": _cooccurrence(counts),
        "similarity_spread": float(cosines.std()) if cosines.size else np.nan,
        "nearest_document": float(cosines.max(axis=1).mean()) if cosines.size else np.nan,
    }


def _burstiness(counts: sparse.csr_array) -> float:
    def pairs(sizes: np.ndarray) -> float:
        return float(np.sum(sizes * (sizes - 1)))

    by_chance = pairs(counts.sum(axis=1)) * pairs(counts.sum(axis=0))
    return pairs(counts.data) * pairs(counts.sum()) / by_chance if by_chance else np.nan


def _cooccurrence(counts: sparse.csr_array) -> float:
    """Correlates presence, so that repeats within a document play no part."""
    present = counts[:, np.argsort(-counts.sum(axis=0), kind="stable")[:COMMON_WORDS]].toarray() > 0
    varying = present[:, present.any(axis=0) & ~present.all(axis=0)]
    if varying.shape[1] < 2:
        return np.nan
    return float(np.sqrt(np.mean(_off_diagonal(np.corrcoef(varying.T)) ** 2)))


def _cosines(counts: sparse.csr_array) -> np.ndarray:
    """[document, other document] Of the square roots of the counts."""
    roots, lengths = counts.sqrt(), counts.sum(axis=1)
    return _off_diagonal((roots @ roots.T).toarray() / np.sqrt(np.outer(lengths, lengths)))


def _off_diagonal(square: np.ndarray) -> np.ndarray:
    return square[~np.eye(len(square), dtype=bool)].reshape(len(square), -1 if len(square) > 1 else 0)
