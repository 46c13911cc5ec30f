"""From a state to a position: draws the documents' sticks and the word distributions given the tokens."""

import math

import numpy as np
from scipy.special import expit, logit

from ihlda_inference.hamiltonian.mixture import Mixture, Point, count_by_document
from ihlda_inference.hamiltonian.stable import draw_angles, draw_tilted_stable
from ihlda_inference.hamiltonian.target import LEAST_LOG_H, log_shapes
from ihlda_inference.jit.compiling import compiled
from ihlda_inference.readout.convert import get_hyperparameters
from ihlda_inference.state.records import State


def read_parameters(state: State, mixture: Mixture, slots: np.ndarray, point: Point) -> None:
    nodes, values = state.nodes[slots[mixture.sticks.node]], get_hyperparameters(state)
    point.base[:] = np.where(
        mixture.sticks.is_psi, nodes["log_psi"] - nodes["log_skip"], nodes["log_nu"] - nodes["log_pass"]
    )
    point.concentrations[:] = np.log([values["a"], values["b"]])
    point.discounts[:], point.thetas[:] = logit(values["discount"]), np.log(values["theta"])


def _log_gammas(rng: np.random.Generator, log_shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """log Gamma(shape) as x − e^y, from Gamma(shape + 1) · U^(1/shape). e^y may overflow."""
    bulk = np.log(rng.gamma(np.exp(log_shapes) + 1))
    return bulk, np.log(rng.exponential(size=log_shapes.shape)) - log_shapes


def draw_documents(
    state: State, mixture: Mixture, topics: np.ndarray, point: Point, rng: np.random.Generator
) -> None:
    """Each stick is a Beta, with the document's tokens on either side added to the shapes."""
    tokens = count_by_document(state, topics, len(mixture.parents))
    with np.errstate(divide="ignore"):
        shapes = np.logaddexp(log_shapes(mixture, point)[:, None], np.log(mixture.sticks.in_mass.T @ tokens))
    bulk, tails = _log_gammas(rng, shapes)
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


def draw_words(
    state: State, mixture: Mixture, topic_of_slot: np.ndarray, point: Point, rng: np.random.Generator
) -> bool:
    """Parents first. A word's weight is a Gamma for its tables, plus a tilted stable for all other atoms.

    Returns whether the draw is within the move's range.
    """
    first, n_topics = mixture.first_restaurant, len(mixture.parents)
    customers, tables = _count_cells(state, topic_of_slot, n_topics)
    log_h = np.tile(mixture.log_base, (n_topics + 1, 1))
    for topic in range(first, n_topics):
        level, served = mixture.levels[topic], tables[topic] > 0
        d, theta = expit(point.discounts[level]), math.exp(point.thetas[level])
        bulk, tail = _log_gammas(rng, np.log([theta / d + tables[topic].sum()]))
        log_masses = bulk - np.exp(tail) + log_h[mixture.parents[topic]]
        log_weights = draw_tilted_stable(state.stream, d, log_masses)
        bulk, tail = _log_gammas(rng, np.log((customers[topic] - d * tables[topic])[served]))
        log_weights[served] = np.logaddexp(log_weights[served], bulk - np.exp(tail))
        log_h[topic] = log_weights - np.logaddexp.reduce(log_weights)
        if not log_h[topic].min() >= LEAST_LOG_H:
            return False
        point.angles[topic - first] = draw_angles(state.stream, d, log_masses - d * log_weights)
    log_sums = rng.normal(math.log(mixture.typical_sum), 2 / mixture.typical_sum**0.5, (n_topics - first, 1))
    log_roots = (log_h[first:-1] + log_sums) / 2
    roots = np.exp(np.maximum(log_roots, -36))
    point.words[:] = np.where(log_roots < -36, log_roots, roots + np.log(-np.expm1(-roots)))
    return True
