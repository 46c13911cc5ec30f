"""The collapsed program: sticks and hyperparameters given the assignments and seatings.

The documents' sticks and the topics' word distributions are integrated out. See `models/README.md`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpyro
from jax import Array
from jax.typing import ArrayLike

from ihlda_models.prior import BaseTree, Hyperparameters, sample_base_tree, sample_hyperparameters
from ihlda_models.spec import ModelSpec

# Rising factorials that keep their digits for tiny and for huge arguments.


# B_2k / (2k(2k − 1)). From z = 9 on, the series is right to 2e-16.
STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360, 1 / 156)
LEADING_FACTORS = 9


def _stirling_remainder(inverse: Array) -> Array:
    """log Γ(z) − (z − ½) log z + z − ½ log 2π, from 1/z."""
    total = jnp.zeros_like(inverse)
    for coefficient in reversed(STIRLING):
        total = total * inverse**2 + coefficient
    return total * inverse


def log_rising_tail(x: Array, n: Array, step: Array | float = 1.0) -> Array:
    """log Π_{i=1}^{n−1} (x + i·step), which is 0 for n ≤ 1. `step` may be 0.

    A difference of log-gammas cancels when x/step is large. Here the first factors are multiplied out, and
    the rest is the difference of two Stirling series with the large terms cancelled by hand.
    """
    leading = jnp.ones_like(x)
    for i in range(1, LEADING_FACTORS):
        leading = leading * jnp.where(i < n, x + i * step, 1.0)
    remaining = jnp.maximum(n - LEADING_FACTORS, 0)
    low = x + LEADING_FACTORS * step
    high = low + remaining * step
    growth = remaining * step / low
    flat = growth < 1e-6
    log_ratio = jnp.log1p(growth)
    mean_log = jnp.where(flat, 1 - growth / 2 + growth**2 / 3, log_ratio / jnp.where(flat, 1.0, growth))
    return (
        jnp.log(leading)
        + remaining * (jnp.log(high) + mean_log - 1)
        - log_ratio / 2
        + _stirling_remainder(step / high)
        - _stirling_remainder(step / low)
    )


# Counts in the form that the collapsed program takes them, and sums over that form.


class Tally(NamedTuple):
    """At `where[row]`, `times[row, column]` of the counts are above i = `first[row]` + column. Zeros pad.

    A rising factorial (x)_n has the factor x + i for each i < n, so `times` is that factor's power: (S15).

    The rows may come in pages, along one more axis in front. Reading then stops at the first page that starts
    with a zero. So spare pages cost nothing, and one compiled program serves corpora of any size.
    """

    where: ArrayLike
    first: ArrayLike
    times: ArrayLike


RowSum = Callable[[Array, Tally], Array]


def over_pages(row_sum: RowSum, x: Array, tally: Tally) -> Array:
    """`row_sum(x, tally)`, for a tally with or without pages."""
    tally = Tally(*map(jnp.asarray, tally))
    return row_sum(x, tally) if jnp.ndim(tally.times) == 2 else _page_by_page(row_sum, x, tally)


def _sum_and_slope(row_sum: RowSum, x: Array, pages: Any) -> tuple[Array, Array]:
    def has_page(done: tuple[Array, Array, Array]) -> Array:
        return (done[0] < len(pages.times)) & (pages.times[done[0], 0, 0] > 0)

    def add_page(done: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        page, total, slope = done
        more, steeper = jax.value_and_grad(row_sum)(x, Tally(*(rows[page] for rows in pages)))
        return page + 1, total + more, slope + steeper

    return jax.lax.while_loop(has_page, add_page, (jnp.array(0), jnp.zeros((), x.dtype), jnp.zeros_like(x)))[
        1:
    ]


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _page_by_page(row_sum: RowSum, x: Array, pages: Tally) -> Array:
    return _sum_and_slope(row_sum, x, pages)[0]


@_page_by_page.defjvp
def _derivative(row_sum: RowSum, arguments: tuple[Array, Tally], changes: Any) -> tuple[Array, Array]:
    """JAX cannot go backwards through a loop of unknown length, so the loop adds up the gradient as well."""
    total, slope = _sum_and_slope(row_sum, *arguments)
    return total, jnp.sum(slope * changes[0])


# The program.


class Counts(NamedTuple):
    """All that the continuous parameters learn from the discrete state. Nodes are those of `spec.tree`.

    Args:
        stops: By node above the deepest level, each document's tokens at the node.
        passes: By node, each document's tokens strictly below it.
        subtrees: By node, each document's tokens at or below it.
        table_sizes: By level, counted from 0, the customers at each table.
        customers: [node] C; 0 for a unigram root, which is no restaurant.
        tables: [node] T.

    Example:
        >>> import ihlda_ppl as ih
        >>> spec = ih.ModelSpec(depth=2, width=2)
        >>> documents, draw = ih.Simulator(spec, seed=0).joint([3, 2], n_words=4)
        >>> ih.counts_from_draw(spec, documents, draw).tables.shape
        (3,)

    References:
        These are the counts in (M13) and (M14) of `models/README.md`.
    """

    stops: Tally
    passes: Tally
    subtrees: Tally
    table_sizes: Tally
    customers: ArrayLike
    tables: ArrayLike


def collapsed_model(spec: ModelSpec, counts: Counts) -> None:
    """The NumPyro program of p(sticks, hyperparameters) · p(topics | sticks) · p(words, seating | topics).

    The factor for the root's base distribution is constant in the parameters and is left out.

    Args:
        spec: The model, on a truncated tree.
        counts: The topics and the seating, as `counts_from_draw` gives them.

    Example:
        >>> import ihlda_ppl as ih
        >>> spec = ih.ModelSpec(depth=2, width=2)
        >>> documents, draw = ih.Simulator(spec, seed=0).joint([3, 2], n_words=4)
        >>> from numpyro.infer.inspect import get_model_relations
        >>> counts = ih.counts_from_draw(spec, documents, draw)
        >>> get_model_relations(collapsed_model, (spec, counts))["observed"]
        ['assignments', 'seating']

    References:
        Equation (M15) of `models/README.md`.
    """
    hyper = sample_hyperparameters(spec)
    base = sample_base_tree(spec, hyper)
    numpyro.factor("assignments", log_assignments(spec, hyper, base, counts))
    numpyro.factor("seating", log_seating(spec, hyper, counts))


def log_assignments(spec: ModelSpec, hyper: Hyperparameters, base: BaseTree, counts: Counts) -> Array:
    """(M13): Σ over documents and nodes of the log of

    (aRν̃)_stops (aR(1−ν̃))_passes / (aR)_sub · Π_k (bφ̃_k)_sub(k) / (b)_passes
    """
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
    """(M14): Σ_topics log [ Π_{0<i<T} (θ + i·d) / (θ + 1)_{C−1} · Π_tables (1 − d)_{size−1} ]."""
    discount, theta = hyper.discount[spec.tree.levels - 1], hyper.theta[spec.tree.levels - 1]
    return (
        jnp.sum(log_rising_tail(theta, jnp.asarray(counts.tables), discount))
        - jnp.sum(log_rising_tail(theta, jnp.asarray(counts.customers)))
        + over_pages(_log_later_factors, -hyper.discount, counts.table_sizes)
    )


def _log_rising(log_x: Array, tally: Tally, applies: ArrayLike) -> Array:
    """Σ over the counts of log (x)_count, where the term `applies`. x itself may underflow."""

    def log_factors(log_x: Array, rows: Tally) -> Array:
        node, first, times = map(jnp.asarray, rows)
        times = jnp.where(jnp.asarray(applies)[node, None], times, 0)
        log_first_factors = jnp.sum(jnp.where(first == 0, times[:, 0], 0) * log_x[node])
        return log_first_factors + _log_later_factors(jnp.exp(log_x), Tally(node, first, times))

    return over_pages(log_factors, jnp.where(applies, log_x, 0.0), tally)


def _log_later_factors(x: Array, tally: Tally) -> Array:
    """Σ over the counts of log Π_{0<i<count} (x + i)."""
    where, first, times = map(jnp.asarray, tally)
    i = first[:, None] + jnp.arange(times.shape[1])
    return jnp.sum(times * jnp.log(jnp.where(i > 0, x[where, None] + i, 1.0)))
