"""The exact density of a position, in double precision. It alone decides what is accepted."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit, gammaln, log_expit

from ihlda_inference.hamiltonian.mixture import Mixture, Point
from ihlda_inference.jit.compiling import compiled
from ihlda_inference.state.hyperpriors import DISCOUNT, OTHER, THETA, A, B, log_prior

# Beyond these the density loses its digits, or the draws take long. The move neither leaves nor enters there.
LEAST_DISCOUNT, LARGEST_DISCOUNT, LARGEST_THETA, LARGEST_LOGIT = 1e-3, 0.999, 1e4, 1e8
LEAST_LOG_H = -1e8


class Words(NamedTuple):
    log_sums: np.ndarray  # [restaurant] of the weights softplus(x)²
    log_jacobian: float  # of x → log weight
    log_h: np.ndarray  # [topic, word]
    log_above: np.ndarray  # [restaurant, word] its base distribution
    discount: np.ndarray  # [restaurant]
    theta: np.ndarray  # [restaurant]


def in_range(point: Point) -> bool:
    discounts = expit(point.discounts)
    return bool(
        np.all((discounts > LEAST_DISCOUNT) & (discounts < LARGEST_DISCOUNT))
        and np.all(point.thetas < math.log(LARGEST_THETA))
        and np.all(np.abs(point.base) < LARGEST_LOGIT)
    )


def log_sum(values: np.ndarray) -> np.ndarray:
    """Of each row. Plain NumPy, to spare small arrays the argument handling of SciPy's `logsumexp`."""
    largest = values.max(axis=1)
    return largest + np.log(np.exp(values - largest[:, None]).sum(axis=1))


def log_softplus(x: np.ndarray) -> np.ndarray:
    return np.where(x < -36, x, np.log(np.logaddexp(0, np.maximum(x, -36))))


def log_fractions(logits: np.ndarray) -> np.ndarray:
    """[piece, …] log v and log(1 − v) of each stick."""
    return log_expit(np.stack([logits, -logits], axis=1)).reshape(-1, *logits.shape[1:])


def log_shapes(mixture: Mixture, point: Point) -> np.ndarray:
    """[piece] The shapes of the documents' Betas: aRν̃ and aR(1 − ν̃), or bφ̃ and b times the rest."""
    concentrations = point.concentrations[mixture.sticks.is_psi.astype(int)]
    return np.repeat(concentrations, 2) + mixture.sticks.in_shape @ log_fractions(point.base)


def topic_masses(mixture: Mixture, point: Point) -> np.ndarray:
    """[topic, document] π."""
    return np.exp(mixture.sticks.in_mass @ log_fractions(np.sinh(np.clip(point.documents, -50, 50))))


def read_words(mixture: Mixture, point: Point) -> Words:
    first, log_roots = mixture.first_restaurant, log_softplus(point.words)
    log_sums = log_sum(2 * log_roots)
    log_h = np.vstack([*[mixture.log_base] * first, 2 * log_roots - log_sums[:, None]])
    log_above = np.vstack([log_h, mixture.log_base])[mixture.parents[first:]]
    levels, log_jacobian = mixture.levels[first:], float(np.sum(log_expit(point.words) - log_roots))
    return Words(
        log_sums, log_jacobian, log_h, log_above, expit(point.discounts)[levels], np.exp(point.thetas)[levels]
    )


def log_exponents(words: Words, angles: np.ndarray) -> np.ndarray:
    """[restaurant, word] log e, where e^(1 − d) = B(u) · p / H^d, and B is Zolotarev's function."""
    d, share, rest = words.discount[:, None], expit(angles), expit(-angles)
    log_b = (
        d * np.log(np.sinc(d * share))
        + (1 - d) * np.log(np.sinc((1 - d) * share))
        - np.log(np.sinc(np.minimum(share, rest)))
        + np.maximum(angles, 0)  # past π/2, sin u is taken from π − u, which keeps its digits
    )
    log_b += d * np.log(d) + (1 - d) * np.log1p(-d)
    return (log_b + words.log_above - d * words.log_h[-len(d) :]) / (1 - d)


def gamma_shapes(words: Words) -> np.ndarray:
    """[restaurant] κ."""
    return words.theta * (1 - words.discount) / words.discount + words.log_h.shape[1]


def _log_word_prior(mixture: Mixture, point: Point, words: Words) -> float:
    d, theta = words.discount, words.theta
    kappa, log_e = gamma_shapes(words), log_exponents(words, point.angles)
    constants = gammaln(theta + 1) - gammaln(theta / d + 1) + (log_e.shape[1] - 1) * np.log(d / (1 - d))
    pitman_yor = np.sum(constants + gammaln(kappa) - kappa * log_sum(log_e)) + log_e.sum()
    free_sums = -np.sum((words.log_sums - math.log(mixture.typical_sum)) ** 2) * mixture.typical_sum / 8
    return pitman_yor + free_sums + words.log_jacobian + log_fractions(point.angles).sum()


def _log_stick_prior(mixture: Mixture, point: Point) -> float:
    fractions = log_fractions(point.base)
    log_betas = mixture.log_prior_shapes + mixture.sticks.in_scale @ fractions
    base = np.sum(log_betas + np.exp(log_betas) * fractions[1::2] + fractions[::2])

    shapes, size = log_shapes(mixture, point), np.abs(point.documents)
    taken, left, total = shapes[::2], shapes[1::2], np.logaddexp(shapes[::2], shapes[1::2])

    def log_gamma(log_x: np.ndarray) -> np.ndarray:
        return gammaln(np.exp(log_x) + 1) - log_x

    constants = size.shape[1] * np.sum(log_gamma(total) - log_gamma(taken) - log_gamma(left))
    # A·log v + B·log(1 − v), split so that a tiny shape meets a huge logit on the log scale.
    of_smaller = np.where(point.documents < 0, taken[:, None], left[:, None])
    tails = np.exp(of_smaller + size) * np.expm1(-2 * size) / 2
    centres = np.exp(total)[:, None] * log_expit(np.sinh(np.minimum(size, 50)))
    return base + constants + np.sum(tails + centres + size + np.log1p(np.exp(-2 * size)))


@compiled
def log_hyperprior(priors: np.ndarray, kind: int, coordinate: float) -> float:
    """With the Jacobian of its log or logit. A prior with no compiled form keeps its value in this move."""
    if priors[kind].family == OTHER:
        return 0.0
    value = 1 / (1 + math.exp(-coordinate)) if kind == DISCOUNT else math.exp(coordinate)
    return log_prior(priors[kind], value) + math.log(value * (1 - value) if kind == DISCOUNT else value)


def log_target(mixture: Mixture, point: Point) -> float:
    if not in_range(point):
        return -math.inf
    hyperparameters = [(A, point.concentrations[0]), (B, point.concentrations[1])]
    hyperparameters += [(DISCOUNT, d) for d in point.discounts] + [(THETA, theta) for theta in point.thetas]
    words, seen = read_words(mixture, point), mixture.counts > 0
    if words.log_h.min() < LEAST_LOG_H:
        return -math.inf
    with np.errstate(over="ignore", divide="ignore"):
        likelihood = mixture.counts[seen] * np.log(
            (np.exp(words.log_h).T @ topic_masses(mixture, point))[seen]
        )
        return float(
            sum(log_hyperprior(mixture.priors, kind, value) for kind, value in hyperparameters)
            + _log_stick_prior(mixture, point)
            + _log_word_prior(mixture, point, words)
            + likelihood.sum()
        )
