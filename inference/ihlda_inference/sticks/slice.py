"""Slice sampling (Neal 2003) of each base stick and hyperparameter in turn, on any represented tree."""

import math

from ihlda_inference.density import (
    Histograms,
    count_documents,
    count_tables,
    log_horizontal,
    log_nu_prior,
    log_psi_prior,
    log_seating,
    log_share,
    log_vertical,
)
from ihlda_inference.jit.compiling import compiled, routine
from ihlda_inference.nodes import (
    forget_empty_nodes,
    has_free_nu,
    has_free_psi,
    next_node,
    refresh_lengths,
    refresh_tree,
    set_nu,
    set_psi,
)
from ihlda_inference.priors import (
    ALPHA,
    DISCOUNT,
    FIXED,
    GAMMA,
    NU,
    THETA,
    A,
    B,
    log_prior,
    prior_at,
)
from ihlda_inference.state import NONE, ROOT, State
from ihlda_inference.stream import integer, uniform
from ihlda_models.hyperparameters import SETTABLE

PSI = len(SETTABLE)  # the last kind of coordinate, after the hyperparameters and ν̃
MOST_STEPS_OUT = 32
WIDTH = 1.0


@routine
def nu_conditional(state: State, counts: Histograms, top: int, value: float) -> float:
    """ν̃ enters its own node's vertical term and, through R, that of every descendant."""
    set_nu(state.nodes[top], value)
    total, node = log_nu_prior(state, top), top
    while node != NONE:
        refresh_lengths(state.nodes, node)
        total += log_vertical(state, counts, node)
        node = next_node(state.nodes, node, top)
    return total


@routine
def psi_conditional(state: State, counts: Histograms, first: int, value: float) -> float:
    """ψ̃ enters φ̃ of its node and of the later siblings and, through s, the prior of all their descendants."""
    nodes, parent = state.nodes, state.nodes[first].parent
    set_psi(nodes[first], value)
    total, node = log_psi_prior(state, first), first
    while node != NONE:
        refresh_lengths(nodes, node)
        total += (
            log_share(state, counts, node) if nodes[node].parent == parent else log_psi_prior(state, node)
        )
        node = next_node(nodes, node, parent)
    return total


@routine
def concentration_conditional(state: State, counts: Histograms, kind: int, value: float) -> float:
    """For α, γ, a or b."""
    head = state.head[0]
    if kind == ALPHA:
        head.alpha = value
    elif kind == GAMMA:
        head.gamma = value
    elif kind == A:
        head.a = value
    elif kind == B:
        head.b = value
    else:
        raise ValueError("the slice step lacks this hyperparameter")
    total, node = 0.0, ROOT
    while node != NONE:
        if kind == ALPHA:
            total += log_nu_prior(state, node)
        elif kind == GAMMA:
            total += log_psi_prior(state, node)
        elif kind == A:
            total += log_vertical(state, counts, node)
        else:
            total += log_horizontal(state, counts, node)
        node = next_node(state.nodes, node, ROOT)
    return total


@routine
def level_conditional(state: State, tables: Histograms, kind: int, level: int, point: float) -> float:
    """For a level's d or log θ."""
    value, log_jacobian = (point, 0.0) if kind == DISCOUNT else (math.exp(point), point)
    prior = log_prior(prior_at(state.priors, kind, level), value)
    if prior == -math.inf:
        return prior
    if kind == DISCOUNT:
        state.levels[level].discount = value
    else:
        state.levels[level].theta = value
    return prior + log_jacobian + log_seating(state, tables, level)


@routine
def conditional(state: State, counts: Histograms, kind: int, where: int, point: float) -> float:
    """Sets one coordinate, and returns the terms of the log density that depend on it.

    `where` is a stick's node, or a level. Positive hyperparameters move on the log scale, hence the Jacobian.
    """
    if kind == NU:
        return nu_conditional(state, counts, where, point)
    if kind == PSI:
        return psi_conditional(state, counts, where, point)
    if kind in (DISCOUNT, THETA):
        return level_conditional(state, counts, kind, where, point)
    value = math.exp(point)
    prior = log_prior(prior_at(state.priors, kind, where), value)
    if prior == -math.inf:
        return prior
    return prior + point + concentration_conditional(state, counts, kind, value)


@routine
def slice_coordinate(state: State, counts: Histograms, kind: int, where: int, start: float) -> None:
    """Stepping out, then shrinkage. The last point evaluated is the one accepted, so the state holds it."""
    height = conditional(state, counts, kind, where, start) + math.log(uniform(state.stream))
    if not math.isfinite(height):
        raise FloatingPointError("the density of the current sticks and hyperparameters is not finite")
    left = start - WIDTH * uniform(state.stream)
    right = left + WIDTH
    steps_left = integer(state.stream, MOST_STEPS_OUT)
    steps_right = MOST_STEPS_OUT - 1 - steps_left
    while steps_left > 0 and conditional(state, counts, kind, where, left) > height:
        left, steps_left = left - WIDTH, steps_left - 1
    while steps_right > 0 and conditional(state, counts, kind, where, right) > height:
        right, steps_right = right + WIDTH, steps_right - 1
    while True:
        point = left + (right - left) * uniform(state.stream)
        if conditional(state, counts, kind, where, point) > height or point == start:
            return
        if point < start:
            left = point
        else:
            right = point


@compiled
def slice_represented(state: State) -> None:
    """One update of every free stick of the represented nodes, then of every learned hyperparameter."""
    refresh_tree(state)
    head, counts, tables = state.head[0], count_documents(state), count_tables(state)
    node = ROOT
    while node != NONE:
        if has_free_nu(state, node):
            slice_coordinate(state, counts, NU, node, state.nodes[node].nu_gumbel)
        if has_free_psi(state, node):
            slice_coordinate(state, counts, PSI, node, state.nodes[node].psi_gumbel)
        node = next_node(state.nodes, node, ROOT)
    for kind, value in ((ALPHA, head.alpha), (GAMMA, head.gamma), (A, head.a), (B, head.b)):
        if prior_at(state.priors, kind, 1).family != FIXED:
            slice_coordinate(state, counts, kind, 1, math.log(value))
    for level in range(1, head.n_levels + 1):
        if prior_at(state.priors, DISCOUNT, level).family != FIXED:
            slice_coordinate(state, tables, DISCOUNT, level, state.levels[level].discount)
        if prior_at(state.priors, THETA, level).family != FIXED:
            slice_coordinate(state, tables, THETA, level, math.log(state.levels[level].theta))
    refresh_tree(state)


def slice_sticks(state: State) -> None:
    """Empty nodes are forgotten first, since which ones the tokens left behind depends on the sticks."""
    forget_empty_nodes(state)
    slice_represented(state)
