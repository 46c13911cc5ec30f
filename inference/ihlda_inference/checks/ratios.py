"""The sampler's weights and acceptance ratios against differences of an independent log density.

That density is the collapsed NumPyro program wherever the whole tree is small enough to hold, and otherwise
the reference density, which the tests hold equal to the program. Only `balance_row` has Monte Carlo error.
"""

import math
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial

import jax
import numpy as np
from numpyro.infer.util import log_density
from scipy.special import logsumexp

from ihlda_inference.checks.rows import Row, verdict
from ihlda_inference.checks.running import fits_program, joint_draws
from ihlda_inference.checks.significance import p_zero_mean, standard_error
from ihlda_inference.density import log_stick_target
from ihlda_inference.jit.stream import new_stream
from ihlda_inference.moves.pairs import TOPIC, choose_pair
from ihlda_inference.moves.proposal import Proposal, TreeMove, begin, prepare
from ihlda_inference.readout.conditional import token_conditional
from ihlda_inference.readout.convert import draw_from_state, paths_of_slots, state_from_draw
from ihlda_inference.state.counts import count_documents, count_tables
from ihlda_inference.state.records import State
from ihlda_inference.state.storage import apply_step
from ihlda_inference.sticks import slice as stick_slice
from ihlda_inference.tokens.gibbs import gibbs_step
from ihlda_models import reference
from ihlda_models.collapsed import collapsed_model
from ihlda_models.draw import Documents, Draw
from ihlda_models.forward import Simulator
from ihlda_models.sites import counts_from_draw, quick_jit, sites_from_draw
from ihlda_models.spec import HYPERPARAMETERS, LEVEL_HYPERPARAMETERS, ModelSpec
from ihlda_models.tree import Path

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


def _row(quantity: str, pairs: list[tuple[float, float]]) -> Row:
    """The case in which the two sides are furthest apart."""
    gaps = [abs(found - wanted) / (1 + abs(wanted)) for found, wanted in pairs]
    at = int(np.argmax(gaps))  # which takes a NaN for the largest
    found, wanted = pairs[at]
    quantity = f"{quantity}, worst of {len(pairs)}"
    return Row("ratios", quantity, found, wanted, TOLERANCE, result=verdict(gaps[at] < TOLERANCE))


def token_rows(density: Density, cases: int) -> list[Row]:
    """The Gibbs sweep's probability of each topic, and of each node's unrepresented descendants."""
    spec, pairs = density.spec, []
    for documents, draw in joint_draws(spec, cases, density.rng, LENGTHS):
        token = int(density.rng.integers(len(draw.topics)))
        unseated, topics, unrepresented = token_conditional(state_from_draw(spec, documents, draw), token)
        whole = density.complete(unseated) if density.is_program else _with_rests(spec, unseated)
        logs = {
            path: logsumexp(
                [
                    density.of_discrete(documents, each)
                    for each in _seatings(spec, documents, whole, token, path)
                ]
            )
            for path in whole.nu_gumbel
        }
        total, below = logsumexp(list(logs.values())), dict.fromkeys(topics, 0.0)
        for path, log_weight in logs.items():
            if path in topics:
                pairs.append((topics[path], math.exp(log_weight - total)))
            else:
                ancestor = next(path[:end] for end in range(len(path), -1, -1) if path[:end] in topics)
                below[ancestor] += math.exp(log_weight - total)
        pairs += [(unrepresented[path], below[path]) for path in topics]
    return [_row(f"token's topic probabilities against {density.name}", pairs)]


def lone_token_rows(spec: ModelSpec, cases: int, rng: np.random.Generator) -> list[Row]:
    """The sweep itself: with a corpus's only token removed, the base distribution alone predicts its word."""
    pairs = []
    for documents, draw in joint_draws(spec, cases, rng, (1,)):
        found = apply_step(state_from_draw(spec, documents, draw), gibbs_step)[1]["log_predictive"]
        pairs.append((math.exp(found), documents.root_base(spec.root)[documents.words[0]]))
    return [_row("sweep's probability of a lone token", pairs)]


def _with_rests(spec: ModelSpec, draw: Draw) -> Draw:
    """Adds to each node one child that takes the rest of its stick and stops.

    It stands for all the unrepresented descendants: they are empty, so they predict words alike.
    """
    draw = deepcopy(draw)
    for parent in list(draw.nu_gumbel):
        children = sum(path[:-1] == parent for path in draw.nu_gumbel if path)
        if children != spec.width_below(len(parent) + 1):
            draw.nu_gumbel[*parent, children] = draw.psi_gumbel[*parent, children] = -math.inf
    return replace(draw, discount=[*draw.discount, 0.5], theta=[*draw.theta, 1.0])


def _seatings(spec: ModelSpec, documents: Documents, draw: Draw, token: int, topic: Path) -> Iterator[Draw]:
    """Every labelled seating of one unseated token at this topic."""
    word, tables = int(documents.words[token]), dict(draw.tables)
    draw = replace(draw, topics=[*draw.topics[:token], topic, *draw.topics[token + 1 :]])
    for steps in range(len(topic), -1 if spec.root == "learned" else 0, -1):
        key = (topic[:steps], word)
        sizes = tables.get(key, [])
        for table, size in enumerate(sizes):
            yield replace(draw, tables=tables | {key: [*sizes[:table], size + 1, *sizes[table + 1 :]]})
        tables[key] = [*sizes, 1]
    yield replace(draw, tables=tables)


def stick_rows(density: Density, cases: int) -> list[Row]:
    """The compiled density, and the few terms of it that the slice sampler evaluates for each coordinate."""
    spec, rng = density.spec, density.rng
    whole: list[tuple[float, float]] = []
    local: list[tuple[float, float]] = []
    for documents, draw in joint_draws(spec, cases, rng, LENGTHS):
        path = max(draw.topics, key=len)
        draw = density.complete(draw)
        before, target = density(documents, draw), log_stick_target(state_from_draw(spec, documents, draw))
        coordinates = [
            (name, path[:end]) for name in ("nu_gumbel", "psi_gumbel") for end in range(len(path) + 1)
        ]
        for name, where in coordinates + [(name, path) for name in spec.learned]:
            if name in HYPERPARAMETERS or getattr(draw, name)[where] > -math.inf:
                moved, start, end, log_jacobian = _nudged(draw, name, where, rng.uniform(0.02, 0.2))
                change = density(documents, moved) - before if _in_support(spec, name, moved) else -math.inf
                if math.isfinite(change):
                    whole.append((log_stick_target(state_from_draw(spec, documents, moved)) - target, change))
                    state = state_from_draw(spec, documents, draw)
                    local.append((_local_change(state, name, where, start, end), change + log_jacobian))
    if not whole:
        return []
    return [
        _row(f"sticks' log density against {density.name}", whole),
        _row(f"slice sampler's conditionals against {density.name}", local),
    ]


def _in_support(spec: ModelSpec, name: str, draw: Draw) -> bool:
    return name not in HYPERPARAMETERS or bool(
        np.all(spec.prior(name).support(np.array(getattr(draw, name))))
    )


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


def forgetting_rows(spec: ModelSpec, cases: int, rng: np.random.Generator) -> list[Row]:
    """Which empty nodes the tokens leave depends on the old sticks, so the stick step must not see them."""
    simulator, pairs = Simulator(spec, rng), []
    for documents, draw in joint_draws(spec, cases, rng, (2, 1)):
        littered = simulator.extended(draw, simulator.assignments([1] * 5, given=draw).topics)
        seed, sums = int(rng.integers(2**63)), []
        for start in (littered, draw):
            state = state_from_draw(spec, documents, start)._replace(stream=new_stream(seed))
            end = draw_from_state(apply_step(state, stick_slice.slice_sticks)[0])
            sums.append(math.log(end.alpha * end.gamma) + max(end.nu_gumbel[()], -700.0))
        pairs.append((sums[0], sums[1]))
    return [_row("stick step with and without empty nodes", pairs)]


def move_rows(spec: ModelSpec, move: TreeMove, cases: int, rng: np.random.Generator) -> list[Row]:
    """The target's part of a move's acceptance ratio. `balance_row` covers the whole."""

    def choose(state: State) -> None:
        """A move's old state includes the empty node, if any, that it draws to move tokens to."""
        prepare(state)
        choose_pair(state, TOPIC)  # the place does not depend on the kind of source

    def log_target(documents: Documents, state: State) -> float:
        draw = draw_from_state(state)
        return reference.log_stick_prior(spec, draw) + reference.log_assignments(documents, draw)

    pairs = []
    for documents, draw in joint_draws(spec, cases, rng, LENGTHS):
        start = state_from_draw(spec, documents, draw, int(rng.integers(2**63)))
        old, (new, proposal) = apply_step(start, choose)[0], apply_step(start, partial(_propose, move))
        if -math.inf not in (proposal.log_target, proposal.log_proposal):
            pairs.append((proposal.log_target, log_target(documents, new) - log_target(documents, old)))
    return [_row(f"{move.name}: target ratio against reference", pairs)] if pairs else []


def _propose(move: TreeMove, state: State) -> Proposal:
    counts = prepare(state)
    begin(state)
    return move.propose(state, counts)


def balance_row(
    spec: ModelSpec, move: TreeMove, joint: Sequence[tuple[Documents, Draw]], rng: np.random.Generator
) -> Row:
    """A move's whole acceptance ratio r, from exact draws of the model.

    The reverse of a move has ratio 1/r, so detailed balance accepts as many with r > 1 as with r < 1.
    """
    up, down = np.zeros((2, len(joint)))
    for replicate, (documents, draw) in enumerate(joint):
        state = state_from_draw(spec, documents, draw, int(rng.integers(2**63)))
        proposal = apply_step(state, partial(_propose, move))[1]
        log_ratio = proposal.log_target + proposal.log_words + proposal.log_proposal
        up[replicate], down[replicate] = log_ratio > 1e-9, math.exp(log_ratio) if log_ratio < -1e-9 else 0.0
    quantity = f"{move.name}: accepted with a ratio above 1, and below"
    return Row("ratios", quantity, up.mean(), down.mean(), standard_error(up - down), p_zero_mean(up - down))
