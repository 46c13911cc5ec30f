"""The series that are diagnosed. None depends on the order of siblings."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from ihlda_inference.steps import ACCEPTED, PROPOSED, RATE, counted_moves
from ihlda_models.spec import HYPERPARAMETERS, ModelSpec
from ihlda_ppl.results.consensus import indicator
from ihlda_ppl.results.matching import UNMATCHED, levels_of, nearest_nodes
from ihlda_ppl.results.result import Result
from ihlda_ppl.sampling.history import group

if TYPE_CHECKING:
    import xarray as xr

# Traced quantities that are free of labels, and which of them ought to move

Series = dict[str, np.ndarray]
"""[chain, draw] for each scalar, named like `root_nu` or `theta[3]`."""

IN_STICK_ORDER = ("nu", "psi", "pi")
STICKS = ("root_nu", "level_mass", "branch_weights")
COUNTS = ("level_tokens", "occupied_topics", "depth_reached")
_MAIN = {"root_nu", "level_mass[2]", "level_mass[3]", "branch_weights[1]", "branch_weights[2]"}
_MAIN |= {*HYPERPARAMETERS, "occupied_topics", "log_predictive"}


def variable_of(quantity: str) -> str:
    return quantity.partition("[")[0]


def _scalars(group: xr.Dataset, names: Iterable[str]) -> Series:
    series = {}
    for name in names:
        variable = group[name]
        values = np.asarray(variable, float)
        labels = [variable[dimension].to_numpy() for dimension in variable.dims[2:]]
        for index in np.ndindex(values.shape[2:]):
            place = ", ".join(str(axis[i]) for axis, i in zip(labels, index, strict=True))
            series[f"{name}[{place}]" if index else name] = values[:, :, *index]
    return series


def label_free(trace: xr.DataTree) -> Series:
    """Sticks, then hyperparameters and a variant model's own sites, then counts and the log predictive."""
    posterior, stats = trace.children["posterior"].dataset, trace.children["sample_stats"].dataset
    names = [str(name) for name in posterior.data_vars if name not in IN_STICK_ORDER]
    names.sort(key=lambda name: (name in COUNTS) - (name in STICKS))
    return _scalars(posterior, names) | _scalars(stats, {"log_predictive"} & set(stats.data_vars))


def is_constant(values: np.ndarray) -> bool:
    """To within rounding."""
    return bool(np.ptp(values) <= 1e-12 * np.abs(values).max())


def main_quantities(series: Series) -> Series:
    """Those that are plotted by default: the main sticks and the hyperparameters, if they vary."""
    main = {name: values for name, values in series.items() if {name, variable_of(name)} & _MAIN}
    return {name: values for name, values in main.items() if values.size and not is_constant(values)}


def scaled_ranks(values: np.ndarray) -> np.ndarray:
    """Between 0 and 1. Ties are broken at random, or the ranks of a count could never be uniform."""
    order = np.lexsort([np.random.default_rng(0).random(values.size), values.ravel()])
    return (np.argsort(order).reshape(values.shape) + 0.5) / values.size


def frozen_quantities(spec: ModelSpec, series: Series, chain: int) -> list[str]:
    """Those that never change in this chain although the posterior gives them a spread."""
    frozen = [
        name
        for name, values in series.items()
        if is_constant(values[chain]) and not _may_be_constant(spec, variable_of(name), values[chain, 0])
    ]
    # A level may stay empty, or hold everything, but tokens should cross between two levels that are used.
    used = [name for name in series if variable_of(name) == "level_tokens" and series[name][chain].any()]
    if len(used) > 1 and all(is_constant(series[name][chain]) for name in used):
        frozen += used
    return frozen


def _may_be_constant(spec: ModelSpec, variable: str, value: float) -> bool:
    if variable == "branch_weights":
        return value == 0 or spec.width_below(1) == 1
    if variable in ("root_nu", "level_mass"):
        return spec.depth == 1 or "nu" in spec.fixed
    return variable in (*COUNTS, "log_predictive")


# The sticks of the larger topics, wherever their siblings' order puts them

MIN_SIMILARITY = 0.7
MIN_SHARE = 0.01
FEWEST_TOKENS = 20
"""Smaller topics match, or fail to, by chance."""
MOST_TOPICS = 50
"""Of those that are listed, and as many of those that are not."""
MOST_DRAWS = 2000
"""Longer chains are thinned to at most this many draws."""
LASTING = 0.5
"""A topic is fleeting unless some chain holds it in this share of its draws."""
OWN_STICKS = ("nu", "phi", "pi")


class Tracks(NamedTuple):
    presence: pd.DataFrame
    """[topic, chain] The share of draws that hold the topic."""
    series: Series
    """Named like `pi[T1.2]`. An unlisted topic is named for a chain that has it, as in `pi[T3@1]`."""
    draws: np.ndarray
    """The numbers of the draws that were used."""


def topic_of(quantity: str) -> str:
    return quantity.partition("[")[2][:-1]


def track(fit: Result, min_similarity: float = MIN_SIMILARITY, min_share: float = MIN_SHARE) -> Tracks:
    """Each series is a function of a draw that ignores the order of siblings, so R-hat applies to it.

    `nu`, `phi` and `pi` are the topic's sticks, and `same_parent` says whether its nearest listed ancestor is
    its parent in the consensus. All are 0 in a draw that lacks it. `similarity` is that of the words of the
    draw's nearest topic, the same or not. Topics that few chains have count too, or else chains with nothing
    in common would seem to agree.
    """
    step = max(1, math.ceil(fit.n_draws / MOST_DRAWS))
    draws = np.arange((fit.n_draws - 1) % step, fit.n_draws, step)
    if not len(draws):
        return Tracks(pd.DataFrame(columns=range(len(fit.chains)), dtype=float), {}, draws)
    fit = fit.unedited
    tree, least = fit.pooled().consensus, max(FEWEST_TOKENS, min_share * fit.corpus.n_tokens)
    rows = np.append(0, 1 + _largest(fit.topics["subtree_tokens"].to_numpy()[1:], least))
    groups = np.append(tree.groups[rows], tree.minorities[_largest(tree.sizes[tree.minorities], least)])
    words = indicator(tree.places(groups), len(groups)).T @ fit.kept_draws.sketches
    words /= np.maximum(np.linalg.norm(words, axis=1, keepdims=True), 1e-30)
    chains = [_in_chain(fit, chain, draws, groups, words, min_similarity) for chain in range(len(fit.chains))]

    presence: dict[str, np.ndarray] = {}
    series: Series = {}
    for place in range(len(groups)):
        values = {name: np.array([chain[name][:, place] for chain in chains]) for name in chains[0]}
        found, is_listed = values["found"], place < len(rows)
        if not is_listed and found.mean(axis=1).max() < LASTING:
            continue
        home = found.mean(axis=1).argmax()
        topic = tree.ids[rows[place]] if is_listed else f"{values['id'][home][found[home]][-1]}@{home}"
        presence[topic], names = found.mean(axis=1), ["similarity"]
        if place > 0 and presence[topic].max() >= LASTING:  # the root's stick is in the trace
            is_leaf = np.array_equal(values["nu"], found)
            names = [*OWN_STICKS[is_leaf:], *["same_parent"] * is_listed, *names]
        series |= {f"{name}[{topic}]": values[name].astype(float) for name in names}
    return Tracks(pd.DataFrame(presence).T, series, draws)


def _largest(tokens: np.ndarray, least: float) -> np.ndarray:
    return np.sort(np.argsort(-tokens, kind="stable")[: min(np.count_nonzero(tokens >= least), MOST_TOPICS)])


def _in_chain(
    fit: Result, chain: int, draws: np.ndarray, groups: np.ndarray, words: np.ndarray, min_similarity: float
) -> dict[str, np.ndarray]:
    """[draw, group] for each quantity."""
    (table, sketches), tree = fit.topic_draws(chain), fit.pooled().consensus
    is_used = table["draw"].isin(draws).to_numpy()
    table, sketches = table[is_used], sketches[is_used]
    nodes, similarity = nearest_nodes(fit.kept_draws, chain, table["topic"], sketches)
    is_known, levels = similarity >= min_similarity, levels_of(table["topic"])
    places, rows = (np.where(is_known, of[nodes], UNMATCHED) for of in (tree.places(groups), tree.rows))

    # In tree order, a topic's parent is the last before it that is one level up.
    above = np.zeros(len(rows), int)
    for level in range(2, levels.max() + 1):
        parents = np.maximum.accumulate(np.where(levels == level - 1, np.arange(len(levels)), 0))[
            levels == level
        ]
        above[levels == level] = np.where(rows[parents] == UNMATCHED, above[parents], rows[parents])

    # Where a draw has several parts of a topic, the largest speaks for it, so it is written last.
    members = np.lexsort([-levels, table["subtree_tokens"]])
    members = members[places[members] != UNMATCHED]
    chosen = np.full((len(draws), len(groups)), UNMATCHED)
    chosen[np.cumsum(levels == 1)[members] - 1, places[members]] = members
    found = chosen != UNMATCHED
    scores = (sketches @ words.T) * np.equal.outer(levels == 1, groups == 0)
    return {name: table[name].to_numpy()[chosen] * found for name in OWN_STICKS} | {
        "found": found,
        "id": table["topic"].to_numpy()[chosen],
        "same_parent": found & (above == tree.parents[rows])[chosen],
        # Sketches are stored in half precision.
        "similarity": np.maximum.reduceat(scores, np.flatnonzero(levels == 1)).clip(0, 1).round(3),
    }


# What the sampler says of itself


def acceptance_rates(trace: xr.DataTree, n_chains: int) -> pd.DataFrame:
    """[step, chain] A move's acceptances over its proposals, NaN if it made none; NUTS's mean rate.

    Where some draws have a rate but no counts, as in a run of format 1, it is the mean of the rates.
    """
    stats = {str(name): values for name, values in trace["sample_stats"].data_vars.items()}
    rates = {
        "nuts" if name == "acceptance_rate" else name.removeprefix(RATE): values.mean("draw")
        for name, values in stats.items()
        if name == "acceptance_rate" or name.startswith(RATE)
    }
    for move in counted_moves(stats):
        accepted, proposed = (stats[count + move].sum("draw") for count in (ACCEPTED, PROPOSED))
        uncounted = (stats[PROPOSED + move].isnull() & stats[RATE + move].notnull()).any("draw")
        rates[move] = rates[move].where(uncounted, accepted / proposed.where(proposed > 0))
    return pd.DataFrame(
        [values.to_numpy() for values in rates.values()],
        pd.Index(list(rates), name="step", dtype=str),
        pd.RangeIndex(n_chains, name="chain"),
        float,
    )


def count_divergences(fit: Result) -> int | None:
    """After warm-up, those between kept draws included. None if NUTS took no step."""
    stats = group([chain.history for chain in fit.chains], "sample_stats", fit.n_draws)
    # The history has the share of a draw's iterations that diverged; the trace only says whether any did.
    return round(stats["diverging"].sum() * fit.settings.thin) if "diverging" in stats else None
