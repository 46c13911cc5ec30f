"""Posterior predictive checks: does the corpus look like documents from the fitted model?"""

from __future__ import annotations

import html
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from ihlda_inference.convert import draw_from_state
from ihlda_inference.snapshot import runs
from ihlda_inference.state import State
from ihlda_models.forward import Simulator
from ihlda_models.restaurants import Franchise
from ihlda_models.spec import ModelSpec, require_count
from ihlda_ppl._util.text import counted
from ihlda_ppl.diagnostics.diagnosis import WIDTH, as_strings, records
from ihlda_ppl.results.result import Result
from ihlda_ppl.sampling.limits import require_between

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TAIL = 0.005
MOST_REPLICATES = 100_000
FEWEST_REPLICATES = 20
MOST_DOCUMENTS = 1000


@dataclass(frozen=True, eq=False, repr=False)
class PredictiveCheck:
    """Statistics of the corpus, in `table`, beside those of `replicates` drawn from the fitted model."""

    table: pd.DataFrame
    """By statistic: `observed`; the replicates' `mean` and central 99%, `lower` to `upper`; `p_value`, the
    share of replicates above the observed value, ties counting half; and `result`: ok, too high, too low or
    undefined."""
    replicates: pd.DataFrame
    """Replicate × statistic."""
    documents: list[str]
    """The ids of the documents that were compared."""

    @property
    def misfits(self) -> list[str]:
        """The statistics whose observed value lies outside the replicates' interval."""
        return self.table.index[self.table["result"].str.startswith("too")].tolist()

    def plot(self) -> Figure:
        """Each statistic's histogram over the replicates, with a line at the corpus's value."""
        return _plot(self)

    def to_dict(self) -> dict[str, Any]:
        """Strict JSON values."""
        return {
            "replicates": len(self.replicates),
            "documents": len(self.documents),
            "misfits": self.misfits,
            "statistics": records(self.table),
        }

    def _headline(self) -> str:
        size = f"{len(self.replicates):,} replicates of {counted(len(self.documents), 'document')}"
        missed = f"{len(self.misfits)} of {len(self.table)}"
        return f"Posterior predictive checks: the model misses {missed} statistics ({size})"

    def _notes(self) -> list[str]:
        results = self.table["result"][self.misfits]
        return [f"The corpus's {name} ({MEANINGS[name]}) is {result}." for name, result in results.items()]

    def __str__(self) -> str:
        notes = [textwrap.fill(note, WIDTH, subsequent_indent="  ") for note in self._notes()]
        return "\n".join([self._headline(), as_strings(self.table).to_string(), *notes])

    def __repr__(self) -> str:
        return f"PredictiveCheck(misfits={self.misfits})"

    def _repr_html_(self) -> str:
        notes = "".join(f"<li>{html.escape(note)}</li>" for note in self._notes())
        table = as_strings(self.table).to_html(border=0)
        return f"<div><p><strong>{self._headline()}</strong></p>{table}<ul>{notes}</ul></div>"


def predictive_check(
    fit: Result, *, replicates: int = 100, max_tokens: int = 20_000, seed: int = 0
) -> PredictiveCheck:
    """Compares the fitted documents with new ones of the same lengths, drawn from the model.

    A replicate is conditioned on one chain's final state, the chains taking turns: on its hyperparameters,
    its base sticks and the seating in its restaurants. No fitted document's topic proportions are used.

    Args:
        max_tokens: A larger corpus is represented by one random sample of documents, of about this many
            tokens and at most 1,000 documents.
    """
    replicates = require_between("replicates", replicates, FEWEST_REPLICATES, MOST_REPLICATES)
    rng = np.random.default_rng(require_count("seed", seed, 0))
    corpus, n_words = fit.corpus, len(fit.corpus.vocabulary)
    chosen = _sample_documents(np.diff(corpus.offsets), require_count("max_tokens", max_tokens), rng)
    lengths = np.diff(corpus.offsets)[chosen]

    def statistics(words: np.ndarray) -> dict[str, float]:
        return discrepancies(count_matrix(words, lengths, n_words))

    rows = []
    for number, chain in enumerate(fit.chains[:replicates]):  # one at a time, since a seating is large
        source = Replicator(fit.spec, chain.state.latent, rng)
        rows += [
            statistics(source.words(lengths.tolist())) for _ in range(number, replicates, len(fit.chains))
        ]
    simulated = pd.DataFrame(rows)
    observed = pd.Series(statistics(corpus.words[runs(corpus.offsets[chosen], lengths)]))
    return PredictiveCheck(_compare(observed, simulated), simulated, [corpus.ids[i] for i in chosen])


def _sample_documents(lengths: np.ndarray, max_tokens: int, rng: np.random.Generator) -> np.ndarray:
    order = rng.permutation(np.flatnonzero(lengths))[:MOST_DOCUMENTS]
    return np.sort(order[: np.searchsorted(np.cumsum(lengths[order]), max_tokens) + 1])


def _compare(observed: pd.Series, simulated: pd.DataFrame) -> pd.DataFrame:
    # Rounding must not turn a tie into a misfit.
    excess = (simulated - observed).round(10)
    table = pd.DataFrame(
        {
            "observed": observed,
            "mean": simulated.mean(),
            "lower": simulated.quantile(TAIL, interpolation="lower"),
            "upper": simulated.quantile(1 - TAIL, interpolation="higher"),
            "p_value": (np.sign(excess) + 1).mean() / 2,
        }
    )
    cases = [
        table["p_value"].isna(),
        (observed - table["upper"]).round(10) > 0,
        (observed - table["lower"]).round(10) < 0,
    ]
    table["result"] = np.select(cases, ["undefined", "too high", "too low"], "ok")
    return table.rename_axis("statistic")


def _plot(check: PredictiveCheck) -> Figure:
    import arviz_plots
    from matplotlib.lines import Line2D

    undefined = check.table.index[check.table["result"] == "undefined"]  # each gets an empty panel
    replicates = check.replicates.assign(**dict.fromkeys(undefined, 0.0)).dropna().round(10)
    hidden = ["credible_interval", "point_estimate", "point_estimate_text", "title"]
    visuals: dict[Any, Any] = dict.fromkeys(hidden, False) | {"face": {"alpha": 0.6}}
    collection = arviz_plots.plot_dist(
        xr.Dataset({name: ("replicate", values) for name, values in replicates.items()}),
        kind="hist",
        sample_dims=["replicate"],
        backend="matplotlib",
        visuals=visuals,
        stats={"dist": {"bins": 15}},  # its own choice of bins fails on a constant
        col_wrap=3,
        figure_kwargs={"figsize": (11, 5.2), "layout": "constrained"},
    )
    for name, row in check.table.iterrows():
        panel = collection.get_target(name, {})
        if name in undefined:
            panel.clear()
            panel.set_axis_off()
        else:
            panel.axvline(row["observed"], color="black", linewidth=2)
        panel.set_title(
            f"{name}: {row['result']}", size=10, weight="bold" if name in check.misfits else "normal"
        )
        panel.locator_params(axis="x", nbins=5)
    keys = [
        Line2D([], [], color="C0", linewidth=6, label="replicates"),
        Line2D([], [], color="black", linewidth=2, label="the corpus"),
    ]
    figure = collection.viz["figure"].item()
    figure.legend(handles=keys, loc="outside upper center", ncols=2, frameon=False)
    return figure


class Replicator:
    """Draws from p(new documents | hyperparameters, base sticks, seating).

    Each document gets its own sticks from the HTSSB prior. Its words carry on the state's restaurants, which
    integrates the topics' word distributions over their posterior. Topics that are empty so far can be used.
    """

    def __init__(self, spec: ModelSpec, state: State, rng: np.random.Generator) -> None:
        self._simulator, self._rng, self._draw = Simulator(spec, rng), rng, draw_from_state(state)
        self._franchise = Franchise(spec, state.base, self._draw.tables)

    def words(self, lengths: Sequence[int]) -> np.ndarray:
        """[token] One replicate. The next does not depend on it."""
        draw, franchise = self._simulator.assignments(lengths, given=self._draw), self._franchise.copy()
        return np.array([franchise.serve(topic, draw, self._rng) for topic in draw.topics])


# Statistics that the model is not fitted to match. None depends on the order of tokens.

COMMON_WORDS = 100

MEANINGS = {
    "distinct_words": "different words in a document",
    "burstiness": "how much likelier two tokens are to be one word if they share a document",
    "top_word_share": "the share of a document that its commonest word takes",
    "cooccurrence": "root mean square correlation between common words, over documents",
    "similarity_spread": "standard deviation of the cosine between two documents",
    "nearest_document": "the cosine between a document and its nearest",
}


def count_matrix(words: np.ndarray, lengths: np.ndarray, n_words: int) -> sparse.csr_array:
    """[document, word]"""
    documents = np.repeat(np.arange(len(lengths)), lengths)
    return sparse.csr_array((np.ones(len(words)), (documents, words)), shape=(len(lengths), n_words))


def discrepancies(counts: sparse.csr_array) -> dict[str, float]:
    """NaN where the corpus is too small to define one."""
    cosines = _cosines(counts)
    return {
        "distinct_words": counts.nnz / counts.shape[0],
        "burstiness": _burstiness(counts),
        "top_word_share": float(np.mean(counts.max(axis=1).toarray().ravel() / counts.sum(axis=1))),
        "cooccurrence": _cooccurrence(counts),
        "similarity_spread": float(cosines.std()) if cosines.size else np.nan,
        "nearest_document": float(cosines.max(axis=1).mean()) if cosines.size else np.nan,
    }


def _burstiness(counts: sparse.csr_array) -> float:
    def pairs(sizes: np.ndarray) -> float:
        return float(np.sum(sizes * (sizes - 1)))

    by_chance = pairs(counts.sum(axis=1)) * pairs(counts.sum(axis=0))
    return pairs(counts.data) * pairs(counts.sum()) / by_chance if by_chance else np.nan


def _cooccurrence(counts: sparse.csr_array) -> float:
    """Correlates presence, so that repeats within a document play no part."""
    present = counts[:, np.argsort(-counts.sum(axis=0), kind="stable")[:COMMON_WORDS]].toarray() > 0
    varying = present[:, present.any(axis=0) & ~present.all(axis=0)]
    if varying.shape[1] < 2:
        return np.nan
    return float(np.sqrt(np.mean(_off_diagonal(np.corrcoef(varying.T)) ** 2)))


def _cosines(counts: sparse.csr_array) -> np.ndarray:
    """[document, other document] Of the square roots of the counts."""
    roots, lengths = counts.sqrt(), counts.sum(axis=1)
    return _off_diagonal((roots @ roots.T).toarray() / np.sqrt(np.outer(lengths, lengths)))


def _off_diagonal(square: np.ndarray) -> np.ndarray:
    return square[~np.eye(len(square), dtype=bool)].reshape(len(square), -1 if len(square) > 1 else 0)
