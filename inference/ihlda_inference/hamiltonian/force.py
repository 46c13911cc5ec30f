"""The gradient of `log_target` and of the anchors' density, mostly in single precision.

Leapfrog steps are reversible and keep volume under any force that depends on the position alone. So an error
here costs acceptance, never exactness.
"""

import numpy as np

from ihlda_inference.hamiltonian.approximations import LEAST_PROBABILITY, vectorised
from ihlda_inference.hamiltonian.mixture import ANCHOR_SPREAD, Mixture, Point
from ihlda_inference.hamiltonian.stick_force import (
    pull_by_stick_priors,
    pull_on_documents,
    spread_masses,
)
from ihlda_inference.hamiltonian.target import log_hyperprior
from ihlda_inference.hamiltonian.word_force import normalise, pull_by_pitman_yor, pull_on_words
from ihlda_inference.hamiltonian.workspace import Workspace
from ihlda_inference.jit.compiling import allocating
from ihlda_inference.priors import DISCOUNT, THETA, A
from ihlda_inference.state import as_int


@vectorised
def _divide(counts: np.ndarray, probabilities: np.ndarray) -> None:
    for word in range(len(counts)):
        above, below = counts[word], probabilities[word]
        for i in range(len(above)):
            below[i] = above[i] / max(below[i], LEAST_PROBABILITY)


@allocating
def _hyperprior_slopes(priors: np.ndarray, kind: int, coordinates: np.ndarray, slopes: np.ndarray) -> None:
    for i in range(len(coordinates)):
        value, level = np.float64(coordinates[i]), i + 1
        slope = (
            log_hyperprior(priors, kind, level, value + 1e-6) - log_hyperprior(priors, kind, level, value)
        ) / 1e-6
        slopes[i] = slope if np.isfinite(slope) else 0.0  # outside a bounded prior's support
        kind += kind == A  # a and b share an array


@allocating
def find_force(mixture: Mixture, point: Point, force: Point, work: Workspace) -> None:
    n_topics, first = len(mixture.parents), mixture.first_restaurant
    _hyperprior_slopes(mixture.priors, as_int(A), point.concentrations, force.concentrations)
    _hyperprior_slopes(mixture.priors, as_int(DISCOUNT), point.discounts, force.discounts)
    _hyperprior_slopes(mixture.priors, as_int(THETA), point.thetas, force.thetas)
    for level, anchor in enumerate(mixture.anchors):
        force.discounts[level] += (anchor - point.discounts[level]) / ANCHOR_SPREAD**2
    pull_by_stick_priors(mixture, point, force, work)
    spread_masses(mixture, work)
    h, log_h, pulls, slopes = work.words[0], work.words[1], work.words[2], work.words[3]
    for topic in range(first, n_topics):
        work.log_sums[topic] = normalise(point.words[topic - first], h[topic], log_h[topic], slopes[topic])

    np.dot(h[:n_topics].T, work.topics[0], work.ratios)
    _divide(mixture.counts, work.ratios)
    np.dot(h[:n_topics], work.ratios, work.topics[1])
    np.dot(work.topics[0], work.ratios.T, pulls[:n_topics])

    pull_on_documents(mixture, point, force, work)
    for topic in range(n_topics):
        for word in range(h.shape[1]):
            pulls[topic, word] *= h[topic, word]
    for topic in range(n_topics - 1, first - 1, -1):
        pull_by_pitman_yor(mixture, topic, point, force, work)
        pull_on_words(mixture, topic, point, force, work)
