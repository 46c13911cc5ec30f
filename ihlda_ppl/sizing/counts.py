"""Tables of counts, documents × words: sampled from a corpus, trimmed and shuffled."""

import numpy as np
from scipy import sparse

from ihlda_ppl.corpus.tokens import Offsets, Words

MOST_TOKENS_OF_A_DOCUMENT = 300
FEWEST_DOCUMENTS_OF_A_WORD = 3


def sampled(
    words: Words, offsets: Offsets, most_documents: int, rng: np.random.Generator
) -> sparse.csr_array:
    """The counts of a random sample of documents. Long ones are thinned, lest they outweigh the rest."""
    documents = np.sort(rng.permutation(np.flatnonzero(np.diff(offsets) > 1))[:most_documents])
    if not len(documents):
        return sparse.csr_array((0, 0), dtype=int)
    texts = [words[offsets[document] : offsets[document + 1]] for document in documents]
    texts = [rng.choice(text, min(len(text), MOST_TOKENS_OF_A_DOCUMENT), replace=False) for text in texts]
    rows = np.repeat(np.arange(len(texts)), [len(text) for text in texts])
    return sparse.csr_array((np.ones(len(rows), int), (rows, np.concatenate(texts))))


def trimmed(counts: sparse.csr_array) -> sparse.csr_array:
    """Without the rare words and one-word documents, which say nothing about which words go together."""
    counts = counts[:, (counts > 0).sum(axis=0) >= FEWEST_DOCUMENTS_OF_A_WORD]
    return counts[counts.sum(axis=1) > 1]


def shuffled(counts: sparse.csr_array, rng: np.random.Generator) -> sparse.csr_array:
    """The same tokens, dealt at random into documents of the same lengths."""
    cells = counts.tocoo()
    documents, words = np.repeat(cells.row, cells.data), np.repeat(cells.col, cells.data)
    return sparse.csr_array((np.ones(len(words), int), (documents, rng.permutation(words))), counts.shape)
