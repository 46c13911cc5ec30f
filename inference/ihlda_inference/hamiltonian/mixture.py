"""The model as a mixture of dense arrays: what is constant during the move, and the layout of a position."""

from typing import NamedTuple

import numpy as np

from ihlda_inference.hamiltonian.pieces import Sticks, lay_out
from ihlda_inference.jit.compiling import allocating
from ihlda_inference.priors import BETA, NU
from ihlda_inference.state import State

ANCHOR_SPREAD = 0.5


class Mixture(NamedTuple):
    sticks: Sticks
    counts: np.ndarray  # [word, document] n
    log_base: np.ndarray  # [word] log H₀
    parents: np.ndarray  # [topic]; the root's is −1
    levels: np.ndarray  # [topic], from 0
    first_restaurant: int  # 1 under a unigram root, else 0
    first_shapes: np.ndarray  # [stick] ρ₁ of (H16)
    log_second_shapes: np.ndarray  # [stick] log ρ₂ of (H16), without the scale s: log γ for a ψ̃
    priors: np.ndarray  # as in `State`
    typical_sum: float  # L₀ of (H14)
    anchors: np.ndarray  # [level] χ of (H19): a noisy copy of logit d, on which the masses may depend


class Point(NamedTuple):
    """Views into one flat vector."""

    documents: np.ndarray  # [stick, document] ξ, where logit v = sinh ξ
    words: np.ndarray  # [restaurant, word] ξ, where H ∝ softplus(ξ)²
    angles: np.ndarray  # [restaurant, word] logit(u / π)
    base: np.ndarray  # [stick] logit v of the base tree
    concentrations: np.ndarray  # log a, log b
    discounts: np.ndarray  # [level] logit d
    thetas: np.ndarray  # [level] log θ


def dimensions(mixture: Mixture) -> int:
    n_words, n_documents = mixture.counts.shape
    n_restaurants = len(mixture.parents) - mixture.first_restaurant
    n_sticks, n_levels = len(mixture.sticks.node), mixture.levels[-1] + 1
    return n_sticks * (n_documents + 1) + 2 * n_restaurants * n_words + 2 + 2 * n_levels


@allocating
def as_point(mixture: Mixture, vector: np.ndarray) -> Point:
    n_words, n_documents = mixture.counts.shape
    n_restaurants = len(mixture.parents) - mixture.first_restaurant
    n_sticks = len(mixture.sticks.node)
    words = n_sticks * n_documents
    angles = words + n_restaurants * n_words
    base = angles + n_restaurants * n_words
    discounts = base + n_sticks + 2
    thetas = discounts + mixture.levels[-1] + 1
    return Point(
        vector[:words].reshape((n_sticks, n_documents)),
        vector[words:angles].reshape((n_restaurants, n_words)),
        vector[angles:base].reshape((n_restaurants, n_words)),
        vector[base : base + n_sticks],
        vector[discounts - 2 : discounts],
        vector[discounts:thetas],
        vector[thetas:],
    )


def count_by_document(state: State, kinds: np.ndarray, n_kinds: int) -> np.ndarray:
    """[kind, document] tokens, given each token's kind."""
    n_documents = len(state.offsets) - 1
    cells = kinds.astype(int) * n_documents + np.repeat(np.arange(n_documents), np.diff(state.offsets))
    return np.bincount(cells, minlength=n_kinds * n_documents).reshape(n_kinds, n_documents)


def mixture_of(state: State) -> Mixture:
    head = state.head[0]
    tree, sticks = lay_out(tuple(state.levels["width"][1 : head["depth"]].tolist()), int(head["scaling"]))
    nu = state.priors[NU, tree.levels[sticks.node] - 1]
    has_own_beta = ~sticks.is_psi & (nu["family"] == BETA)
    second_shapes = np.where(
        sticks.is_psi, head["gamma"], np.where(has_own_beta, nu["second"], head["alpha"])
    )
    return Mixture(
        sticks=sticks,
        counts=count_by_document(state, state.words, len(state.base)).astype(np.float32),
        log_base=np.log(state.base),
        parents=tree.parents,
        levels=tree.levels - 1,
        first_restaurant=int(head["top_restaurant"]) - 1,
        first_shapes=np.where(has_own_beta, nu["first"], 1.0),
        log_second_shapes=np.log(second_shapes),
        priors=state.priors,
        typical_sum=len(state.words) / 4 + 200.0,
        anchors=np.zeros(tree.depth),
    )
