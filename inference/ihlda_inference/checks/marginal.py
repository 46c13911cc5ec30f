"""The kernel beside NumPyro's NUTS on the marginal program, which has no tokens' topics and no restaurants.

Neither side enumerates anything, so the corpus can be larger than in `posterior.py`, with tables of many
customers. But both are Markov chains, so the errors are estimates: each comes from the means of batches.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import jax
import numpy as np
from numpyro.infer import NUTS
from scipy import stats

from ihlda_inference.checks.posterior import cut_tree
from ihlda_inference.checks.quantities import stick
from ihlda_inference.checks.rows import Row, standard_error, worst
from ihlda_inference.checks.subject import ImpossibleDraw, Sampler, run
from ihlda_inference.convert import state_from_draw
from ihlda_inference.readout.compact import OccupiedTree
from ihlda_models.draw import Documents
from ihlda_models.forward import Simulator
from ihlda_models.marginal import marginal_model
from ihlda_models.restaurants import seat_words
from ihlda_models.spec import ModelSpec

COUNTS = np.array([[5, 1, 0, 0], [3, 2, 0, 1], [0, 0, 4, 1], [0, 1, 2, 2]])
BATCHES, WARMUP, THINNING = 20, 300, 3


@dataclass(frozen=True)
class Reference:
    """NUTS's draws of each label-free quantity."""

    spec: ModelSpec
    counts: np.ndarray
    quantities: dict[str, np.ndarray]
    diverging: np.ndarray


def marginal_form(spec: ModelSpec) -> ModelSpec:
    """The nearest model that the marginal program has and NUTS soon samples: no discount, and 7 nodes."""
    spec = cut_tree(spec, depth=3, width=2)
    priors = {name: prior for name, prior in spec.priors.items() if name != "discount"}
    return replace(spec, fixed={**spec.fixed, "discount": 0}, priors=priors)


def nuts_reference(
    spec: ModelSpec, counts: np.ndarray = COUNTS, draws: int = 2000, seed: int = 0
) -> Reference:
    sampler = NUTS(partial(marginal_model, spec, counts))

    @jax.jit  # as one piece, which JAX's cache keeps; `MCMC.run` would compile hundreds of small ones
    def chain(key: jax.Array) -> tuple[dict[str, jax.Array], jax.Array]:
        def advance(state: Any, _: None) -> tuple[Any, Any]:
            state = sampler.sample(state, (), {})
            return state, (sampler.postprocess_fn((), {})(state.z), state.diverging)

        return jax.lax.scan(advance, sampler.init(key, WARMUP), length=WARMUP + draws)[1]

    with jax.enable_x64(True):
        sites, diverging = jax.tree.map(lambda x: np.asarray(x)[WARMUP:], chain(jax.random.key(seed)))
    # [draw, token, node] Given the sites, the tokens' topics are independent.
    document, word = _tokens(counts)
    weights = sites["doc_topic"][:, document] * sites["topic_word"][:, :, word].swapaxes(1, 2)
    topics = weights / weights.sum(axis=2, keepdims=True)
    tables = _draw_tables(spec, counts, sites, topics, np.random.default_rng(seed))
    values = sites | {"root_nu": sites["nu"][:, 0], "tables": tables}
    quantities = _quantities(spec, counts, values, topics, sites["doc_topic"] @ sites["topic_word"])
    return Reference(spec, counts, quantities, diverging)


def compare_with_nuts(
    sampler: Sampler, reference: Reference, iterations: int = 3000, seed: int = 0
) -> list[Row]:
    """Compares a kernel, or steps that make one, with `nuts_reference`. `failures` judges the rows."""
    spec, counts, rng = reference.spec, reference.counts, np.random.default_rng(seed)
    lengths = counts.sum(axis=1).tolist()
    documents = Documents(_tokens(counts)[1], np.cumsum([0, *lengths]), counts.shape[1])
    start = seat_words(spec, documents, Simulator(spec, rng).assignments(lengths), rng)[0]
    chain = run(sampler, spec, documents, start, rng, every=THINNING, warmup=WARMUP)
    try:
        draws = list(islice(chain, iterations // THINNING))
    except ImpossibleDraw as impossible:
        return [impossible.row("marginal")]
    values = {name: np.array([getattr(draw, name) for draw in draws]) for name in spec.learned}
    values["root_nu"] = np.array([stick(draw.nu_gumbel[()]) for draw in draws])
    levels = [[len(path) for (path, _), sizes in draw.tables.items() for _ in sizes] for draw in draws]
    values["tables"] = np.array([np.bincount(each, minlength=spec.tree.depth) for each in levels])
    topics = np.eye(spec.tree.size)[[[spec.tree.index[path] for path in draw.topics] for draw in draws]]
    trees = (OccupiedTree(state_from_draw(spec, documents, draw)) for draw in draws)
    predictions = np.array([tree.doc_topic() @ tree.topic_word() for tree in trees])

    rows = [
        _batch_row(name, ours, reference.quantities[name])
        for name, ours in _quantities(spec, counts, values, topics, predictions).items()
        if np.ptp([*ours, *reference.quantities[name]]) > 1e-9  # the model can make a quantity constant
    ]
    words = [row for row in rows if row.quantity.startswith("p(word")]
    return [
        *([worst(words, "predictions")] if words else []),
        *(row for row in rows if row not in words),
        Row("marginal", "share of NUTS's transitions that diverged", float(reference.diverging.mean()), 0),
    ]


def _tokens(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each token's document and word."""
    return np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), counts.shape[1])


def _draw_tables(
    spec: ModelSpec,
    counts: np.ndarray,
    sites: Mapping[str, np.ndarray],
    topics: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """[draw, level] How many tables a seating has that is drawn given NUTS's sites, children first.

    At a discount of 0, a word's customer opens a table with the weight θ·G_w, against 1 for each earlier one.
    """
    tree, word = spec.tree, _tokens(counts)[1]
    # [draw, node, word]
    customers = rng.multinomial(1, topics).swapaxes(1, 2) @ np.eye(counts.shape[1])[word]
    tables, earlier = np.zeros((len(topics), tree.depth)), np.arange(len(word))[:, None, None]
    for node in reversed(range(spec.root == "unigram", tree.size)):
        parent, level = tree.parents[node], tree.levels[node] - 1
        weight = sites["theta"][:, level, None] * (
            sites["topic_word"][:, parent] if node else 1 / counts.shape[1]
        )
        opens = rng.random((len(word), *customers[:, node].shape)) * (weight + earlier) <= weight
        opened = np.sum(opens & (earlier < customers[:, node]), axis=0)
        tables[:, level] += opened.sum(axis=1)
        if node:
            customers[:, parent] += opened
    return tables


def _quantities(
    spec: ModelSpec,
    counts: np.ndarray,
    values: Mapping[str, np.ndarray],
    topics: np.ndarray,
    predictions: np.ndarray,
) -> dict[str, np.ndarray]:
    """By draw, from P(topic) [draw, token, node] and p(word | document) [draw, document, word]."""
    found = {f"p(word {w} | document {j})": predictions[:, j, w] for j, w in np.ndindex(counts.shape)}
    for level in range(1, spec.tree.depth + 1):
        found[f"share of tokens at level {level}"] = (
            topics[..., spec.tree.nodes_at(level)].sum(axis=2).mean(1)
        )
    found["tables in all"] = values["tables"].sum(axis=1)
    found["tables at the root"] = values["tables"][:, 0]
    document = _tokens(counts)[0]
    for kind, member in {"topic": topics, "branch": topics @ spec.tree.in_branch}.items():
        first, second = np.triu_indices(len(document), 1)
        together = np.einsum("dik,djk->dij", member, member)[:, first, second]
        within = document[first] == document[second]
        found[f"P(one {kind}), two tokens of one document"] = together[:, within].mean(axis=1)
        found[f"P(one {kind}), tokens of two documents"] = together[:, ~within].mean(axis=1)
    found["root's nu"] = values["root_nu"]
    for name in spec.learned:
        bounded = values[name] / (1 + values[name])
        for level, column in enumerate(bounded.reshape(len(bounded), -1).T, start=1):
            found[f"{name} / (1 + {name})" + f", level {level}" * (bounded.ndim > 1)] = column
    return found


def _batch_row(name: str, ours: np.ndarray, theirs: np.ndarray) -> Row:
    """Student's test, with the degrees of freedom of one side alone, which errs towards passing."""
    means = (np.array([batch.mean() for batch in np.array_split(side, BATCHES)]) for side in (ours, theirs))
    error = math.hypot(*map(standard_error, means))
    gap = abs(ours.mean() - theirs.mean()) / max(error, 1e-12)
    return Row("marginal", name, ours.mean(), theirs.mean(), error, 2 * float(stats.t.sf(gap, BATCHES - 1)))
