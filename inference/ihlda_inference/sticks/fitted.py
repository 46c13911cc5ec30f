"""Beta approximations to the sticks' conditionals, computed from the counts.

They serve as the tree moves' proposals, as NUTS's mass matrix and as starting values. Only the sticks of
`touched` nodes are fitted, and the fit never looks at their current values, which is what keeps its users
exact.

A term (x)_n acts like a power of x, with the exponent (S22), and has the curvature Σ_{i<n} x²/(x + i)².
The exponents are iterated to a fixed point, and the curvature then sets the spread of the Beta (S23).
"""

import math

import numpy as np

from ihlda_inference.density import PASSES, STOPS, SUBTREES, Histograms
from ihlda_inference.jit.compiling import allocating, compiled, inline, routine
from ihlda_inference.nodes import (
    first_leaf,
    has_free_nu,
    has_free_psi,
    is_inner,
    next_node,
    next_upwards,
    refresh_lengths,
    refresh_tree,
    set_nu,
    set_psi,
)
from ihlda_inference.priors import log_psi_shape, nu_shapes
from ihlda_inference.state import NONE, ROOT, Record, State

NU_TAKE, NU_LEAVE, PSI_TAKE, PSI_LEAVE = range(4)
POWER, CURVATURE = range(2)
ROUNDS = 4
WIDENING = 0.85  # a proposal that is too wide costs less than one that is too narrow


@inline
def nu_is_fitted(state: State, node: int) -> bool:
    """That of a touched node, and that of its empty children, which a move may create or forget."""
    record = state.nodes[node]
    chosen = record.touched > 0 or (
        state.totals[node].subtree_tokens == 0 and state.nodes[record.parent].touched > 0
    )
    return chosen and has_free_nu(state, node)


@inline
def psi_is_fitted(state: State, node: int) -> bool:
    return state.nodes[state.nodes[node].parent].touched > 0 and has_free_psi(state, node)


@routine
def _power_and_curvature(counts: Histograms, histogram: int, x: float) -> tuple[float, float]:
    power = curvature = 0.0
    for i in range(counts.starts[histogram], counts.starts[histogram + 1]):
        low, high = x + 0.5, x + counts.values[i] - 0.5  # the sums from i = 1, as integrals
        power += counts.times[i] * (1 + (x * math.log(high / low) if x > 0 else 0.0))
        curvature += counts.times[i] * (1 + x * x * (high - low) / (low * high))
    return power, curvature


@routine
def _gather_evidence(state: State, counts: Histograms, evidence: np.ndarray, blind: bool) -> None:
    """evidence[slot, side of a stick, POWER or CURVATURE]; if `blind`, at x = 0."""
    nodes, head = state.nodes, state.head[0]
    node = first_leaf(nodes, ROOT)
    while node != NONE:
        record, parent = nodes[node], nodes[node].parent
        if is_inner(state, node):
            ar = 0.0 if blind else head.a * math.exp(record.log_r)
            stop = _power_and_curvature(
                counts, 3 * node + STOPS, ar * math.exp(record.log_nu) if ar > 0 else 0.0
            )
            go = _power_and_curvature(
                counts, 3 * node + PASSES, ar * math.exp(record.log_pass) if ar > 0 else 0.0
            )
            both = _power_and_curvature(counts, 3 * node + SUBTREES, ar)
            for moment in (POWER, CURVATURE):
                # 1 − ν̃ is a factor of every descendant's R, so their evidence about R counts for it too.
                from_below = evidence[node, NU_LEAVE, moment]
                evidence[parent, NU_LEAVE, moment] += from_below + max(
                    stop[moment] + go[moment] - both[moment], 0.0
                )
                evidence[node, NU_TAKE, moment], evidence[node, NU_LEAVE, moment] = (
                    stop[moment],
                    go[moment] + from_below,
                )
        if nodes[parent].touched > 0:
            b_phi = 0.0 if blind else head.b * math.exp(record.log_phi)
            share = _power_and_curvature(counts, 3 * node + SUBTREES, b_phi)
            evidence[node, PSI_TAKE, POWER], evidence[node, PSI_TAKE, CURVATURE] = share
        child = record.last_child
        while child != NONE and nodes[child].previous_sibling != NONE:
            for moment in (POWER, CURVATURE):
                later = evidence[child, PSI_TAKE, moment] + evidence[child, PSI_LEAVE, moment]
                evidence[nodes[child].previous_sibling, PSI_LEAVE, moment] = later
            child = nodes[child].previous_sibling
        node = next_upwards(nodes, node)


@inline
def _gumbel_at_mean(take: float, leave: float) -> float:
    return -math.log(math.log1p(take / leave))


@inline
def psi_shape(state: State, node: Record) -> float:
    return math.exp(log_psi_shape(state.head[0], state.nodes[node.parent]))


@routine
def _move_to_means(state: State, evidence: np.ndarray) -> None:
    node = ROOT
    while node != NONE:
        record, powers = state.nodes[node], evidence[node, :, POWER]
        if nu_is_fitted(state, node):
            first, second = nu_shapes(state, record.level)
            set_nu(record, _gumbel_at_mean(first + powers[NU_TAKE], second + powers[NU_LEAVE]))
        if psi_is_fitted(state, node):
            set_psi(
                record, _gumbel_at_mean(1 + powers[PSI_TAKE], psi_shape(state, record) + powers[PSI_LEAVE])
            )
        refresh_lengths(state.nodes, node)
        node = next_node(state.nodes, node, ROOT)


@allocating
def fit_touched_sticks(state: State, counts: Histograms) -> np.ndarray:
    """Moves the fitted sticks to the fixed point, and returns pseudo-counts [slot, side of a stick].

    As in (S23), a stick's TAKE is added to the first shape of its prior, and its LEAVE to the second.
    """
    n_slots = state.head[0].slots_used
    evidence, pseudo_counts = np.zeros((n_slots, 4, 2)), np.zeros((n_slots, 4))
    for sweep in range(ROUNDS):
        evidence.fill(0.0)
        _gather_evidence(state, counts, evidence, sweep == 0)
        _move_to_means(state, evidence)
    for slot in range(n_slots):
        for take, leave in ((NU_TAKE, NU_LEAVE), (PSI_TAKE, PSI_LEAVE)):
            m1, m2 = evidence[slot, take, POWER], evidence[slot, leave, POWER]
            v1, v2 = evidence[slot, take, CURVATURE], evidence[slot, leave, CURVATURE]
            # A Beta's curvature in logit v is m1·m2 / (m1 + m2). Scaling both exponents makes it that of the
            # factors, (m2²·v1 + m1²·v2) / (m1 + m2)². The ones guard against empty counts.
            shrink = (m2 * m2 * v1 + m1 * m1 * v2 + 1) / (m2 * m2 * m1 + m1 * m1 * m2 + 1)
            # With much evidence, a proposal should be a little wider than its target.
            shrink *= 1 - (1 - WIDENING) * (m1 + m2) / (m1 + m2 + 20)
            pseudo_counts[slot, take], pseudo_counts[slot, leave] = shrink * m1, shrink * m2
    return pseudo_counts


@routine
def touch_subtree(nodes: Record, top: int, mark: int) -> None:
    node = top
    while node != NONE:
        nodes[node].touched = mark
        node = next_node(nodes, node, top)


@compiled
def fit_all_sticks(state: State, counts: Histograms) -> np.ndarray:
    touch_subtree(state.nodes, ROOT, 1)
    pseudo_counts = fit_touched_sticks(state, counts)
    touch_subtree(state.nodes, ROOT, 0)
    refresh_tree(state)
    return pseudo_counts
