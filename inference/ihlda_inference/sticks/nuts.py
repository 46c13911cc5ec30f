"""NumPyro's NUTS on the collapsed program, as the stick step of a truncated tree."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import jax
import numpy as np

from ihlda_inference.convert import get_hyperparameters, set_hyperparameters, slots_level_by_level
from ihlda_inference.density import (
    PASSES,
    STOPS,
    SUBTREES,
    Histograms,
    count_documents,
    count_tables,
    log_seating,
)
from ihlda_inference.jit.compiling import compiled, routine
from ihlda_inference.nodes import forget_empty_nodes, refresh_tree, represent_whole_tree
from ihlda_inference.priors import DISCOUNT, NU, THETA, A, B, prior_quantiles
from ihlda_inference.state import State
from ihlda_inference.steps import FIRST_STEP_SIZE, TARGET_ACCEPTANCE, NutsInfo, Tuning
from ihlda_inference.sticks.fitted import NU_LEAVE, NU_TAKE, PSI_LEAVE, PSI_TAKE, fit_all_sticks
from ihlda_inference.sticks.program import (
    Model,
    Problem,
    Program,
    Values,
    require_standard_likelihood,
    stick_sites,
)
from ihlda_inference.sticks.slice import concentration_conditional
from ihlda_inference.storage import copy_tree
from ihlda_inference.stream import draw_seed
from ihlda_models.collapsed import Counts, Tally, collapsed_model
from ihlda_models.hyperparameters import HYPERPARAMETERS, SETTABLE
from ihlda_models.spec import ModelSpec

# The counts of a whole tree as the NumPyro program takes them, in shapes that the corpus seldom affects.


ROW_LENGTH = 16  # a row has one node, so that its logarithms are taken with vector instructions
PAGE_ROWS = 64
LEAST_PAGES, GROWTH = 64, 8
"""Each number of pages is compiled anew. The least has room for several million tokens."""


def collapsed_counts(
    spec: ModelSpec, state: State, slots: np.ndarray, documents: Histograms, tables: Histograms
) -> Counts:
    """The counts in the form (S15)."""
    inner = slots[: spec.tree.inner_size]
    chosen = [
        (documents, 3 * inner + STOPS),
        (documents, 3 * inner + PASSES),
        (documents, 3 * slots + SUBTREES),
        (tables, np.arange(1, spec.tree.depth + 1)),
    ]
    rows, pages = [_rows(source, which) for source, which in chosen], LEAST_PAGES
    while pages * PAGE_ROWS < max(map(np.sum, rows)):
        pages *= GROWTH
    stops, passes, subtrees, table_sizes = (
        _in_pages(*_tally(source, which, own_rows, pages * PAGE_ROWS))
        for (source, which), own_rows in zip(chosen, rows, strict=True)
    )
    customers, n_tables = (state.totals[name][slots].astype(float) for name in ("customers", "tables"))
    return Counts(stops, passes, subtrees, table_sizes, customers, n_tables)


def _in_pages(*arrays: np.ndarray) -> Tally:
    return Tally(*(array.reshape(-1, PAGE_ROWS, *array.shape[1:]) for array in arrays))


def _rows(source: Histograms, which: np.ndarray) -> np.ndarray:
    """How many rows each of the histograms takes."""
    ends = source.starts[which + 1]
    largest = np.where(ends > source.starts[which], np.append(0, source.values)[ends], 0)
    return -(-largest // ROW_LENGTH)


@compiled
def _tally(
    source: Histograms, which: np.ndarray, rows: np.ndarray, room: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Going down through each histogram, `above` is how many of its counts exceed `j`: the i of (S15)."""
    where, first = np.zeros(room, np.int32), np.zeros(room, np.int32)
    times, start = np.zeros((room, ROW_LENGTH), np.int32), 0
    for owner in range(len(which)):
        for row in range(rows[owner]):
            where[start + row], first[start + row] = owner, row * ROW_LENGTH
        above, i = 0, source.starts[which[owner] + 1] - 1
        for j in range(rows[owner] * ROW_LENGTH - 1, -1, -1):
            if i >= source.starts[which[owner]] and source.values[i] > j:
                above, i = above + source.times[i], i - 1
            times[start + j // ROW_LENGTH, j % ROW_LENGTH] = above
        start += rows[owner]
    return where, first, times


# NUTS's diagonal mass matrix, from the current counts.
#
# A mass matrix adapted once would be wrong as soon as a move reorders the topics. This one is a function of
# the discrete state and of reference hyperparameters, never of the point that NUTS starts from, so the step
# stays exact.


GUMBEL_VARIANCE = math.pi**2 / 6
NUDGE = 0.05
DISCOUNT_NUDGE = 1e-4
NEWTON_STEPS = 2


class Curvatures(NamedTuple):
    """Of the log-likelihood, along the coordinates of (S17)."""

    a: float
    b: float
    discount: np.ndarray  # [level]
    theta: np.ndarray  # [level]


def stick_variances(take: np.ndarray, leave: np.ndarray) -> np.ndarray:
    """(S19): of Beta(1 + take, leave) in the Gumbel coordinate; the prior's if no token passes."""
    first, second = 1 + take, np.maximum(leave, 1e-3)  # ρ₁ and ρ₂
    variance = first / (second * np.log1p(first / second) ** 2 * (first + second))
    return np.where(leave > 0, np.minimum(variance, GUMBEL_VARIANCE), GUMBEL_VARIANCE)


@routine
def _log_likelihood(state: State, counts: Histograms, kind: int, level: int, value: float) -> float:
    if kind == DISCOUNT:
        state.levels[level].discount = value
    elif kind == THETA:
        state.levels[level].theta = value
    else:
        return concentration_conditional(state, counts, kind, value)
    return log_seating(state, counts, level)


@routine
def _curvature(state: State, counts: Histograms, kind: int, level: int, value: float) -> float:
    """The curvature in (S20): of the log-likelihood, along the log of the value."""
    total = 0.0
    for nudge, weight in ((NUDGE, 1.0), (-NUDGE, 1.0), (0.0, -2.0)):  # 0 last, which restores the value
        total += weight * _log_likelihood(state, counts, kind, level, value * math.exp(nudge))
    return abs(total) / (NUDGE * NUDGE)


@routine
def _discount_curvature(state: State, tables: Histograms, level: int) -> float:
    """Along the logit of d. Near 0 that grows as d², so a reference from warm-up soon understates it.

    Instead Newton's method finds the d that the tables favour, and the curvature is taken two standard
    deviations from there towards ½.
    """
    d, curvature, h = state.levels[level].discount, 0.0, DISCOUNT_NUDGE
    for _ in range(NEWTON_STEPS):
        d = min(max(d, 2 * h), 1 - 2 * h)
        below = _log_likelihood(state, tables, DISCOUNT, level, d - h)
        above = _log_likelihood(state, tables, DISCOUNT, level, d + h)
        curvature = abs(below + above - 2 * _log_likelihood(state, tables, DISCOUNT, level, d)) / (h * h)
        d += (above - below) / (2 * h) / (curvature + 1)
    d = min(max(min(d, 1 - d), 0.0) + 2 / math.sqrt(curvature + 1), 0.5)
    return curvature * (d * (1 - d)) ** 2


@compiled
def hyperparameter_curvatures(state: State, counts: Histograms, tables: Histograms) -> Curvatures:
    """At the state's own sticks and hyperparameters."""
    head = state.head[0]
    discount, theta = np.empty(head.n_levels), np.empty(head.n_levels)
    for level in range(1, head.n_levels + 1):
        theta[level - 1] = _curvature(state, tables, THETA, level, state.levels[level].theta)
        discount[level - 1] = _discount_curvature(state, tables, level)
    a, b = _curvature(state, counts, A, 0, head.a), _curvature(state, counts, B, 0, head.b)
    return Curvatures(a, b, discount, theta)


# The NUTS stick step: carries the state to the NumPyro program and back.
#
# See "By NUTS" in `inference/README.md`, which has the equations.


CAUTION, FEW_TOKENS = 0.25, 40_000
"""With few tokens a chain roams far from the states of warm-up, so kept draws take this share of the step."""


def adapt_step_size(tuning: Tuning, acceptance: float, target: float, last: bool) -> Tuning:
    """Dual averaging, as in (S21). The mass matrix scales steps to about 1, which caps them."""
    t = tuning.updates + 1
    shortfall = tuning.mean_shortfall + (target - acceptance - tuning.mean_shortfall) / (t + 10)
    log_step = min(math.log(FIRST_STEP_SIZE) - math.sqrt(t) / 0.1 * shortfall, 0.0)
    averaged = tuning.averaged_log_step + (log_step - tuning.averaged_log_step) * t**-0.75
    step_size = math.exp(averaged if last else log_step)
    return tuning._replace(
        step_size=step_size, averaged_log_step=averaged, mean_shortfall=shortfall, updates=t
    )


@lru_cache(maxsize=16)
def _shared_program(model: Model, widths: tuple[int, ...], scaling: str, fixed: Any, priors: Any) -> Program:
    return Program(model, ModelSpec(len(widths) + 1, widths, scaling, fixed=dict(fixed), priors=dict(priors)))


class NutsStep:
    """Updates all sticks and hyperparameters of a truncated tree at once."""

    def __init__(
        self,
        spec: ModelSpec,
        model: Model | None = None,
        n_tokens: float = math.inf,
        target_accept: float = TARGET_ACCEPTANCE,
    ) -> None:
        self.caution, self.target_accept = CAUTION if n_tokens < FEW_TOKENS else 1.0, target_accept
        self.spec, self.is_variant = spec, model is not None
        if model is None:  # so that fits of one specification compile once
            settings = tuple(spec.fixed.items()), tuple(spec.priors.items())
            self.program = _shared_program(collapsed_model, spec.tree.widths, spec.scaling, *settings)
            self.latent_sites = [*spec.learned, *self.program.stick_sites]
        else:
            self.program = Program(model, spec)
            self.latent_sites = self.program.latent_sites
            require_standard_likelihood(self.program)
        self.medians, self.prior_precisions = dict(spec.held), dict.fromkeys(HYPERPARAMETERS, 1.0)
        for name in spec.learned:
            values = prior_quantiles(spec, name)
            self.medians[name] = np.median(values, axis=0)
            unconstrained = np.log(values / (1 - values) if SETTABLE[name].is_probability else values)
            self.prior_precisions[name] = 1 / np.var(unconstrained, axis=0)

    def enter(self, state: State) -> Values:
        """Makes a starting state legal for a variant program. Returns the values of the added sites."""
        if not self.is_variant:
            return {}
        trace, current = self.program.first_trace, get_hyperparameters(state)
        for name in HYPERPARAMETERS:
            with jax.enable_x64(True):
                legal = name in self.latent_sites and np.all(trace[name]["fn"].support(current[name]))
            if not legal:
                set_hyperparameters(state, {name: np.asarray(trace[name]["value"])})
        represent_whole_tree(state)
        refresh_tree(state)
        known = {*HYPERPARAMETERS, *self.program.stick_sites}
        return {
            name: np.asarray(trace[name]["value"], float) for name in self.latent_sites if name not in known
        }

    def __call__(
        self, state: State, tuning: Tuning, extra: Values, warmup_left: int
    ) -> tuple[Tuning, Values, NutsInfo | None]:
        if not self.latent_sites:
            return tuning, extra, None
        if not self.is_variant:  # compiled code cannot draw from a variant's prior, so that tree stays whole
            forget_empty_nodes(state)
            represent_whole_tree(state)
        problem = self.pose(state, tuning, extra)
        step_size = tuning.step_size * (1.0 if warmup_left > 0 else self.caution)
        values, info = self.program.transition(problem, step_size, draw_seed(state.stream))
        self.write(state, values)
        if warmup_left > 0:
            reference = {name: value.tolist() for name, value in get_hyperparameters(state).items()}
            tuning = adapt_step_size(tuning, info.acceptance_rate, self.target_accept, last=warmup_left == 1)
            tuning = tuning._replace(reference=reference)
        return tuning, {name: values[name] for name in extra}, info

    def pose(self, state: State, tuning: Tuning, extra: Values) -> Problem:
        """Reads a state whose tree is whole."""
        slots, documents, tables = slots_level_by_level(state), count_documents(state), count_tables(state)
        counts = collapsed_counts(self.spec, state, slots, documents, tables)
        values = get_hyperparameters(state) | extra | _read_sticks(state, slots, self.program.stick_sites)
        centred, variances = self._geometry(state, slots, documents, tables, tuning)
        return Problem({name: values[name] for name in self.latent_sites}, centred, variances, counts)

    def write(self, state: State, values: Values) -> None:
        set_hyperparameters(state, values)
        slots = slots_level_by_level(state)
        for name, (nodes, _) in self.program.stick_sites.items():
            state.nodes[_field(name)][slots[nodes]] = values[name].ravel()
        refresh_tree(state)

    def _geometry(
        self, state: State, slots: np.ndarray, documents: Histograms, tables: Histograms, tuning: Tuning
    ) -> tuple[Values, Values]:
        """Which sticks some token passes, and so are centred in (S16); and the inverse masses.

        The copy's hyperparameters and sticks are all replaced, so neither result depends on NUTS's start.
        """
        scratch = copy_tree(state)
        set_hyperparameters(scratch, tuning.reference or self.medians)
        pseudo_counts = fit_all_sticks(scratch, documents)[slots]
        curvatures: Values = dict.fromkeys(HYPERPARAMETERS, 0.0)
        curvatures |= hyperparameter_curvatures(scratch, documents, tables)._asdict()
        centred, variances = {}, {}
        for name, (nodes, shape) in self.program.stick_sites.items():
            sides = [NU_TAKE, NU_LEAVE] if name == "nu_gumbel" else [PSI_TAKE, PSI_LEAVE]
            take, leave = pseudo_counts[nodes][:, sides].T
            centred[name] = (leave > 0).reshape(shape)
            # Only a stick that some token reaches says anything of its concentration.
            curvatures["alpha" if name == "nu_gumbel" else "gamma"] += np.count_nonzero(take + leave)
            if name == "nu_gumbel" and not self.spec.uses_alpha:  # a prior of (M6) may outweigh the counts
                priors = state.priors[NU, self.spec.tree.levels[nodes] - 1]
                # `stick_variances` adds the 1 back.
                take, leave = take + priors["first"] - 1, leave + priors["second"]
            variances[name] = stick_variances(take, leave).reshape(shape)  # (S19)
        variances |= {
            name: 1 / (self.prior_precisions[name] + curvatures[name]) for name in curvatures
        }  # (S20)
        return centred, variances


def base_tree_sites(spec: ModelSpec, state: State) -> Values:
    """The values of the programs' sites of free sticks, from a state whose tree is whole."""
    return _read_sticks(state, slots_level_by_level(state), stick_sites(spec))


def _read_sticks(state: State, slots: np.ndarray, sites: Values) -> Values:
    return {
        name: state.nodes[_field(name)][slots[nodes]].reshape(shape) for name, (nodes, shape) in sites.items()
    }


def _field(site: str) -> str:
    return "nu_gumbel" if site == "nu_gumbel" else "psi_gumbel"
