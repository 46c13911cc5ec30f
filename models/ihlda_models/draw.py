"""One point of the joint model in plain Python values: how simulators, oracles and samplers talk."""

from dataclasses import dataclass

import numpy as np

from ihlda_models.tree import Path

Seating = dict[tuple[Path, int], list[int]]
"""Table sizes for each topic and word."""


@dataclass(frozen=True, eq=False)
class Documents:
    """Documents as word numbers."""

    words: np.ndarray
    """[token] Every document's words, one document after another."""
    offsets: np.ndarray
    """[document + 1] Document d is `words[offsets[d]:offsets[d + 1]]`."""
    n_words: int
    unigram: np.ndarray | None = None
    """[word] What `root="unigram"` fixes the root at; the frequencies in `words` unless given."""

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def root_base(self, root: str) -> np.ndarray:
        """[word] The distribution above all restaurants."""
        if root == "learned":
            return np.full(self.n_words, 1 / self.n_words)
        if self.unigram is not None:
            return np.asarray(self.unigram, dtype=float)
        return np.bincount(self.words, minlength=self.n_words) / len(self.words)


@dataclass
class Draw:
    """Every latent variable of the collapsed model.

    The represented nodes are the keys of `nu_gumbel`; with a node come its parent and its earlier siblings.
    A stick v is held as −log(−log(1 − v)), so one that truncation fixes at 1 is −inf.
    """

    alpha: float
    gamma: float
    a: float
    b: float
    discount: list[float]
    """[level] Every level of a tree of finite depth, and otherwise those down to the deepest node."""
    theta: list[float]
    nu_gumbel: dict[Path, float]
    psi_gumbel: dict[Path, float]
    """The root's entry is −inf."""
    topics: list[Path]
    """[token]"""
    tables: Seating
    """A unigram root has none."""
