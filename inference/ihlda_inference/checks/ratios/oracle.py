"""The independent log density, and how a step's numbers are held against it.

It is the collapsed NumPyro program wherever the whole tree is small enough to hold, and otherwise the
reference density, which the tests hold equal to the program.
"""

from collections.abc import Sequence

import jax
import numpy as np
from numpyro.infer.util import log_density

from ihlda_inference.checks.rows import Row, verdict
from ihlda_inference.checks.subject import fits_program
from ihlda_models import reference
from ihlda_models.collapsed import collapsed_model
from ihlda_models.draw import Documents, Draw
from ihlda_models.forward import Simulator
from ihlda_models.sites import counts_from_draw, quick_jit, sites_from_draw
from ihlda_models.spec import ModelSpec

TOLERANCE = 1e-7
LENGTHS = (9, 6, 1)


class Density:
    """The log joint density, up to a constant, of draws that `complete` has been applied to."""

    def __init__(self, spec: ModelSpec, rng: np.random.Generator, program: bool = True) -> None:
        self.spec, self.rng, self.simulator = spec, rng, Simulator(spec, rng)
        self.is_program = program and fits_program(spec)
        self.name = "NumPyro" if self.is_program else "reference"
        self._program = quick_jit(
            lambda counts, sites: log_density(collapsed_model, (spec, counts), {}, sites)[0]
        )

    def complete(self, draw: Draw) -> Draw:
        return self.simulator.extended(draw, self.spec.tree.paths) if self.is_program else draw

    def of_discrete(self, documents: Documents, draw: Draw) -> float:
        """Enough for comparing draws with the same sticks and hyperparameters."""
        if self.is_program:
            return self(documents, draw)
        return reference.log_assignments(documents, draw) + reference.log_seating(self.spec, documents, draw)

    def __call__(self, documents: Documents, draw: Draw) -> float:
        spec = self.spec
        if not self.is_program:
            return reference.log_joint(spec, documents, draw)
        with jax.enable_x64(True):
            value = float(self._program(counts_from_draw(spec, documents, draw), sites_from_draw(spec, draw)))
        return value + reference.log_root_base(spec, documents, draw)


def worst_pair(quantity: str, pairs: Sequence[tuple[float, float]], tolerance: float = TOLERANCE) -> Row:
    """The case in which the two sides are furthest apart."""
    gaps = [abs(found - wanted) / (1 + abs(wanted)) for found, wanted in pairs]
    at = int(np.argmax(gaps))  # which takes a NaN for the largest
    found, wanted = pairs[at]
    quantity = f"{quantity}, worst of {len(pairs)}"
    return Row("ratios", quantity, found, wanted, tolerance, result=verdict(gaps[at] < tolerance))
