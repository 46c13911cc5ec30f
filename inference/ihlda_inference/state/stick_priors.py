"""The priors of the base sticks, (M1), (M2) and (M6), in the Gumbel coordinate (M11)."""

import math

from ihlda_inference.jit.compiling import inline, routine
from ihlda_inference.jit.stream import Stream, gumbel, log_gamma_variate
from ihlda_inference.state.hyperpriors import BETA, FIXED, FROM_ALPHA, NU, log_beta, prior_at
from ihlda_inference.state.records import CUMULATIVE, PARENT, Record, State

LEAST_LOG_SHAPE = -600.0  # the model's floor on log(γ·s)


@routine
def log_stick(value: float) -> tuple[float, float]:
    """log v and log(1 − v) of a stick held as −log(−log(1 − v))."""
    hazard = math.exp(-value)
    return (-value if value > 36 else math.log(-math.expm1(-hazard))), -hazard


@routine
def draw_beta_stick(stream: Stream, first: float, second: float) -> float:
    """The coordinate of v ~ Beta(first, second), whose odds are a ratio of two Gammas."""
    log_odds = log_gamma_variate(stream, first) - log_gamma_variate(stream, second)
    hazard = max(log_odds, 0.0) + math.log1p(math.exp(-abs(log_odds)))
    return -log_odds if log_odds < -36 else -math.log(hazard)


@routine
def log_beta_stick(value: float, first: float, second: float) -> float:
    """The log density of that coordinate: (M12)."""
    log_v, log_rest = log_stick(value)
    return (first - 1) * log_v + second * log_rest - value - log_beta(first, second)


@inline
def log_psi_shape(head: Record, parent: Record) -> float:
    """log(γ·s): by (M2) the parent's children have ψ̃ ~ Beta(1, γ·s)."""
    log_s = (
        parent.log_length if head.scaling == CUMULATIVE else parent.log_phi if head.scaling == PARENT else 0.0
    )
    return max(math.log(head.gamma) + log_s, LEAST_LOG_SHAPE)


@inline
def nu_family(state: State) -> int:
    """FROM_ALPHA, BETA or FIXED, which all levels have in common."""
    return state.priors[NU, 0].family


@inline
def nu_shapes(state: State, level: int) -> tuple[float, float]:
    """Of the Beta prior of a ν̃ that is not fixed."""
    prior = prior_at(state.priors, NU, level)
    return (prior.first, prior.second) if prior.family == BETA else (1.0, state.head[0].alpha)


@routine
def fixed_nu_gumbel(state: State, level: int) -> float:
    return -math.log(-math.log1p(-prior_at(state.priors, NU, level).first))


@routine
def draw_nu_gumbel(state: State, level: int) -> float:
    if nu_family(state) == FROM_ALPHA:
        return math.log(state.head[0].alpha) + gumbel(state.stream)
    if nu_family(state) == FIXED:
        return fixed_nu_gumbel(state, level)
    first, second = nu_shapes(state, level)
    return draw_beta_stick(state.stream, first, second)


@routine
def expected_stopping(state: State, level: int, mass: float) -> float:
    """How much of `mass` is expected to stop at unrepresented nodes of that level."""
    if nu_family(state) == FIXED:
        return mass * prior_at(state.priors, NU, level).first
    first, second = nu_shapes(state, level)
    return mass * first / (first + second)
