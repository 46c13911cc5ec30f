"""The prior that all the programs share: hyperparameters and the base SI-TSSB.

A stick v ~ Beta(1, ρ) is sampled as y = −log(−log(1 − v)), which is Gumbel(log ρ, 1) by (M12). Far down
the tree ρ is so small that v rounds to 1, while y keeps every digit.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jax import Array
from jax.typing import ArrayLike

from ihlda_models.distributions import ByLevel, GumbelBeta, least_log_shape, log_stick
from ihlda_models.hyperparameters import HYPERPARAMETERS, LEVEL_HYPERPARAMETERS
from ihlda_models.spec import ModelSpec


class Hyperparameters(NamedTuple):
    alpha: Array
    gamma: Array
    a: Array
    b: Array
    discount: Array  # [level]
    theta: Array  # [level]


class BaseTree(NamedTuple):
    """Logs of the base tree's quantities. Each has one entry per node of `spec.tree`."""

    log_nu: Array  # ν̃: stop here, given that the node is reached
    log_pass: Array  # 1 − ν̃; −inf at the deepest level
    log_phi: Array  # φ̃: the node's share among its siblings
    log_rest: Array  # 1 − Σ φ̃ over the node and its earlier siblings; −inf for a last child
    log_r: Array  # R: Π (1 − ν̃) over strict ancestors
    log_pi: Array  # π̃: the topic's probability

    def with_shares(self, siblings: slice, log_phi: Array) -> "BaseTree":
        """For `sample_document_trees`: the same, but each document has its own φ̃ at one node's children.

        `log_phi` is [document, child]. `log_pi` stays that of the corpus.
        """
        log_later = jax.lax.cumlogsumexp(log_phi[:, 1:], axis=1, reverse=True)

        def by_document(shared: Array, own: Array) -> Array:
            return jnp.tile(shared, (len(own), 1)).at[:, siblings].set(own)

        return self._replace(
            log_phi=by_document(self.log_phi, log_phi),
            log_rest=by_document(self.log_rest, _append(log_later, -jnp.inf)),
        )


def to_gumbel(stick: ArrayLike) -> Array:
    """The value of the sample site that stands for a base stick, for `handlers.condition`.

    Args:
        stick: One or more values of ν̃ or ψ̃, between 0 and 1.

    Example:
        >>> round(float(to_gumbel(0.5)), 3)
        0.367

    References:
        Equation (M11) of `models/README.md`.
    """
    return -jnp.log(-jnp.log1p(-jnp.asarray(stick)))


def sample_hyperparameters(spec: ModelSpec) -> Hyperparameters:
    """One site for each of α, γ, a, b, d and θ, deterministic where the value is not learned."""
    values = {}
    for name in HYPERPARAMETERS:
        shape = (spec.tree.depth,) if name in LEVEL_HYPERPARAMETERS else ()
        if name in spec.held:
            values[name] = numpyro.deterministic(name, jnp.broadcast_to(jnp.asarray(spec.held[name]), shape))
        elif spec.listed_levels(name) > 1:
            values[name] = numpyro.sample(name, ByLevel(spec.priors[name]))
        else:
            values[name] = numpyro.sample(name, spec.prior(name).expand(shape).to_event())
    return Hyperparameters(**{name: jnp.asarray(value) for name, value in values.items()})


def sample_stop_probabilities(spec: ModelSpec, alpha: Array) -> tuple[Array, Array]:
    """log ν̃ and log(1 − ν̃) of the nodes above the deepest level."""
    tree = spec.tree
    if spec.uses_alpha or tree.depth == 1:  # (M1): ν̃ ~ Beta(1, α)
        return sample_sticks("nu_gumbel", jnp.full(tree.inner_size, jnp.log(alpha)))
    levels, level_of_node = range(1, tree.depth), tree.levels[: tree.inner_size] - 1
    if "nu" in spec.fixed:  # (M6): ν̃ is its level's value
        values = jnp.array([spec.value("nu", level) for level in levels])[level_of_node]
        return log_stick(jnp.asarray(numpyro.deterministic("nu_gumbel", to_gumbel(values))))
    priors = [spec.prior("nu", level) for level in levels]  # (M6): ν̃ has its level's Beta prior
    shapes = jnp.array([[prior.concentration1, prior.concentration0] for prior in priors], float)
    return log_stick(
        jnp.asarray(numpyro.sample("nu_gumbel", GumbelBeta(*shapes[level_of_node].T).to_event()))
    )


def sample_sticks(name: str, log_shape: Array) -> tuple[Array, Array]:
    """log v and log(1 − v) for v ~ Beta(1, exp(log_shape))."""
    if log_shape.size == 0:
        return log_shape, log_shape
    return log_stick(jnp.asarray(numpyro.sample(name, dist.Gumbel(log_shape, 1.0).to_event())))


def sample_base_tree(spec: ModelSpec, hyper: Hyperparameters) -> BaseTree:
    """The scale-invariant tree-structured stick-breaking process.

    Sample sites: `nu_gumbel` [node above the deepest level] and, for each level ℓ below the root,
    `psi_gumbel_ℓ` [parent, child but the last]. Deterministic sites `nu`, `psi` and `pi` [node].
    """
    tree = spec.tree
    leaves = tree.level_sizes[-1]

    # (M1) or (M6), and ν̃ = 1 at the deepest level
    log_nu, log_pass = sample_stop_probabilities(spec, hyper.alpha)
    log_nu, log_pass = _append(log_nu, 0.0, leaves), _append(log_pass, -jnp.inf, leaves)

    root = jnp.zeros(1)
    psi, phi, rest, r, length = [root], [root], [root - jnp.inf], [root], [root]  # logs, level by level
    for level, width in enumerate(tree.widths, start=2):
        # (M2): ψ̃ ~ Beta(1, γ·s), and ψ̃ = 1 for the last child
        log_s = {"cumulative": length[-1], "parent": phi[-1], "none": jnp.zeros_like(phi[-1])}[spec.scaling]
        log_shape = jnp.maximum(jnp.log(hyper.gamma) + log_s, least_log_shape())
        log_take, log_skip = sample_sticks(f"psi_gumbel_{level}", jnp.outer(log_shape, jnp.ones(width - 1)))
        log_left = jnp.cumsum(log_skip, axis=1)

        # (M3): φ̃_k = ψ̃_k · Π_{j<k} (1 − ψ̃_j), and (M4): R = Π (1 − ν̃) over strict ancestors
        psi.append(_append(log_take, 0.0).ravel())
        phi.append(psi[-1] + jnp.pad(log_left, ((0, 0), (1, 0))).ravel())
        rest.append(_append(log_left, -jnp.inf).ravel())
        r.append(jnp.repeat(r[-1] + log_pass[tree.nodes_at(level - 1)], width))
        length.append(jnp.repeat(length[-1], width) + phi[-1])

    # (M5): π̃ = ν̃ · R · Π φ̃
    log_r = jnp.concatenate(r)
    log_pi = log_nu + log_r + jnp.concatenate(length)
    for name, log_value in {"nu": log_nu, "psi": jnp.concatenate(psi), "pi": log_pi}.items():
        numpyro.deterministic(name, jnp.exp(log_value))
    return BaseTree(log_nu, log_pass, jnp.concatenate(phi), jnp.concatenate(rest), log_r, log_pi)


def _append(values: Array, filler: float, times: int = 1) -> Array:
    return jnp.concatenate([values, jnp.full((*values.shape[:-1], times), filler)], axis=-1)
