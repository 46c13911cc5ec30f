"""The force on the word weights, their angles, d and θ."""

import math

import numpy as np

from ihlda_inference.hamiltonian.approximations import (
    HALF,
    ONE,
    TWO,
    ZERO,
    digamma,
    exp,
    f32,
    log,
    logistic,
    sine_remainder,
    vectorised,
)
from ihlda_inference.hamiltonian.mixture import Mixture, Point
from ihlda_inference.hamiltonian.workspace import Workspace

LEAST_ROOT = f32(-15)  # below it, softplus is exp


@vectorised
def normalise(x: np.ndarray, h: np.ndarray, log_h: np.ndarray, slopes: np.ndarray) -> float:
    """Fills H from the weights softplus(x)², and returns the log of their sum."""
    total = ZERO
    for i in range(len(x)):
        slopes[i], _, centre = logistic(max(x[i], LEAST_ROOT))
        h[i] = max(x[i], ZERO) + centre
    for i in range(len(x)):
        root = h[i]
        h[i], slopes[i] = root * root, TWO * slopes[i] / root
        log_h[i] = TWO * (log(root) + min(x[i] - LEAST_ROOT, ZERO))
        total += root * root
    log_total = f32(math.log(total))
    for i in range(len(x)):
        h[i], log_h[i] = h[i] / total, log_h[i] - log_total
    return log_total


@vectorised
def _zolotarev(
    angles: np.ndarray, d: float, log_growth: np.ndarray, by_angle: np.ndarray, by_d: np.ndarray
) -> None:
    """log B(u) − log B(0), and its slopes."""
    c = ONE - d
    for i in range(len(angles)):
        x, rest, centre = logistic(angles[i])
        first, first_slope = sine_remainder(d * x)
        second, second_slope = sine_remainder(c * x)
        whole, whole_slope = sine_remainder(x)
        first_rest, second_rest = c + d * rest, d + c * rest
        first, first_slope = first + log(first_rest), first_slope - ONE / first_rest
        second, second_slope = second + log(second_rest), second_slope - ONE / second_rest
        log_growth[i] = d * first + c * second - whole + max(angles[i], ZERO) + centre
        by_angle[i] = x * rest * (d * d * first_slope + c * c * second_slope - whole_slope) + x
        by_d[i] = first - second + x * (d * first_slope - c * second_slope)


@vectorised
def pull_by_pitman_yor(mixture: Mixture, topic: int, point: Point, force: Point, work: Workspace) -> None:
    """e is taken without B(0), which cancels from Π e / (Σ e)^V and is added back for the rest of κ."""
    level, parent, row = mixture.levels[topic], mixture.parents[topic], topic - mixture.first_restaurant
    d, theta = 1 / (1 + math.exp(-1.0 * point.discounts[level])), math.exp(1.0 * point.thetas[level])
    log_e, e, pulls = work.exponents[0], work.exponents[1], work.exponents[2]
    by_angle, by_d = work.exponents[3], work.exponents[4]
    angles, angle_force = point.angles[row], force.angles[row]
    log_h, log_above = work.words[1, topic], work.words[1, parent]
    own, above = work.words[2, topic], work.words[2, parent]
    n_words, index, power = len(e), f32(d), f32(1 / (1 - d))
    _zolotarev(angles, index, log_e, by_angle, by_d)
    total, of_d = 0.0, ZERO
    for i in range(n_words):
        log_e[i] = (log_e[i] + log_above[i] - index * log_h[i]) * power
        e[i] = exp(log_e[i])
    for i in range(n_words):
        total += e[i]
    kappa = theta * (1 - d) / d + n_words
    weight = f32(kappa / total)
    # ∂ log (H7) / ∂ log e_w = 1 − κ·e_w / Σe, and `power` carries that on to log G and log B.
    for i in range(n_words):
        pulls[i] = (ONE - weight * e[i]) * power
        of_d += pulls[i] * (by_d[i] - log_h[i] + log_e[i])
    for i in range(n_words):
        own[i] -= index * pulls[i]
        above[i] += pulls[i]
    for i in range(n_words):
        share, rest, _ = logistic(angles[i])
        angle_force[i] = pulls[i] * by_angle[i] + rest - share
    # ∂ log (H7) / ∂ log θ, and then ∂ log (H7) / ∂ logit d
    of_kappa, of_ratio = digamma(kappa) - math.log(total), digamma(theta / d + 1)
    log_b = d * math.log(d) + (1 - d) * math.log1p(-d)
    force.thetas[level] += theta * (digamma(theta + 1) + ((1 - d) * of_kappa - of_ratio - log_b) / d)
    of_d += theta * (of_ratio - of_kappa + math.log1p(-d)) / (d * d)
    force.discounts[level] += of_d * d * (1 - d) + n_words - 1


@vectorised
def pull_on_words(mixture: Mixture, topic: int, point: Point, force: Point, work: Workspace) -> None:
    """Through the normalisation, with the prior of the weights' sum and the Jacobian."""
    h, pulls, slopes = work.words[0, topic], work.words[2, topic], work.words[3, topic]
    row = topic - mixture.first_restaurant
    x, result = point.words[row], force.words[row]
    total = f32((work.log_sums[topic] - math.log(mixture.typical_sum)) * mixture.typical_sum / 4)
    for i in range(len(x)):
        total += pulls[i]
    for i in range(len(x)):
        result[i] = slopes[i] * (pulls[i] - h[i] * total - HALF) + ONE / (ONE + exp(x[i]))
