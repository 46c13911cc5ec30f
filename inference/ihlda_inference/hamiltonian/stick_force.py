"""The force on the documents' sticks, the base sticks, a and b."""

import math

import numpy as np

from ihlda_inference.hamiltonian.approximations import (
    HALF,
    LEAST_PROBABILITY,
    ONE,
    ZERO,
    digamma,
    exp,
    f32,
    logistic,
    vectorised,
)
from ihlda_inference.hamiltonian.mixture import Mixture, Point
from ihlda_inference.hamiltonian.workspace import Workspace


@vectorised
def _break_in_documents(
    x: np.ndarray,
    force: np.ndarray,
    fractions: np.ndarray,
    slopes: np.ndarray,
    log_rho1: float,
    log_rho2: float,
) -> tuple[float, float]:
    """One stick's (H17), with x for ξ.

    Fills the fractions and slopes, and returns the pulls on the two shapes.
    """
    rho1, rho2, taken, left = math.exp(log_rho1), math.exp(log_rho2), fractions[0], fractions[1]
    both, tails1, tails2, centres = f32(rho1 + rho2), ZERO, ZERO, ZERO
    for i in range(len(x)):
        small, positive = exp(-abs(x[i])), x[i] > ZERO
        tail = HALF * exp(abs(x[i]) + (f32(log_rho2) if positive else f32(log_rho1)))
        outwards = (ONE - small * small) / (ONE + small * small) - tail * (ONE + small * small)
        force[i], slopes[i] = (outwards if positive else -outwards), small
        tail *= ONE - small * small
        tails1, tails2 = tails1 + (ZERO if positive else tail), tails2 + (tail if positive else ZERO)
    for i in range(len(x)):
        small = max(slopes[i], f32(0.01))  # past a logit of 50, v is 0 or 1
        large = ONE / small
        taken[i], slopes[i] = HALF * (large - small if x[i] > ZERO else small - large), HALF * (large + small)
    for i in range(len(x)):
        taken[i], left[i], centre = logistic(taken[i])
        centres += centre
    for i in range(len(x)):
        force[i] += both * slopes[i] * (left[i] if x[i] > ZERO else -taken[i])
    # ∂ log (H17) / ∂ log ρ = ρ·[digamma(ρ₁ + ρ₂) − digamma(ρ) + log of its fraction], summed over documents
    share, common = 1 / (1 + math.exp(min(log_rho2 - log_rho1, 50.0))), digamma(rho1 + rho2 + 1)
    return (
        len(x) * (rho1 * (common - digamma(rho1 + 1)) + 1 - share) - tails1 - rho1 * centres,
        len(x) * (rho2 * (common - digamma(rho2 + 1)) + share) - tails2 - rho2 * centres,
    )


@vectorised
def pull_by_stick_priors(mixture: Mixture, point: Point, force: Point, work: Workspace) -> None:
    sticks, logs, pulls = mixture.sticks, work.base[0], work.base[1]
    for stick, logit in enumerate(point.base):
        centre = math.log1p(math.exp(-abs(logit)))
        logs[2 * stick], logs[2 * stick + 1] = min(logit, 0.0) - centre, min(-logit, 0.0) - centre
        pulls[2 * stick], pulls[2 * stick + 1] = mixture.first_shapes[stick], 0.0
    for stick in range(len(point.base)):
        taken, left, kind = 2 * stick, 2 * stick + 1, int(sticks.is_psi[stick])
        log_total, log_beta = point.concentrations[kind], mixture.log_second_shapes[stick]
        for piece in range(taken):
            log_total += sticks.in_shape[taken, piece] * logs[piece]
            log_beta += sticks.in_scale[stick, piece] * logs[piece]
        log_a, log_b, beta = log_total + logs[taken], log_total + logs[left], math.exp(log_beta)
        on_taken, on_left = _break_in_documents(
            point.documents[stick],
            force.documents[stick],
            work.pieces[0][taken:],
            work.slopes[stick],
            log_a,
            log_b,
        )
        force.concentrations[kind] += on_taken + on_left
        pulls[taken] += on_taken
        pulls[left] += on_left + beta
        for piece in range(taken):
            pulls[piece] += sticks.in_shape[taken, piece] * (on_taken + on_left)
            pulls[piece] += sticks.in_scale[stick, piece] * (1 + beta * logs[left])
    for stick in range(len(point.base)):
        taken, left = 2 * stick, 2 * stick + 1
        force.base[stick] = pulls[taken] * math.exp(logs[left]) - pulls[left] * math.exp(logs[taken])


@vectorised
def _multiply(first: np.ndarray, second: np.ndarray, product: np.ndarray) -> None:
    for i in range(len(product)):
        product[i] = first[i] * second[i]


@vectorised
def spread_masses(mixture: Mixture, work: Workspace) -> None:
    fractions, masses = work.pieces[0], work.pieces[1]
    for piece in range(len(masses) - 1):
        above, fraction, mass = masses[mixture.sticks.source[piece // 2]], fractions[piece], masses[piece]
        for i in range(len(mass)):
            mass[i] = max(above[i] * fraction[i], LEAST_PROBABILITY)
    for topic, piece in enumerate(mixture.sticks.topic_piece):
        _multiply(masses[piece], masses[-1], work.topics[0, topic])


@vectorised
def pull_on_documents(mixture: Mixture, point: Point, force: Point, work: Workspace) -> None:
    """Carries the likelihood's pulls from the topics back through the sticks."""
    fractions, pulls = work.pieces[0], work.pieces[2]
    for topic, piece in enumerate(mixture.sticks.topic_piece):
        _multiply(work.topics[0, topic], work.topics[1, topic], pulls[piece])
    for stick in range(len(point.base) - 1, -1, -1):
        slopes, total, above = work.slopes[stick], force.documents[stick], pulls[mixture.sticks.source[stick]]
        v, rest = fractions[2 * stick], fractions[2 * stick + 1]
        taken, left = pulls[2 * stick], pulls[2 * stick + 1]
        for i in range(len(total)):
            above[i] = taken[i] + left[i]
        for i in range(len(total)):
            total[i] += slopes[i] * (taken[i] * rest[i] - left[i] * v[i])
