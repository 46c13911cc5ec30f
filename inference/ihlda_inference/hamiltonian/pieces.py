"""A truncated tree as a list of sticks, each of which breaks a piece of the unit interval in two."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ihlda_inference.state import CUMULATIVE, PARENT
from ihlda_models.tree import TruncatedTree

WHOLE = -1
"""In place of a piece: the whole unit interval."""


class Sticks(NamedTuple):
    """Every ν and ψ that truncation does not set, a fixed ν̃ included, parents first.

    Stick i makes the pieces 2i, which it takes, and 2i + 1.
    """

    node: np.ndarray  # [stick]
    is_psi: np.ndarray  # [stick]
    source: np.ndarray  # [stick] the piece that it breaks
    topic_piece: np.ndarray  # [topic] the piece that is its mass
    # A row below has a one for each piece whose fraction, v or 1 − v, is a factor of:
    in_mass: np.ndarray  # [topic, piece] π
    in_shape: np.ndarray  # [piece, piece] a document's Beta shape, over a or b
    in_scale: np.ndarray  # [stick, piece] s, for a ψ


class _Stick(NamedTuple):
    """Lists name pieces, and stand for the product of their fractions."""

    node: int
    is_psi: bool
    mass: list[int]  # of the piece that it breaks
    total_shape: list[int]
    scale: list[int]


def _sticks_and_masses(tree: TruncatedTree, scaling: int) -> tuple[list[_Stick], list[list[int]]]:
    sticks, masses = list[_Stick](), []

    def split(stick: _Stick) -> tuple[int, int]:
        sticks.append(stick)
        return 2 * len(sticks) - 2, 2 * len(sticks) - 1

    factors: dict[int, tuple[list[int], ...]] = {0: ([], [], [])}  # R, its ancestors' Π φ̃, and its own φ̃
    for node in range(tree.size):
        passed, above, own = factors[node]
        reach = passed + above + own
        if node >= tree.inner_size:
            masses.append(reach)
            continue
        stop, down = split(_Stick(node, False, reach, passed, []))
        masses.append([*reach, stop])
        scale, skipped = {CUMULATIVE: above + own, PARENT: own}.get(scaling, []), list[int]()
        for child in np.flatnonzero(tree.parents == node).tolist():
            share = skipped
            if tree.has_free_psi[child]:
                taken, left = split(_Stick(child, True, [*reach, down, *skipped], skipped, scale))
                share, skipped = [*skipped, taken], [*skipped, left]
            factors[child] = [*passed, down], above + own, share
    return sticks, masses


@lru_cache(maxsize=16)
def lay_out(widths: tuple[int, ...], scaling: int) -> tuple[TruncatedTree, Sticks]:
    tree = TruncatedTree(widths)
    sticks, masses = _sticks_and_masses(tree, scaling)

    def ones(rows: list[list[int]]) -> np.ndarray:
        return np.array([np.isin(np.arange(2 * len(sticks)), row) for row in rows], float)

    return tree, Sticks(
        node=np.array([stick.node for stick in sticks]),
        is_psi=np.array([stick.is_psi for stick in sticks]),
        source=np.array([max(stick.mass, default=WHOLE) for stick in sticks]),
        topic_piece=np.array([max(mass) for mass in masses]),
        in_mass=ones(masses),
        in_shape=ones([[*sticks[piece // 2].total_shape, piece] for piece in range(2 * len(sticks))]),
        in_scale=ones([stick.scale for stick in sticks]),
    )
