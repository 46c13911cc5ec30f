"""The collapsed program: sticks and hyperparameters given the assignments and seatings.

The documents' sticks and the topics' word distributions are integrated out. See `models/README.md`.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpyro
from jax import Array
from jax.typing import ArrayLike

from ihlda_models.prior import BaseTree, Hyperparameters, sample_base_tree, sample_hyperparameters
from ihlda_models.spec import ModelSpec
from ihlda_models.special import log_rising_tail


class Histogram(NamedTuple):
    """Bin i says that the positive count `value[i]` occurs `times[i]` times at `where[i]`.

    Bins with `times` 0 are padding.
    """

    where: ArrayLike
    value: ArrayLike
    times: ArrayLike


class Counts(NamedTuple):
    """All that the continuous parameters learn from the discrete state. Nodes are those of `spec.tree`."""

    stops: Histogram  # by node above the deepest level: a document's tokens at the node
    passes: Histogram  # by node: a document's tokens strictly below it
    subtrees: Histogram  # by node: a document's tokens at or below it
    table_sizes: Histogram  # by level, counted from 0: the customers at a table
    customers: ArrayLike  # [node] C; 0 for a unigram root, which is no restaurant
    tables: ArrayLike  # [node] T


def collapsed_model(spec: ModelSpec, counts: Counts) -> None:
    """p(sticks, hyperparameters) · p(assignments | sticks) · p(words, seating | assignments).

    The factor for the root's base distribution is constant in the parameters and is left out.
    """
    hyper = sample_hyperparameters(spec)
    base = sample_base_tree(spec, hyper.alpha, hyper.gamma)
    numpyro.factor("assignments", log_assignments(spec, hyper, base, counts))
    numpyro.factor("seating", log_seating(spec, hyper, counts))


def log_assignments(spec: ModelSpec, hyper: Hyperparameters, base: BaseTree, counts: Counts) -> Array:
    """Σ over documents and nodes of log [ (aRν̃)_stop (aR(1−ν̃))_pass / (aR)_sub · Π_k (bφ̃_k)_sub(k) / (b)_pass ]."""
    levels = spec.tree.levels
    inner, child = levels < spec.tree.depth, levels > 1
    log_ar, log_b = jnp.log(hyper.a) + base.log_r, jnp.log(hyper.b)
    return (
        _log_rising(log_ar + base.log_nu, counts.stops, inner)
        + _log_rising(log_ar + base.log_pass, counts.passes, inner)
        - _log_rising(log_ar, counts.subtrees, inner)
        + _log_rising(log_b + base.log_phi, counts.subtrees, child)
        - _log_rising(jnp.full(len(levels), log_b), counts.passes, inner)
    )


def log_seating(spec: ModelSpec, hyper: Hyperparameters, counts: Counts) -> Array:
    """Σ over topics of log [ Π_{i<T} (θ + i·d) / (θ + 1)_{C−1} · Π_tables (1 − d)_{size−1} ]."""
    discount, theta = hyper.discount[spec.tree.levels - 1], hyper.theta[spec.tree.levels - 1]
    level, size, times = map(jnp.asarray, counts.table_sizes)
    return (
        jnp.sum(log_rising_tail(theta, jnp.asarray(counts.tables), discount))
        - jnp.sum(log_rising_tail(theta, jnp.asarray(counts.customers)))
        + jnp.sum(times * log_rising_tail(-hyper.discount[level], size))
    )


def _log_rising(log_x: Array, histogram: Histogram, applies: ArrayLike) -> Array:
    """Σ over bins of times · log (x)_value, for the nodes where the term `applies`."""
    node, value, times = map(jnp.asarray, histogram)
    times = jnp.where(jnp.asarray(applies)[node], times, 0)
    log_x = jnp.where(applies, log_x, 0.0)
    return jnp.sum(times * (log_x[node] + log_rising_tail(jnp.exp(log_x)[node], value)))
