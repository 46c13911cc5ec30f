"""The compiled density, the slice stick step's share of it, and the nodes that come and go."""

import math
from collections import defaultdict
from copy import deepcopy
from itertools import pairwise
from typing import Any

import numpy as np
from jax.flatten_util import ravel_pytree

from ihlda_inference.checks.posterior import cut_tree
from ihlda_inference.checks.quantities import beta_tail
from ihlda_inference.checks.ratios.oracle import LENGTHS, Density, worst_pair
from ihlda_inference.checks.rows import Row, mean_row, worst
from ihlda_inference.checks.subject import fits_program, joint_draws
from ihlda_inference.convert import draw_from_state, paths_of_slots, state_from_draw
from ihlda_inference.density import count_documents, count_tables, log_stick_target
from ihlda_inference.mcmc import IhLDAKernel
from ihlda_inference.nodes import child_at
from ihlda_inference.state import ROOT, State
from ihlda_inference.steps import Step, Tuning
from ihlda_inference.sticks import slice as stick_slice
from ihlda_inference.sticks.nuts import NutsStep
from ihlda_inference.sticks.program import Problem, tracing_alone
from ihlda_inference.storage import apply_step
from ihlda_models import reference
from ihlda_models.draw import Documents, Draw
from ihlda_models.forward import Simulator
from ihlda_models.hyperparameters import HYPERPARAMETERS, LEVEL_HYPERPARAMETERS
from ihlda_models.sites import quick_jit
from ihlda_models.spec import ModelSpec
from ihlda_models.tree import Path


def stick_rows(density: Density, cases: int, sliced: bool) -> list[Row]:
    """The compiled density and, if `sliced`, the few terms of it that are evaluated for each coordinate."""
    spec, rng = density.spec, density.rng
    whole: list[tuple[float, float]] = []
    local: list[tuple[float, float]] = []
    for documents, draw in joint_draws(spec, cases, rng, LENGTHS):
        path = max(draw.topics, key=len)
        draw = density.complete(draw)
        before, target = density(documents, draw), log_stick_target(state_from_draw(spec, documents, draw))
        sticks = ("psi_gumbel",) if "nu" in spec.fixed else ("nu_gumbel", "psi_gumbel")
        by_level = [name for name in spec.learned if name in LEVEL_HYPERPARAMETERS]
        coordinates = [(name, path[:end]) for name in (*sticks, *by_level) for end in range(len(path) + 1)]
        for name, where in coordinates + [(name, ()) for name in spec.learned if name not in by_level]:
            if name in HYPERPARAMETERS or getattr(draw, name)[where] > -math.inf:
                moved, start, end, log_jacobian = _nudged(draw, name, where, rng.uniform(0.02, 0.2))
                change = density(documents, moved) - before if _in_support(spec, name, moved) else -math.inf
                if math.isfinite(change):
                    whole.append((log_stick_target(state_from_draw(spec, documents, moved)) - target, change))
                    state = state_from_draw(spec, documents, draw)
                    local.append((_local_change(state, name, where, start, end), change + log_jacobian))
    compared = {"sticks' log density": whole, "slice sampler's conditionals": local if sliced else []}
    return [worst_pair(f"{name} against {density.name}", pairs) for name, pairs in compared.items() if pairs]


def _in_support(spec: ModelSpec, name: str, draw: Draw) -> bool:
    values = np.atleast_1d(getattr(draw, name) if name in HYPERPARAMETERS else [])
    return all(spec.prior(name, level).support(value) for level, value in enumerate(values, start=1))


def _nudged(draw: Draw, name: str, path: Path, step: float) -> tuple[Draw, float, float, float]:
    """The draw with one value changed; the slice coordinate before and after; the change in log Jacobian."""
    moved = deepcopy(draw)
    if name not in HYPERPARAMETERS:
        start = getattr(draw, name)[path]
        getattr(moved, name)[path] += step
        return moved, start, start + step, 0.0
    if name in LEVEL_HYPERPARAMETERS:
        start = getattr(draw, name)[len(path)]
        getattr(moved, name)[len(path)] = start * math.exp(-step)
    else:
        start = getattr(draw, name)
        setattr(moved, name, start * math.exp(-step))
    if name == "discount":
        return moved, start, start * math.exp(-step), 0.0
    return moved, math.log(start), math.log(start) - step, -step


def _local_change(state: State, name: str, path: Path, start: float, end: float) -> float:
    if name in HYPERPARAMETERS:
        kind, where = HYPERPARAMETERS.index(name), len(path) + 1
    else:
        kind = stick_slice.NU if name == "nu_gumbel" else stick_slice.PSI
        where = next(slot for slot, each in paths_of_slots(state).items() if each == path)
    counts = count_tables(state) if name in LEVEL_HYPERPARAMETERS else count_documents(state)
    first, second = (stick_slice.conditional(state, counts, kind, where, point) for point in (start, end))
    return second - first


def forgetting_rows(stick_step: Step, spec: ModelSpec, cases: int, rng: np.random.Generator) -> list[Row]:
    """Which empty nodes the tokens leave depends on the old sticks, so the stick step must not see them."""
    simulator, pairs = Simulator(spec, rng), []
    candidates = [
        (documents, draw, simulator.extended(draw, simulator.assignments([1] * 5, given=draw).topics))
        for documents, draw in joint_draws(spec, 10 * cases, rng, (2, 1))
    ]
    # In a small tree the empty nodes often add no free stick, and such a case could not fail.
    candidates.sort(key=lambda case: _n_free_sticks(case[1]) == _n_free_sticks(case[2]))
    for documents, draw, littered in candidates[:cases]:
        seed = int(rng.integers(2**63))
        states = (state_from_draw(spec, documents, start, seed) for start in (littered, draw))
        first, second = (digest(apply_step(state, stick_step)[0]) for state in states)
        pairs.append((first, second))
    return [worst_pair("stick step with and without empty nodes", pairs)]


def _n_free_sticks(draw: Draw) -> int:
    return int(np.isfinite([*draw.nu_gumbel.values(), *draw.psi_gumbel.values()]).sum())


def new_node_rows(spec: ModelSpec, size: int, rng: np.random.Generator) -> list[Row]:
    """Forgetting a node is exact only if it comes back from the prior, where its quantile is uniform."""
    path, quantiles = (0,) * (min(spec.depth or 4, 4) - 1), defaultdict[str, list[float]](list)
    simulator, nothing = Simulator(spec, rng), Documents(np.zeros(0, int), np.zeros(1, int), 1, np.ones(1))
    for _ in range(size):
        state, node = state_from_draw(spec, nothing, simulator.root(), int(rng.integers(2**63))), ROOT
        for position in path:
            node = child_at(state, node, position)
        draw = draw_from_state(state)
        for where, value in reference.free_nu(spec, draw).items():
            quantiles[f"nu of level {len(where) + 1}"].append(
                beta_tail(value, *reference.nu_shapes(spec, draw, where))
            )
        for number, residual in enumerate(reference.psi_residuals(spec, draw), start=1):
            quantiles[f"psi {number}"].append(beta_tail(residual, 1, 1))
    rows = [mean_row("ratios", name, np.array(values), 0.5) for name, values in quantiles.items()]
    return [worst(rows, "new nodes' prior quantiles")] if rows else []


def digest(state: State) -> float:
    """One number that tells two results of a stick step apart."""
    draw = draw_from_state(state)
    logs = sum(float(np.sum(np.log1p(getattr(draw, name)))) for name in HYPERPARAMETERS)
    return logs + max(draw.nu_gumbel[()], -700.0) + max(draw.psi_gumbel.get((0,), 0.0), -700.0)


# The NUTS step: the energy that it follows, and that it remembers nothing of earlier counts.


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
