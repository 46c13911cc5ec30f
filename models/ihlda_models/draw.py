"""One point of the joint model in plain Python values: how simulators, oracles and samplers talk."""

from dataclasses import dataclass

import numpy as np

from ihlda_models.tree import Path

Seating = dict[tuple[Path, int], list[int]]
"""Table sizes for each topic and word."""


@dataclass(frozen=True, eq=False)
class Documents:
    """Documents as word numbers: the w of (M10) in `models/README.md`.

    Args:
        words: [token] Every document's words, one document after another.
        offsets: [document + 1] Document j is `words[offsets[j]:offsets[j + 1]]`.
        n_words: The size of the vocabulary, V.
        unigram: [word] What `root="unigram"` fixes the root at; the frequencies in `words` unless given.

    Example:
        >>> len(Documents(np.array([0, 0, 1, 2, 2]), offsets=np.array([0, 3, 5]), n_words=3))
        2
    """

    words: np.ndarray
    offsets: np.ndarray
    n_words: int
    unigram: np.ndarray | None = None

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
    """Every latent variable of the collapsed model, whose density is (M15) in `models/README.md`.

    The represented nodes are the keys of `nu_gumbel`; with a node come its parent and its earlier siblings.
    A stick v is held as −log(−log(1 − v)), so one that truncation fixes at 1 is −inf.

    Args:
        alpha, gamma, a, b: α, γ, a and b. α is 1 where ν̃ is fixed or has a prior of its own.
        discount, theta: [level] d and θ of every level or, with no limit on depth, down to the deepest node.
        nu_gumbel: Each node's ν̃, by path.
        psi_gumbel: Each node's ψ̃, by path. The root's entry is −inf.
        topics: [token] The path of its topic.
        tables: The table sizes of each topic and word. A unigram root has none.

    Example:
        >>> from ihlda_models import ModelSpec, Simulator
        >>> documents, draw = Simulator(ModelSpec(depth=1), seed=0).joint([2], n_words=3)
        >>> draw.topics, draw.nu_gumbel
        ([(), ()], {(): -inf})
    """

    alpha: float
    gamma: float
    a: float
    b: float
    discount: list[float]
    theta: list[float]
    nu_gumbel: dict[Path, float]
    psi_gumbel: dict[Path, float]
    topics: list[Path]
    tables: Seating
