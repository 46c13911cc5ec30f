"""The marginal program: ihLDA with each token's topic summed out, for NumPyro's own NUTS and SVI.

`models/README.md` derives it, and `docs/extending.md` shows how to replace its parts.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jax import Array
from jax.typing import ArrayLike
from numpyro import handlers
from scipy import sparse

from ihlda_models.coordinates import decentre, sample_log_gammas
from ihlda_models.distributions import MixedMultinomial
from ihlda_models.errors import InputError
from ihlda_models.generative import root_base, sample_document_trees
from ihlda_models.prior import BaseTree, Hyperparameters, sample_base_tree, sample_hyperparameters
from ihlda_models.spec import ModelSpec


def sample_dirichlet_words(spec: ModelSpec, hyper: Hyperparameters, base: Array) -> Array:
    """(M17): log H [node, word] at a discount of 0, below the distribution `base` [word].

    Sample sites, in the coordinate (M19): `word_weights_ℓ` [node of level ℓ, word].
    """
    for level in range(1 + (spec.root == "unigram"), spec.tree.depth + 1):
        if "discount" not in spec.fixed or spec.value("discount", level) > 0:
            raise InputError(
                "a topic's words have a closed-form density only at a discount of 0, where they are "
                'Dirichlet about its parent\'s: set fixed={"discount": 0}'
            )
    by_level = [jnp.log(base)[None]]
    for level, width in enumerate((1, *spec.tree.widths), start=1):
        if level == 1 and spec.root == "unigram":
            by_level.append(by_level[-1])
            continue
        log_shape = jnp.log(hyper.theta[level - 1]) + jnp.repeat(by_level[-1], width, axis=0)
        log_weights = sample_log_gammas(f"word_weights_{level}", log_shape, log_shape.shape, event_dim=2)
        by_level.append(jax.nn.log_softmax(log_weights))
    return jnp.concatenate(by_level[1:])


def observe_counts(log_doc_topic: Array, log_topic_word: Array, counts: Any) -> None:
    """(M18): the observed site `counts`, with one log-likelihood for each document."""
    with numpyro.plate("documents", len(log_doc_topic)):
        numpyro.sample(
            "counts", MixedMultinomial(log_doc_topic, log_topic_word, counts.sum(axis=1)), obs=counts
        )


def marginal_model(
    spec: ModelSpec,
    counts: Any,
    *,
    documents: Callable[[ModelSpec, Hyperparameters, BaseTree, int], Array] = sample_document_trees,
    words: Callable[[ModelSpec, Hyperparameters, Array], Array] = sample_dirichlet_words,
    likelihood: Callable[[Array, Array, Any], None] = observe_counts,
    unigram: ArrayLike | None = None,
) -> None:
    """The NumPyro program of a corpus's counts. It is exact, and all its latent sites are continuous.

    The deterministic sites `doc_topic` [document, node] and `topic_word` [node, word] hold π^j and H, for the
    nodes of `spec.tree`.

    Args:
        spec: The model, on a truncated tree and with `fixed={"discount": 0}`.
        counts: [document, word] Dense or sparse. To draw new counts with the same sum in each document, give
            `Predictive` the program `handlers.uncondition(marginal_model)`.
        documents: In place of `sample_document_trees`; it returns log π^j.
        words: In place of `sample_dirichlet_words`; it returns log H.
        likelihood: In place of `observe_counts`.
        unigram: [word] What `root="unigram"` fixes the root at; by default, the frequencies in `counts`.

    Example:
        >>> from numpyro.infer import Predictive
        >>> spec, counts = ModelSpec(depth=2, width=3, fixed={"discount": 0}), np.array([[2, 0], [1, 3]])
        >>> prior = Predictive(marginal_model, num_samples=10)
        >>> jax.eval_shape(lambda key: prior(key, spec, counts), jax.random.key(0))["doc_topic"].shape
        (10, 2, 4)

    References:
        Equations (M1) to (M8) and (M17) to (M20) of `models/README.md`.
    """
    if not isinstance(spec, ModelSpec):
        raise InputError(f"spec must be a ModelSpec, such as fit.spec; got {type(spec).__name__}")
    counts = checked_counts(counts)
    _require_digits(spec)
    with handlers.reparam(config=decentre):
        hyper = sample_hyperparameters(spec)
        base = sample_base_tree(spec, hyper)
        log_doc_topic = documents(spec, hyper, base, len(counts))
        log_topic_word = words(spec, hyper, root_base(spec, counts.shape[1], unigram, counts.sum(axis=0)))
    likelihood(log_doc_topic, log_topic_word, counts)
    numpyro.deterministic("doc_topic", jnp.exp(log_doc_topic))
    numpyro.deterministic("topic_word", jnp.exp(log_topic_word))


def checked_counts(counts: Any) -> Any:
    if isinstance(counts, jax.core.Tracer):  # as under `jit_model_args`, where the values are not known yet
        return counts
    try:
        table = np.asarray(counts.toarray() if sparse.issparse(counts) else counts, dtype=float)
    except (TypeError, ValueError):
        table = np.empty(0)
    if table.ndim != 2 or not table.size:
        raise InputError("counts must be a table of numbers, documents × words, such as corpus.counts()")
    if not np.all(np.isfinite(table) & (table >= 0) & (table == np.round(table))):
        raise InputError("counts must be whole numbers, 0 or more")
    return table.astype(int)


def _require_digits(spec: ModelSpec) -> None:
    """A Gamma's log density is a difference of terms as large as its shape, and small shapes are floored."""
    precision = jnp.finfo(jnp.result_type(float))
    least, most = float(precision.eps), 0.001 / float(precision.eps)
    for name in ("a", "b", "theta"):
        if not all(least <= value <= most for value in np.ravel(spec.fixed.get(name, 1))):
            advice = "; numpyro.enable_x64() widens that" * (precision.bits < 64)
            raise InputError(
                f"in {precision.bits}-bit arithmetic, marginal_model needs a fixed {name} from {least:.1e} "
                f"to {most:.1e}{advice}"
            )
