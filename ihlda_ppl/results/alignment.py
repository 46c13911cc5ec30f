"""Which topic of one state is which topic of another, judged by their documents and their words.

Siblings share their parent's words, and a parent shares its largest child's documents, so it takes both.
Nothing here reads the order of siblings.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ihlda_inference.readout.compact import CompactTree
from ihlda_ppl.results.ancestry import subtree_members

LEAST_LIKENESS = 0.5
MOST_OF_IT = 0.6
"""A branch takes in a topic without a match if it holds this share of that topic's documents."""
_BLOCK = 512
_LEVEL_PENALTY = 1e-4
"""Settles the tie between a tiny topic and its parent, which may have the same documents and words."""


class Profile:
    """What the topics of one state are recognised by."""

    def __init__(self, tree: CompactTree) -> None:
        self.tree, self.parents, self.levels = tree, tree.topics["parent"], tree.topics["level"]
        tokens = tree.tokens()
        # One more token than it has, so that a very short document is not taken at its word.
        scale = sparse.diags_array(1 / (tokens.sum(axis=1) + 1))
        self.members, self.own_documents = subtree_members(self.parents), (scale @ tokens).T.tocsr()
        self.documents = (self.members.T @ self.own_documents).tocsr()
        """[topic, document] The subtree's share of the document, as the former is the topic's own."""
        self._means = self.documents.mean(axis=1)
        self._spreads = np.sqrt(np.maximum(self.documents.power(2).mean(axis=1) - self._means**2, 0))

    @cached_property
    def words(self) -> sparse.csr_array:
        """[topic, word] √ of its restaurant's frequencies."""
        scale = sparse.diags_array(1 / np.maximum(self.tree.topics["customers"], 1))
        return (scale @ self.tree.customers().T).sqrt().tocsr()

    def correlations(self, other: "Profile", topics: slice) -> np.ndarray:
        """[our topic, their topic] Of the documents' shares; 0 for a share that never varies."""
        products = (self.documents[topics] @ other.documents.T).toarray() / self.documents.shape[1]
        spreads = np.outer(self._spreads[topics], other._spreads)
        covariances = products - np.outer(self._means[topics], other._means)
        return np.divide(covariances, spreads, out=np.zeros_like(spreads), where=spreads > 1e-12)

    def similarities(self, other: "Profile", topics: slice) -> np.ndarray:
        """[our topic, their topic] Bhattacharyya coefficients of the words."""
        return (self.words[topics] @ other.words.T).toarray()

    def blocks(self) -> list[slice]:
        """The topics below the root, few enough at a time that a table of pairs stays small."""
        return [slice(start, start + _BLOCK) for start in range(1, len(self.parents), _BLOCK)]


class Alignment(NamedTuple):
    destinations: np.ndarray
    """[topic of the draw] The listed topic that gets its mass."""
    matched: np.ndarray
    """[topic of the draw] Whether that is its match, and not an ancestor."""

    def merging(self, n_listed: int) -> sparse.csr_array:
        """[topic of the draw, listed topic] 1 where its mass goes."""
        n = len(self.destinations)
        return sparse.csr_array((np.ones(n), self.destinations, np.arange(n + 1)), (n, n_listed))


def align(listed: Profile, draw: Profile) -> Alignment:
    destinations = match(listed, draw)
    matched = destinations >= 0
    is_inner = np.bincount(listed.parents[1:], minlength=len(listed.parents)) > 0
    for topic in np.flatnonzero(~matched):  # parents come first
        place = destinations[draw.parents[topic]]
        # Another chain may split a branch in two. Its second half belongs to that branch, not to the root.
        while listed.levels[place] < draw.levels[topic] and (
            is_inner[children := np.flatnonzero(listed.parents == place)].any()
        ):
            held = (listed.documents[children] @ draw.documents[[topic]].T).toarray().ravel()
            if not is_inner[children[held.argmax()]] or held.max() <= MOST_OF_IT * held.sum():
                break
            place = children[held.argmax()]
        destinations[topic] = place
    return Alignment(destinations, matched)


def match(listed: Profile, draw: Profile, least: float = LEAST_LIKENESS) -> np.ndarray:
    """[topic of the draw] Its listed match, or −1. The likest pairs go first, and the roots always match.

    Likeness is the mean of the correlation over documents and the Bhattacharyya coefficient of the words.
    """
    matches, is_taken = np.full(len(draw.parents), -1), np.zeros(len(listed.parents), bool)
    matches[0] = 0
    for ours, theirs in _candidates(listed, draw, least):
        if matches[theirs] < 0 and not is_taken[ours]:
            matches[theirs], is_taken[ours] = ours, True
    return matches


def _candidates(listed: Profile, draw: Profile, least: float) -> list[tuple[int, int]]:
    """The pairs that are alike enough, best first. The topics' probabilities break ties."""
    found = [np.empty((3, 0))]
    for block in listed.blocks():
        likeness = (listed.correlations(draw, block) + listed.similarities(draw, block)) / 2
        likeness -= _LEVEL_PENALTY * np.abs(listed.levels[block, None] - draw.levels)
        likeness[:, 0] = 0
        rows, columns = np.nonzero(likeness >= least)
        found.append(np.array([rows + block.start, columns, likeness[rows, columns].round(9)]))
    *pairs, likeness = np.concatenate(found, axis=1)
    ours, theirs = np.array(pairs, int)
    order = np.lexsort([-draw.tree.topics["pi"][theirs], -listed.tree.topics["pi"][ours], -likeness])
    return list(zip(ours[order].tolist(), theirs[order].tolist(), strict=True))
