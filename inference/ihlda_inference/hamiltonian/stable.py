"""Exact draws for positive stable variables of index d, through Zolotarev's function B.

If u is uniform on (0, π) and E is exponential, then by (H3) the variable (M·B(u))^(1/d) / E^((1 − d)/d) is
stable with mass M (Kanter 1975).
"""

import math

import numpy as np

from ihlda_inference.jit.compiling import compiled, routine
from ihlda_inference.stream import Stream, uniform

MOST_INTERVALS = 200


@routine
def _log_growth(d: float, hazard: float) -> float:
    """log B(u) − log B(0) of (H2), at u = π·(1 − e^(−hazard)). It increases from 0."""
    share, rest = -math.expm1(-hazard), math.exp(-hazard)
    u = math.pi * share
    log_sine = math.log(math.sin(math.pi * min(share, rest))) if hazard < 30 else math.log(math.pi) - hazard
    return d * math.log(math.sin(d * u) / d) + (1 - d) * math.log(math.sin((1 - d) * u) / (1 - d)) - log_sine


@routine
def log_b_at_zero(d: float) -> float:
    return d * math.log(d) + (1 - d) * math.log1p(-d)


@compiled
def draw_tilted_stable(stream: Stream, d: float, log_masses: np.ndarray) -> np.ndarray:
    """Logs of the tilted stable variables of (H12): sums of parts of mass below 1, drawn by rejection."""
    result = np.empty(len(log_masses))
    for i, log_mass in enumerate(log_masses):
        n_parts = int(math.exp(log_mass)) + 1
        log_scale, largest, total = log_mass - math.log(n_parts) + log_b_at_zero(d), -math.inf, 0.0
        while n_parts > 0:
            log_b = log_scale + _log_growth(d, -math.log(uniform(stream)))
            part = (log_b - (1 - d) * math.log(-math.log(uniform(stream)))) / d
            if math.exp(part) < -math.log(uniform(stream)):
                ratio = math.exp(-abs(part - largest))
                total = total * ratio + 1 if part > largest else total + ratio
                largest, n_parts = max(largest, part), n_parts - 1
        result[i] = largest + math.log(total)
    return result


@routine
def _log_gumbel(log_e: float) -> float:
    return log_e - math.exp(log_e)


@routine
def _draw_hazard(stream: Stream, d: float, log_least: float, work: np.ndarray) -> float:
    """Rejection from a piecewise constant bound on E·e^(−E). Each rejection splits its interval.

    The function has one peak, so on an interval its ends, or the peak, bound it.
    """
    starts, ends, at_starts, at_ends, weights = work[0], work[1], work[2], work[3], work[4]
    starts[0], ends[0], at_starts[0], at_ends[0], n = 0.0, math.inf, log_least, math.inf, 1
    while True:
        largest, total = -math.inf, 0.0
        for i in range(n):
            weights[i] = _log_gumbel(min(max(0.0, at_starts[i]), at_ends[i])) - starts[i]
            largest = max(largest, weights[i])
        for i in range(n):
            total += math.exp(weights[i] - largest) * -math.expm1(starts[i] - ends[i])
            weights[i] = total
        mass, i = uniform(stream) * total, 0
        while i < n - 1 and weights[i] <= mass:
            i += 1
        hazard = starts[i] - math.log1p(uniform(stream) * math.expm1(starts[i] - ends[i]))
        bound = _log_gumbel(min(max(0.0, at_starts[i]), at_ends[i]))
        if math.log(uniform(stream)) < _log_gumbel(log_least + _log_growth(d, hazard) / (1 - d)) - bound:
            return hazard
        if n < len(starts):
            middle = (starts[i] + ends[i]) / 2 if ends[i] < math.inf else 2 * starts[i] + 0.5
            starts[n], ends[n], at_ends[n], ends[i] = middle, ends[i], at_ends[i], middle
            at_starts[n] = at_ends[i] = log_least + _log_growth(d, middle) / (1 - d)
            n += 1


@compiled
def draw_angles(stream: Stream, d: float, log_ratios: np.ndarray) -> np.ndarray:
    """logit(u / π) drawn from (H13), given each word's log(M·G / (λS)^d)."""
    work, result = np.empty((5, MOST_INTERVALS)), np.empty(len(log_ratios))
    for i, log_ratio in enumerate(log_ratios):
        if not math.isfinite(log_ratio):
            raise FloatingPointError("a word's weight in a topic is not finite")
        hazard = _draw_hazard(stream, d, (log_ratio + log_b_at_zero(d)) / (1 - d), work)
        result[i] = hazard + math.log(-math.expm1(-hazard))
    return result
