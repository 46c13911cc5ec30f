"""What a user's `model=` may change: the prior, and not the likelihood."""

from typing import Any
from weakref import WeakKeyDictionary

import jax
import numpy as np
from numpyro import handlers
from numpyro.distributions.transforms import biject_to
from numpyro.infer.util import log_density

from ihlda_inference.sticks.nuts.program import Model, Program, Values, from_position, tracing_alone
from ihlda_models.collapsed import Counts, log_assignments, log_seating
from ihlda_models.errors import InputError
from ihlda_models.forward import Simulator
from ihlda_models.hyperparameters import HYPERPARAMETERS
from ihlda_models.prior import Hyperparameters, sample_base_tree
from ihlda_models.sites import counts_from_draw, quick_jit
from ihlda_models.spec import ModelSpec

SPREAD_OUT = {"alpha": 2, "gamma": 5, "a": 10, "b": 10, "discount": 0.3, "theta": 3}
"""Hyperparameters under which a few tokens reach many nodes."""
LENGTHS, N_WORDS, TRIALS = (60, 25, 3), 5, 3
TOLERANCE = 1e-7

_accepted: WeakKeyDictionary[ModelSpec, Model] = WeakKeyDictionary()  # a fit builds its kernel several times


def require_standard_likelihood(program: Program) -> None:
    """The token step draws from (M13) and (M14), so the counts must enter a variant through those alone.

    Then the variant's log density, less those two, is the same for any counts. That is tried at a few
    simulated counts and parameters.
    """
    spec = program.spec
    if _accepted.get(spec) is program.model:
        return
    rng = np.random.default_rng(0)
    simulator = Simulator(ModelSpec(spec.depth, spec.width, fixed=SPREAD_OUT), rng)
    log_prior = quick_jit(lambda position, counts: _log_density_less_likelihood(program, position, counts))
    for _ in range(TRIALS):
        counts = counts_from_draw(spec, *simulator.joint(LENGTHS, N_WORDS))
        with tracing_alone():
            position = {
                name: _random_position(program.first_trace[name], rng) for name in program.latent_sites
            }
            with_data, without = (
                float(log_prior(position, each)) for each in (counts, jax.tree.map(np.zeros_like, counts))
            )
        if abs(with_data - without) > TOLERANCE * (1 + abs(without)):
            raise InputError(
                "model changes the likelihood of the counts, which the token step would ignore: a variant "
                "may change only the prior, and must pass the counts to collapsed_model once, as they are"
            )
    _accepted[spec] = program.model


def _random_position(site: Values, rng: np.random.Generator) -> np.ndarray:
    shape = biject_to(site["fn"].support).inverse_shape(np.shape(site["value"]))
    return rng.uniform(-1, 1, shape)


def _log_density_less_likelihood(program: Program, position: Values, counts: Counts) -> Any:
    def value_at(site: Values) -> Any:
        is_latent = site["type"] == "sample" and site["name"] in position
        return from_position(site, position[site["name"]], {})[0] if is_latent else None

    spec = program.spec
    total, trace = log_density(
        handlers.substitute(program.model, substitute_fn=value_at), (spec, counts), {}, {}
    )
    hyper = Hyperparameters(**{name: trace[name]["value"] for name in HYPERPARAMETERS})
    sticks = {name: trace[name]["value"] for name in program.stick_sites}
    base = handlers.substitute(sample_base_tree, sticks)(spec, hyper.alpha, hyper.gamma)
    return total - log_assignments(spec, hyper, base, counts) - log_seating(spec, hyper, counts)
