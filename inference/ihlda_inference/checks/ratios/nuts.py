"""The NUTS step: the energy that it follows, and that it remembers nothing of earlier counts."""

from itertools import pairwise
from typing import Any

import numpy as np
from jax.flatten_util import ravel_pytree

from ihlda_inference.checks.posterior import cut_tree
from ihlda_inference.checks.ratios.oracle import worst_pair
from ihlda_inference.checks.ratios.sticks import digest
from ihlda_inference.checks.rows import Row
from ihlda_inference.checks.subject import fits_program, joint_draws
from ihlda_inference.convert import draw_from_state, state_from_draw
from ihlda_inference.mcmc import IhLDAKernel
from ihlda_inference.steps import Tuning
from ihlda_inference.sticks.nuts import NutsStep
from ihlda_inference.sticks.program import Problem, tracing_alone
from ihlda_models import reference
from ihlda_models.forward import Simulator
from ihlda_models.sites import quick_jit
from ihlda_models.spec import ModelSpec

LONG_LENGTHS = (90, 40, 1)
"""Long enough for counts and table sizes that take several rows of a tally."""
JUMP, NUDGE = 0.2, 1e-5


def energy_rows(spec: ModelSpec, cases: int, rng: np.random.Generator) -> list[Row]:
    """The change in (S18) between two positions, from the state's own counts and in NUTS's coordinates.

    The other side is the reference density, with a Jacobian found by finite differences.
    """
    spec = spec if fits_program(spec) else cut_tree(spec, depth=4, width=3)
    step, simulator, pairs = NutsStep(spec), Simulator(spec, rng), []
    if not step.latent_sites:
        return []

    @quick_jit
    def evaluate(problem: Problem, shift: np.ndarray) -> tuple[Any, Any, Any]:
        start, unravel = ravel_pytree(step.program.position(problem.values, problem.centred, problem.counts))
        energy, values = step.program.potential(unravel(start + shift), problem.centred, problem.counts)
        return energy, values, ravel_pytree({name: values[name] for name in problem.values})[0]

    def log_jacobian(problem: Problem, shift: np.ndarray) -> float:
        nudges = NUDGE * np.eye(len(shift))
        above, below = ([evaluate(problem, shift + each)[2] for each in side] for side in (nudges, -nudges))
        return np.linalg.slogdet((np.array(above) - np.array(below)) / (2 * NUDGE))[1]

    for documents, draw in joint_draws(spec, cases, rng, LONG_LENGTHS):
        draw = simulator.extended(draw, spec.tree.paths)
        state = state_from_draw(spec, documents, draw)
        problem = step.pose(state, Tuning(), {})
        jump = rng.normal(0, JUMP, sum(np.size(value) for value in problem.values.values()))
        with tracing_alone():
            before, (after, values, _) = evaluate(problem, 0 * jump)[0], evaluate(problem, jump)
            found, stretch = (
                float(before - after),
                log_jacobian(problem, jump) - log_jacobian(problem, 0 * jump),
            )
        step.write(state, {name: np.asarray(value) for name, value in values.items()})
        old, new = (reference.log_joint(spec, documents, each) for each in (draw, draw_from_state(state)))
        pairs.append((found, new - old + stretch))
    return [worst_pair("NUTS's energy on long documents against reference", pairs, tolerance=1e-5)]


def memory_rows(spec: ModelSpec, cases: int, rng: np.random.Generator) -> list[Row]:
    """An energy or a gradient kept from before a sweep would make a result depend on the chain's past.

    So a chain's second iteration must equal that of a new chain at its state, run after another corpus.
    """
    kernel, pairs = IhLDAKernel(spec, stick_sampler="nuts", moves=False), []
    joint = joint_draws(spec, cases + 1, rng)
    for own, other in pairwise(state_from_draw(spec, *each, int(rng.integers(2**63))) for each in joint):
        chain = kernel.advance(kernel.start(own))
        continued = kernel.advance(chain)
        kernel.advance(kernel.start(other))
        pairs.append((digest(continued.latent), digest(kernel.advance(kernel.start(chain.latent)).latent)))
    return [worst_pair("NUTS after a sweep, with and without a past", pairs)]
