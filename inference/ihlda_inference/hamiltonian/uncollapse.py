"""From a state to a position: draws the documents' sticks and the word distributions given the tokens."""

import math

import numpy as np
from scipy.special import expit, logit

from ihlda_inference.convert import get_hyperparameters
from ihlda_inference.hamiltonian.mixture import Mixture, Point, count_by_document
from ihlda_inference.hamiltonian.stable import draw_angles, draw_tilted_stable
from ihlda_inference.hamiltonian.target import LEAST_LOG_H, log_shapes
from ihlda_inference.hamiltonian.variates import gumbels, log_gamma_variates, normals
from ihlda_inference.jit.compiling import compiled
from ihlda_inference.state import State


def read_parameters(state: State, mixture: Mixture, slots: np.ndarray, point: Point) -> None:
    nodes, values = state.nodes[slots[mixture.sticks.node]], get_hyperparameters(state)
    point.base[:] = np.where(
        mixture.sticks.is_psi, nodes["log_psi"] - nodes["log_skip"], nodes["log_nu"] - nodes["log_pass"]
    )
    point.concentrations[:] = np.log([values["a"], values["b"]])
    point.discounts[:], point.thetas[:] = logit(values["discount"]), np.log(values["theta"])


def draw_documents(state: State, mixture: Mixture, topics: np.ndarray, point: Point) -> None:
    """(H10). A stick's logit is the difference of the logs of two Gammas, one for each of its pieces."""
    tokens = count_by_document(state, topics, len(mixture.parents))
    with np.errstate(divide="ignore"):
        logs = np.logaddexp(log_shapes(mixture, point)[:, None], np.log(mixture.sticks.in_mass.T @ tokens))
    # A shape ρ may underflow, so log Gamma(ρ) = log Gamma(ρ + 1) − Exponential / ρ is kept as bulk − e^tail.
    bulk = log_gamma_variates(state.stream, np.exp(logs).ravel() + 1).reshape(logs.shape)
    tails = -gumbels(state.stream, logs.size).reshape(logs.shape) - logs
    excess = np.maximum(np.maximum(tails[::2], tails[1::2]) - 100, 0)  # there, asinh is a log
    logits = bulk[::2] - bulk[1::2] - np.exp(tails[::2] - excess) + np.exp(tails[1::2] - excess)
    point.documents[:] = np.arcsinh(logits) + np.sign(logits) * excess


@compiled
def _count_cells(state: State, topic_of_slot: np.ndarray, n_topics: int) -> np.ndarray:
    """[2, topic, word] customers and tables."""
    counts = np.zeros((2, n_topics, len(state.rows)))
    for word, row in enumerate(state.rows):
        for cell in state.cells[row.start : row.start + row.length]:
            counts[0, topic_of_slot[cell.node], word] = cell.customers
            counts[1, topic_of_slot[cell.node], word] = cell.tables
    return counts


def draw_words(state: State, mixture: Mixture, topic_of_slot: np.ndarray, point: Point) -> bool:
    """(H11) to (H14), parents first. Returns whether the draw is within the move's range."""
    first, n_topics, stream = mixture.first_restaurant, len(mixture.parents), state.stream
    customers, tables = _count_cells(state, topic_of_slot, n_topics)
    log_h = np.tile(mixture.log_base, (n_topics + 1, 1))  # the last row is the root's G
    for topic in range(first, n_topics):
        level, served = mixture.levels[topic], tables[topic] > 0
        d, theta = expit(point.discounts[level]), math.exp(point.thetas[level])
        log_m = log_gamma_variates(stream, np.array([theta / d + tables[topic].sum()]))  # (H11)
        log_masses = log_m + log_h[mixture.parents[topic]]
        log_weights = draw_tilted_stable(stream, d, log_masses)  # (H12): log λS
        of_tables = log_gamma_variates(stream, (customers[topic] - d * tables[topic])[served])
        log_weights[served] = np.logaddexp(log_weights[served], of_tables)
        log_h[topic] = log_weights - np.logaddexp.reduce(log_weights)
        if not log_h[topic].min() >= LEAST_LOG_H:
            return False
        point.angles[topic - first] = draw_angles(stream, d, log_masses - d * log_weights)  # (H13)
    spread = 2 / mixture.typical_sum**0.5
    log_sums = math.log(mixture.typical_sum) + spread * normals(stream, n_topics - first)[:, None]  # (H14)
    # ξ = softplus⁻¹(√X), with X = L·H
    log_roots = (log_h[first:-1] + log_sums) / 2
    roots = np.exp(np.maximum(log_roots, -36))
    point.words[:] = np.where(log_roots < -36, log_roots, roots + np.log(-np.expm1(-roots)))
    return True
