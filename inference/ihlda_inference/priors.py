"""The priors of the hyperparameters and the base sticks, in a form that compiled code can use."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ihlda_inference.jit.compiling import compiled, inline, routine
from ihlda_inference.state import CUMULATIVE, PARENT, PRIOR, Record, State
from ihlda_inference.stream import Stream, gumbel, log_gamma_variate, new_stream, normal, uniform
from ihlda_models.errors import InputError
from ihlda_models.hyperparameters import SETTABLE
from ihlda_models.spec import ModelSpec

ALPHA, GAMMA, A, B, DISCOUNT, THETA, NU = map(
    list(SETTABLE).index, ("alpha", "gamma", "a", "b", "discount", "theta", "nu")
)
FIXED, OTHER, GAMMA_LAW, INVERSE_GAMMA, LOG_NORMAL, HALF_NORMAL, HALF_CAUCHY, UNIFORM, BETA = range(9)
FROM_ALPHA = 9  # of ν̃ alone: Beta(1, α)
N_QUANTILES = 200

_FAMILIES: dict[str, Callable[..., tuple[int, float, float]]] = {
    "Gamma": lambda concentration, rate: (GAMMA_LAW, concentration, rate),
    "Chi2": lambda df: (GAMMA_LAW, df / 2, 0.5),
    "Exponential": lambda rate: (GAMMA_LAW, 1.0, rate),
    "InverseGamma": lambda concentration, rate: (INVERSE_GAMMA, concentration, rate),
    "LogNormal": lambda loc, scale: (LOG_NORMAL, loc, scale),
    "HalfNormal": lambda scale: (HALF_NORMAL, scale, 0.0),
    "HalfCauchy": lambda scale: (HALF_CAUCHY, scale, 0.0),
    "Uniform": lambda low, high: (UNIFORM, low, high),
    "Beta": lambda concentration1, concentration0: (BETA, concentration1, concentration0),
}


def encode_priors(spec: ModelSpec) -> np.ndarray:
    """[kind, level from 0] PRIOR records. Only NUTS can honour one of family OTHER."""
    n_levels = spec.depth or max(map(spec.listed_levels, SETTABLE))
    levels = range(1, n_levels + 1)
    return np.array([[_encode(spec, name, level) for level in levels] for name in SETTABLE], PRIOR)


def _encode(spec: ModelSpec, name: str, level: int) -> tuple[int, float, float]:
    if name in spec.held or name in spec.fixed:
        return FIXED, spec.value(name, level), 0.0
    if name == "nu" and spec.uses_alpha:
        return FROM_ALPHA, 0.0, 0.0
    parameters = dict(spec.described_prior(name, level))
    family = parameters.pop("family")
    return _FAMILIES[family](**parameters) if family in _FAMILIES else (OTHER, 0.0, 0.0)


def priors_without_compiled_form(spec: ModelSpec) -> dict[str, Any]:
    return {
        name: spec.prior(name, level)
        for name in spec.learned
        for level in range(1, spec.listed_levels(name) + 1)
        if _encode(spec, name, level)[0] == OTHER
    }


def require_compiled_priors(spec: ModelSpec) -> None:
    for name, prior in priors_without_compiled_form(spec).items():
        raise InputError(
            f"the slice stick sampler cannot use the {type(prior).__name__} prior of {name}: "
            f"use one of {', '.join(_FAMILIES)}, "
            "or stick_sampler='nuts' on a truncated tree"
        )


def prior_quantiles(spec: ModelSpec, name: str) -> np.ndarray:
    """[draw] Sorted draws from a learned hyperparameter's prior, the same at every call.

    With a prior for each level, [draw, level].
    """
    columns = []
    for level in range(1, spec.listed_levels(name) + 1):
        encoded = np.array([_encode(spec, name, level)], PRIOR)
        if encoded["family"][0] == OTHER:
            import jax

            with jax.enable_x64(True):
                values = np.asarray(spec.prior(name, level).sample(jax.random.key(0), (N_QUANTILES,)), float)
        else:
            values = _draw_many(new_stream(0), encoded)
        columns.append(np.sort(values))
    return np.column_stack(columns) if len(columns) > 1 else columns[0]


@compiled
def _draw_many(stream: Stream, prior: np.ndarray) -> np.ndarray:
    values = np.empty(N_QUANTILES)
    for i in range(N_QUANTILES):
        values[i] = draw_from_prior(stream, prior[0])
    return values


@inline
def prior_at(priors: np.ndarray, kind: int, level: int) -> Record:
    """The record of that level, from 1. Every level has the same record of α, γ, a and b."""
    return priors[kind, min(level, priors.shape[1]) - 1]


@routine
def log_prior(prior: Record, value: float) -> float:
    """The log density, normalised; 0 for a fixed value."""
    family, first, second = prior.family, prior.first, prior.second
    if family == FIXED:
        return 0.0
    if not 0 < value < math.inf:
        return -math.inf
    log_value = math.log(value)
    if family == GAMMA_LAW:
        return first * math.log(second) - math.lgamma(first) + (first - 1) * log_value - second * value
    if family == INVERSE_GAMMA:
        return first * math.log(second) - math.lgamma(first) - (first + 1) * log_value - second / value
    if family == LOG_NORMAL:
        z = (log_value - first) / second
        return -z * z / 2 - math.log(second * math.sqrt(2 * math.pi)) - log_value
    if family == HALF_NORMAL:
        return -(value / first) * (value / first) / 2 - math.log(first * math.sqrt(math.pi / 2))
    if family == HALF_CAUCHY:
        return -math.log1p((value / first) * (value / first)) - math.log(first * math.pi / 2)
    if family == UNIFORM:
        return -math.log(second - first) if first < value < second else -math.inf
    if family == BETA:
        if value >= 1:
            return -math.inf
        return (first - 1) * log_value + (second - 1) * math.log1p(-value) - log_beta(first, second)
    raise ValueError("this prior has no compiled form")


@routine
def draw_from_prior(stream: Stream, prior: Record) -> float:
    family, first, second = prior.family, prior.first, prior.second
    if family == FIXED:
        return first
    if family == GAMMA_LAW:
        value = math.exp(log_gamma_variate(stream, first)) / second
    elif family == INVERSE_GAMMA:
        value = second * math.exp(-log_gamma_variate(stream, first))
    elif family == LOG_NORMAL:
        value = math.exp(first + second * normal(stream))
    elif family == HALF_NORMAL:
        value = first * abs(normal(stream))
    elif family == HALF_CAUCHY:
        value = first * math.tan(uniform(stream) * math.pi / 2)
    elif family == UNIFORM:
        value = first + (second - first) * uniform(stream)
    elif family == BETA:
        odds = math.exp(log_gamma_variate(stream, second) - log_gamma_variate(stream, first))
        value = min(1 / (1 + odds), 1 - 2.0**-53)
    else:
        raise ValueError("this prior has no compiled form")
    return min(max(value, 1e-300), 1e300)  # a draw that rounded to 0 or ∞ would lie outside the support


@routine
def log_beta(first: float, second: float) -> float:
    return math.lgamma(first) + math.lgamma(second) - math.lgamma(first + second)


# The priors of the base sticks, (M1), (M2) and (M6), in the Gumbel coordinate (M11).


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
