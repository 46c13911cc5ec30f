"""Base trees in the units of the equations. A `Draw` keeps its sticks on a scale that suits the sampler."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ihlda_models.draw import Draw
from ihlda_models.errors import InputError
from ihlda_models.forward import Simulator
from ihlda_models.reference import base_tree
from ihlda_models.spec import ModelSpec
from ihlda_models.tree import Path, TruncatedTree


class Sticks(NamedTuple):
    """The base tree at one node."""

    nu: float  # ν̃
    phi: float  # φ̃
    r: float  # R: Π (1 − ν̃) over strict ancestors
    length: float  # Π φ̃ over the node and its ancestors
    pi: float  # π̃ = ν̃ · R · length
    unbroken: float  # 1 − Σ φ̃ over the represented children


def sticks_of(draw: Draw) -> dict[Path, Sticks]:
    """Every represented node, in tree order."""
    nodes = base_tree(draw)
    rest = {path[:-1]: node.rest for path, node in nodes.items() if path}  # the last child's remains
    return {
        path: Sticks(*map(math.exp, (node.nu, node.phi, node.r, node.length, node.pi, rest.get(path, 0.0))))
        for path, node in nodes.items()
    }


def regular_tree(spec: ModelSpec, nu: float, phi: Sequence[float]) -> Draw:
    """A draw with no tokens, whose inner topics all stop with chance `nu` and have children of shares `phi`.

    `spec` gives the depth and fixes every hyperparameter. The shares sum to 1 if its width is their number,
    and to less if it has no width.
    """
    if spec.depth is None or spec.learned:
        raise InputError("a regular tree needs a spec with a depth and with every hyperparameter fixed")
    if not 0 < nu < 1 or not len(phi) or not all(share > 0 for share in phi):
        raise InputError(f"nu must lie between 0 and 1, and phi hold positive shares; got {nu!r} and {phi!r}")
    is_whole = math.isclose(sum(phi), 1)
    widths = {spec.width_below(level) for level in range(1, spec.depth)}
    if not widths <= {len(phi) if is_whole else None} or (sum(phi) > 1 and not is_whole):
        raise InputError(f"phi must sum to 1 with width={len(phi)}, or to less with width=None; got {phi!r}")

    psi = [share / (1 - sum(phi[:position])) for position, share in enumerate(phi)]
    if is_whole:
        psi[-1] = 1.0
    paths = TruncatedTree((len(phi),) * (spec.depth - 1)).paths
    return replace(
        Simulator(spec, seed=0).root(),
        nu_gumbel={path: _gumbel(1.0 if len(path) + 1 == spec.depth else nu) for path in paths},
        psi_gumbel={path: _gumbel(psi[path[-1]] if path else 1.0) for path in paths},
    )


def _gumbel(stick: float) -> float:
    return -math.inf if stick == 1 else -math.log(-math.log1p(-stick))
