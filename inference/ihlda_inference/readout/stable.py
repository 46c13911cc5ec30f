"""Exact draws of tilted stable variables of index d, from which a Pitman–Yor process is made: (S37)."""

import math

import numpy as np

from ihlda_inference.jit.compiling import compiled, routine
from ihlda_inference.stream import Stream, uniform


@routine
def _log_growth(d: float, hazard: float) -> float:
    """log B(u) − log B(0) of (S38), at u = π·(1 − e^(−hazard)). It increases from 0."""
    share, rest = -math.expm1(-hazard), math.exp(-hazard)
    u = math.pi * share
    log_sine = math.log(math.sin(math.pi * min(share, rest))) if hazard < 30 else math.log(math.pi) - hazard
    return d * math.log(math.sin(d * u) / d) + (1 - d) * math.log(math.sin((1 - d) * u) / (1 - d)) - log_sine


@routine
def log_b_at_zero(d: float) -> float:
    return d * math.log(d) + (1 - d) * math.log1p(-d)


@compiled
def draw_tilted_stable(stream: Stream, d: float, log_masses: np.ndarray) -> np.ndarray:
    """Their logs. They are sums of parts of mass below 1, drawn by rejection."""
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
