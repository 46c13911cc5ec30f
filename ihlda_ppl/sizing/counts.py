"""Smaller and shuffled copies of a table of counts, documents × words."""

import numpy as np
from scipy import sparse

MOST_TOKENS_OF_A_DOCUMENT = 300
FEWEST_DOCUMENTS_OF_A_WORD = 3


def sampled(counts: sparse.csr_array, most_documents: int, rng: np.random.Generator) -> sparse.csr_array:
    """A random sample of the documents, with long ones thinned so that no few of them outweigh the rest."""
    usable = np.flatnonzero(counts.sum(axis=1) > 1)
    sample = counts[np.sort(rng.permutation(usable)[:most_documents])]
    kept = np.minimum(MOST_TOKENS_OF_A_DOCUMENT / sample.sum(axis=1), 1)
    sample.data = rng.binomial(sample.data, np.repeat(kept, np.diff(sample.indptr)))
    sample.eliminate_zeros()
    return sample


def trimmed(counts: sparse.csr_array) -> sparse.csr_array:
    """Without the rare words and one-word documents, which say nothing about which words go together."""
    counts = counts[:, (counts > 0).sum(axis=0) >= FEWEST_DOCUMENTS_OF_A_WORD]
    return counts[counts.sum(axis=1) > 1]


def shuffled(counts: sparse.csr_array, rng: np.random.Generator) -> sparse.csr_array:
    """The same tokens, dealt at random into documents of the same lengths."""
    cells = counts.tocoo()
    documents, words = np.repeat(cells.row, cells.data), np.repeat(cells.col, cells.data)
    return sparse.csr_array((np.ones(len(words), int), (documents, rng.permutation(words))), counts.shape)
