"""The exact density of a position, in double precision. It alone decides what is accepted."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit, gammaln, log_expit

from ihlda_inference.hamiltonian.mixture import Mixture, Point
from ihlda_inference.jit.compiling import compiled
from ihlda_inference.priors import DISCOUNT, OTHER, THETA, A, B, log_prior, prior_at

# Beyond these the density loses its digits, or the draws take long. The move neither leaves nor enters there.
LEAST_DISCOUNT, LARGEST_DISCOUNT, LARGEST_THETA, LARGEST_LOGIT = 1e-3, 0.999, 1e4, 1e8
LEAST_LOG_H = -1e8


class Words(NamedTuple):
    log_sums: np.ndarray  # [restaurant] log L, of the weights X = softplus(ξ)²
    log_jacobian: float  # of ξ → log X, up to a constant
    log_h: np.ndarray  # [topic, word] log H
    log_above: np.ndarray  # [restaurant, word] log G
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
    """[piece] log ρ₁ and log ρ₂ of the documents' Betas, (M7) and (M8)."""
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
    """[restaurant, word] log e of (H5), where e^(1 − d) = G · B(u) / H^d."""
    d, share, rest = words.discount[:, None], expit(angles), expit(-angles)
    # (H2), with each sine as its argument times a sinc. The powers of u cancel, and leave B(0).
    log_b = (
        d * np.log(np.sinc(d * share))
        + (1 - d) * np.log(np.sinc((1 - d) * share))
        - np.log(np.sinc(np.minimum(share, rest)))
        + np.maximum(angles, 0)  # past π/2, sin u is taken from π − u, which keeps its digits
    )
    log_b += d * np.log(d) + (1 - d) * np.log1p(-d)
    return (log_b + words.log_above - d * words.log_h[-len(d) :]) / (1 - d)


def gamma_shapes(words: Words) -> np.ndarray:
    """[restaurant] κ of (H5)."""
    return words.theta * (1 - words.discount) / words.discount + words.log_h.shape[1]


def _log_word_prior(mixture: Mixture, point: Point, words: Words) -> float:
    """(H18): the four terms of the last line are its four factors."""
    d, theta = words.discount, words.theta
    kappa, log_e = gamma_shapes(words), log_exponents(words, point.angles)
    constants = gammaln(theta + 1) - gammaln(theta / d + 1) + (log_e.shape[1] - 1) * np.log(d / (1 - d))
    pitman_yor = np.sum(constants + gammaln(kappa) - kappa * log_sum(log_e)) + log_e.sum()  # (H7)
    # (H14)
    free_sums = -np.sum((words.log_sums - math.log(mixture.typical_sum)) ** 2) * mixture.typical_sum / 8
    return pitman_yor + free_sums + words.log_jacobian + log_fractions(point.angles).sum()


def _log_stick_prior(mixture: Mixture, point: Point) -> float:
    """(H16) for the base tree, and (H17) for each document."""
    fractions = log_fractions(point.base)  # log v at even places, log(1 − v) at odd ones
    # log γs has no floor here: where the model's would bind, the stick is all but surely past LARGEST_LOGIT.
    log_betas = mixture.log_second_shapes + mixture.sticks.in_scale @ fractions  # log ρ₂
    base = np.sum(log_betas + np.exp(log_betas) * fractions[1::2] + mixture.first_shapes * fractions[::2])

    shapes, size = log_shapes(mixture, point), np.abs(point.documents)  # log ρ, and |ξ|
    taken, left, total = (
        shapes[::2],
        shapes[1::2],
        np.logaddexp(shapes[::2], shapes[1::2]),
    )  # ρ₁, ρ₂, their sum

    def log_gamma(log_x: np.ndarray) -> np.ndarray:
        """log Γ(x), as log Γ(x + 1) − log x, for an x that may underflow."""
        return gammaln(np.exp(log_x) + 1) - log_x

    constants = size.shape[1] * np.sum(log_gamma(total) - log_gamma(taken) - log_gamma(left))
    # ρ₁·log v + ρ₂·log(1 − v) = tails + centres, so that a tiny shape meets a huge logit on the log scale.
    of_smaller = np.where(point.documents < 0, taken[:, None], left[:, None])
    tails = np.exp(of_smaller + size) * np.expm1(-2 * size) / 2  # −ρ·sinh |ξ|
    centres = np.exp(total)[:, None] * log_expit(np.sinh(np.minimum(size, 50)))
    # The last two terms are log(2·cosh ξ).
    return base + constants + np.sum(tails + centres + size + np.log1p(np.exp(-2 * size)))


@compiled
def log_hyperprior(priors: np.ndarray, kind: int, level: int, coordinate: float) -> float:
    """With the Jacobian of its log or logit. A prior with no compiled form keeps its value in this move."""
    prior = prior_at(priors, kind, level)
    if prior.family == OTHER:
        return 0.0
    value = 1 / (1 + math.exp(-coordinate)) if kind == DISCOUNT else math.exp(coordinate)
    return log_prior(prior, value) + math.log(value * (1 - value) if kind == DISCOUNT else value)


def log_target(mixture: Mixture, point: Point) -> float:
    """The hyperparameters' priors, (H16) to (H18), and the likelihood (H15)."""
    if not in_range(point):
        return -math.inf
    hyperparameters = [(A, 1, point.concentrations[0]), (B, 1, point.concentrations[1])]
    for kind, coordinates in ((DISCOUNT, point.discounts), (THETA, point.thetas)):
        hyperparameters += [(kind, level, value) for level, value in enumerate(coordinates, start=1)]
    words, seen = read_words(mixture, point), mixture.counts > 0
    if words.log_h.min() < LEAST_LOG_H:
        return -math.inf
    with np.errstate(over="ignore", divide="ignore"):
        likelihood = mixture.counts[seen] * np.log(
            (np.exp(words.log_h).T @ topic_masses(mixture, point))[seen]
        )
        return float(
            sum(log_hyperprior(mixture.priors, *each) for each in hyperparameters)
            + _log_stick_prior(mixture, point)
            + _log_word_prior(mixture, point, words)
            + likelihood.sum()
        )
