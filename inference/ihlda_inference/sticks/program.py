"""One NUTS transition of a collapsed program, compiled by JAX."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from numpyro import handlers
from numpyro.distributions.transforms import biject_to
from numpyro.infer.hmc import hmc
from numpyro.infer.initialization import init_to_mean
from numpyro.infer.util import log_density

from ihlda_inference.jit.executables import compiled_once, source_digest
from ihlda_inference.jit.numpyro_internals import loops_in_python
from ihlda_inference.steps import Model, NutsInfo
from ihlda_models.collapsed import Counts, Tally, collapsed_model, log_assignments, log_seating
from ihlda_models.errors import InputError
from ihlda_models.forward import Simulator
from ihlda_models.hyperparameters import CUSTOM, HYPERPARAMETERS
from ihlda_models.hyperpriors import describe_prior
from ihlda_models.prior import Hyperparameters, sample_base_tree
from ihlda_models.sites import counts_from_draw, quick_jit
from ihlda_models.spec import ModelSpec

Values = dict[str, Any]

MOST_DOUBLINGS = 6  # the counts change before the next transition, so longer trajectories gain little

_tracing = threading.RLock()  # NumPyro keeps one stack of handlers for all threads


@contextmanager
def tracing_alone() -> Iterator[None]:
    """In float64, and with NumPyro's loops compiled even when the caller runs `MCMC` eagerly."""
    with _tracing, jax.enable_x64(True), loops_in_python(False):
        yield


def stick_sites(spec: ModelSpec) -> dict[str, tuple[np.ndarray, tuple[int, ...]]]:
    """For each site of free sticks, the nodes that it covers and its shape."""
    tree, sites = spec.tree, dict[str, tuple[np.ndarray, tuple[int, ...]]]()
    if "nu" not in spec.fixed:
        sites["nu_gumbel"] = (np.arange(tree.inner_size), (tree.inner_size,))
    for level, width in enumerate(tree.widths, start=2):
        nodes = np.flatnonzero(tree.has_free_psi & (tree.levels == level))
        sites[f"psi_gumbel_{level}"] = (nodes, (tree.level_sizes[level - 2], width - 1))
    return {name: site for name, site in sites.items() if len(site[0])}


def _shift(site: Values, centred: Values) -> Any:
    """The prior mean of each stick that is not `centred`. A prior of its own level (M6) makes no funnel."""
    try:
        return jnp.where(centred[site["name"]], 0.0, site["fn"].mean)
    except NotImplementedError:  # the distribution of such a ν̃ has no `mean`
        return 0.0


def to_position(site: Values, value: Any, centred: Values) -> Any:
    """NUTS's coordinate for a site's value: (S16) for a stick, and (S17) for any other site."""
    if site["name"] in centred:
        return value - _shift(site, centred)
    return biject_to(site["fn"].support).inv(value)


def from_position(site: Values, position: Any, centred: Values) -> tuple[Any, Any]:
    """The inverse of `to_position`, and the log of its Jacobian."""
    if site["name"] in centred:
        return position + _shift(site, centred), 0.0
    transform = biject_to(site["fn"].support)
    value = transform(position)
    return value, jnp.sum(transform.log_abs_det_jacobian(position, value))


def _is_latent(site: Values) -> bool:
    return site["type"] == "sample" and not site["is_observed"]


_SOURCES = source_digest(to_position, collapsed_model)  # as imported, whatever happens to the files later


class Problem(NamedTuple):
    """What one transition is given. The dictionaries are keyed by sample site."""

    values: Values  # where it starts, on the program's own scales
    centred: Values  # of the sites of sticks: which sticks some token passes
    variances: Values  # the inverse masses
    counts: Counts


class Program:
    """A collapsed program for one model specification, with its compiled transitions."""

    def __init__(self, model: Model, spec: ModelSpec) -> None:
        self.model, self.spec = model, spec
        self.stick_sites = stick_sites(spec)
        self._transitions: dict[tuple[int, ...], Callable[..., Any]] = {}

    @cached_property
    def first_trace(self) -> Values:
        """The program's sites, with no data and each latent value at its prior mean."""
        nothing = Tally(np.zeros(1, int), np.zeros(1), np.zeros((1, 1)))
        zeros = np.zeros(self.spec.tree.size)
        no_data = Counts(nothing, nothing, nothing, nothing, customers=zeros, tables=zeros)
        with tracing_alone():
            model = handlers.substitute(handlers.seed(self.model, 0), substitute_fn=init_to_mean)
            trace = handlers.trace(model).get_trace(self.spec, no_data)
        for name in (*HYPERPARAMETERS, *self.stick_sites):
            if name not in trace:
                raise InputError(
                    f"model must be a variant of collapsed_model, but it has no site named {name!r}"
                )
        for name, site in trace.items():
            if _is_latent(site) and site["fn"].support.is_discrete:
                raise InputError(f"model has a discrete site, {name!r}, which NUTS cannot sample")
        return trace

    @cached_property
    def latent_sites(self) -> list[str]:
        return [name for name, site in self.first_trace.items() if _is_latent(site)]

    def position(self, values: Values, centred: Values, counts: Counts) -> Values:
        trace = handlers.trace(handlers.substitute(self.model, values)).get_trace(self.spec, counts)
        return {name: to_position(trace[name], values[name], centred) for name in values}

    def potential(self, position: Values, centred: Values, counts: Counts) -> tuple[Any, Values]:
        """The potential energy (S18) at a position, and the values that the position stands for."""
        log_jacobians = []

        def value_at(site: Values) -> Any:
            if site["type"] != "sample" or site["name"] not in position:
                return None
            value, log_jacobian = from_position(site, position[site["name"]], centred)
            log_jacobians.append(log_jacobian)
            return value

        log_joint, trace = log_density(
            handlers.substitute(self.model, substitute_fn=value_at), (self.spec, counts), {}, {}
        )
        wanted = {*HYPERPARAMETERS, *self.stick_sites, *position}
        return -log_joint - sum(log_jacobians), {name: trace[name]["value"] for name in wanted}

    def _transition(self, problem: Problem, step_size: Any, seed: Any) -> tuple[Values, Any]:
        position = self.position(problem.values, problem.centred, problem.counts)
        variances = {
            name: jnp.broadcast_to(problem.variances.get(name, 1.0), position[name].shape)
            for name in position
        }
        start, unravel = ravel_pytree(position)
        potential = partial(self.potential, centred=problem.centred, counts=problem.counts)
        # Built anew from the current counts, so NUTS never reuses an energy or gradient from before a sweep.
        init, sample = hmc(lambda point: potential(unravel(point))[0], algo="NUTS")
        state = init(
            start,
            num_warmup=0,
            step_size=step_size,
            inverse_mass_matrix=ravel_pytree(variances)[0],
            adapt_step_size=False,
            adapt_mass_matrix=False,
            max_tree_depth=MOST_DOUBLINGS,
            rng_key=jax.random.key(seed),
        )
        state = sample(state)
        return potential(unravel(state.z))[1], jnp.array(
            [state.accept_prob, state.diverging, state.num_steps]
        )

    def _identity(self) -> object:
        """What decides the transition, or None if that includes code that is not the project's."""
        spec = self.spec
        priors = {name: describe_prior(prior) for name, prior in spec.priors.items()}
        if self.model is not collapsed_model or {"family": CUSTOM} in priors.values() or not _SOURCES:
            return None
        return _SOURCES, spec.tree.widths, spec.scaling, spec.fixed, priors

    def transition(self, problem: Problem, step_size: float, seed: int) -> tuple[Values, NutsInfo]:
        """`_transition`, compiled once for each number of pages in the counts."""
        arguments = problem, step_size, seed
        sizes = tuple(np.shape(tally.times)[0] for tally in problem.counts[:4])
        if sizes not in self._transitions:
            with tracing_alone():
                if sizes not in self._transitions:
                    self._transitions[sizes] = compiled_once(self._transition, arguments, self._identity())
        with jax.enable_x64(True):
            values, statistics = self._transitions[sizes](*arguments)
            acceptance, diverging, n_steps = np.asarray(statistics).tolist()
            info = NutsInfo(acceptance, bool(diverging), int(n_steps), step_size)
            return {name: np.asarray(value) for name, value in values.items()}, info


# What a user's `model=` may change: the prior, and not the likelihood.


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
    base = handlers.substitute(sample_base_tree, sticks)(spec, hyper)
    return total - log_assignments(spec, hyper, base, counts) - log_seating(spec, hyper, counts)
