"""How the documents' shares of topics vary with their metadata. docs/methods.md gives the method."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import counted, listed, percent
from ihlda_ppl.analysis.columns import columns_of, periods, require_column, tells_time
from ihlda_ppl.analysis.design import Level, find_levels, is_full_rank, level_of, make_design
from ihlda_ppl.analysis.formulas import INTERCEPT, Formula
from ihlda_ppl.analysis.regression import ClusteredRegression, half_width, posterior_variances
from ihlda_ppl.analysis.transforming import NewShares, with_known_words
from ihlda_ppl.results.pooled import INTERVAL
from ihlda_ppl.results.result import Result

AUTO = "auto"
MOST_POINTS = 60
"""Values at which a trend is computed."""
MOST_CELLS = 2000
FEW_DRAWS = 10
FEW_DEGREES = 4


class Fitted(NamedTuple):
    """The regression on one matrix."""

    by_level: list[ClusteredRegression]
    """They differ only in their variances."""
    draws: np.ndarray
    """[chain, draw, coefficient, topic]"""
    residuals: np.ndarray


class Estimates:
    """A regression of the documents' shares on their metadata, over the pooled draws.

    Every comparison with an interval, in `Fit.effects` and in the report, is one of its tables. `outcomes`
    says which topics each share adds up, as `merged_topics` does; they may overlap.

    Attributes:
        topics: By topic: its `name`, whether the share is its own or its subtree's (`share_of`), its
            `support`, and the part of the draws that have it (`found`).
        shares: The outcome: the posterior mean shares of the documents that were used.
        missing: For each column with gaps, the number of documents that were left out for them.
        cluster: The column whose groups count as the independent units, or None if documents do. If
            covariates vary at levels that cut across each other, it is the coarsest, and `notes` has all.
    """

    def __init__(
        self,
        fit: Result,
        formula: Formula,
        outcomes: tuple[pd.DataFrame, pd.Series],
        interval: float = INTERVAL,
        cluster: str | None = AUTO,
        only_found: bool = False,
        documents: Any = None,
    ) -> None:
        if not isinstance(interval, float | np.floating) or not 0 < interval < 1:
            raise InputError(f"interval must lie between 0 and 1, as 0.9 does; got {interval!r}")
        corpus = fit.corpus if documents is None else with_known_words(fit, documents)
        columns = columns_of(corpus)
        self.formula, self.interval, self.only_found = formula.text, float(interval), bool(only_found)
        self._is_split, self._corpus_size = bool(corpus.preprocessing.get("split")), len(corpus)
        self._is_auto = cluster == AUTO
        needed = [] if cluster in (AUTO, None) else [str(require_column(columns, cluster).name)]
        self.design = make_design(formula, columns, needed)
        self.missing, rows = self.design.missing, self.design.data.index.to_numpy()
        columns = columns.iloc[rows]
        self._levels: list[Level] = (
            find_levels(self.design, columns, self._is_split)
            if self._is_auto
            else [level_of(columns, cluster)]
        )
        self.cluster, self.n_clusters = self._levels[0].column, self._levels[0].size
        if self.n_clusters == 1:
            raise InputError(
                f"all documents have the same {self.cluster!r}, and an interval needs several; set cluster "
                "to another column, or to None (--cluster none)"
            )

        self.pooled = pooled = fit.pooled()
        self._members, kinds = outcomes[0].to_numpy(), outcomes[1]
        found, self._doc_topic = (pooled if documents is None else NewShares(fit, corpus)).expectations
        found = found[..., fit.topics.index.get_indexer(kinds.index)]
        self._used = found | (not only_found) | ~found.any(axis=(0, 1))
        self.topics = pd.DataFrame(
            {
                "name": [fit.names.get(topic) for topic in kinds.index],
                "share_of": kinds,
                "support": pooled.topics["support"][kinds.index],
                "found": found.mean(axis=(0, 1)),
            }
        ).join(pooled.topics.filter(["edit"]))
        # A draw's expected shares serve, since the documents' own noise is in the residuals already.
        total = sum(shares * self._used[draw] for draw, shares in self._by_draw())
        self.shares = pd.DataFrame(total / self._used.sum(axis=(0, 1)), rows, self.topics.index)
        self._fitted = self._regress(self.design.matrix.to_numpy())

    def _by_draw(self) -> Iterator[tuple[tuple[int, ...], np.ndarray]]:
        for draw in np.ndindex(self._used.shape[:2]):
            yield draw, self._doc_topic[draw][self.design.data.index] @ self._members

    def _regress(self, matrix: np.ndarray) -> Fitted:
        by_level = [ClusteredRegression(matrix, level.groups) for level in self._levels]
        draws = np.array([by_level[0].basis.T @ shares for _, shares in self._by_draw()])
        draws = draws.reshape(*self._used.shape[:2], *draws.shape[1:])
        return Fitted(by_level, draws, by_level[0].residuals(self.shares.to_numpy()))

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each topic and term: topic, term, mean, low, high, df, and more; see docs/effects.md."""
        terms = self.design.matrix.columns
        return self._estimate(np.eye(len(terms)), pd.DataFrame({"term": terms}))

    def predict(self, column: str, by: str | None = None) -> pd.DataFrame:
        """The mean share that the regression gives, had all documents one value of `column`, and one of `by`.

        The other columns stay as they are in the documents. The table has a row for each topic and value.
        """
        cells = self._cells(column, by)
        return self._estimate(self.design.mean_rows(cells), cells)

    def contrasts(
        self, column: str, by: str | None = None, reference: Any = None, *, together: bool = False
    ) -> pd.DataFrame:
        """The differences of `predict` from one value of `column`: by default, the formula's reference.

        With `together`, the intervals are widened so that all of a topic's hold at once.
        """
        cells = self._cells(column, by)
        rows = self.design.mean_rows(cells)
        if reference is None:  # under treatment coding, the reference has no dummy
            reference = cells[column].iloc[np.argmin(np.count_nonzero(rows, axis=1))]
        is_reference = ((cells[column] == reference) | (cells[column].map(str) == str(reference))).to_numpy()
        if not is_reference.any():
            raise InputError(f"reference must be one of {listed(cells[column].unique())}; got {reference!r}")
        groups = np.zeros(len(cells), int) if by is None else pd.factorize(cells[by])[0]
        partners = pd.Series(np.flatnonzero(is_reference), groups[is_reference]).reindex(groups)
        kept = ~is_reference & partners.notna().to_numpy()
        if not kept.any():
            raise InputError(f"no {by!r} has both {reference!r} and another {column!r}; leave out by")
        differences = rows[kept] - rows[partners[kept].astype(int)]
        labels = cells[kept].rename(columns={"reference": "reference_"}).assign(reference=reference)
        return self._estimate(differences, labels, together)

    def trends(self, column: str) -> pd.DataFrame:
        """By topic, the `shape` of its share along a column of numbers or dates, and a `caption` in words.

        The shapes are rise, fall, peak, dip, uneven, flat and uncertain. They compare the means of a few
        periods, with the other columns held equal, so they do not depend on the formula's curve.
        """
        values = self.design.data[self._cells(column, None).columns[0]]
        if column in self.design.categories:
            raise InputError(f"trends needs a column of numbers or dates, and {column!r} has categories")
        numbers, names = periods(values)
        names = [f"{'in' if tells_time(values) else 'at'} {name}" for name in names]
        matrix = np.column_stack([np.eye(len(names))[numbers], self.design.without(column)])
        if not is_full_rank(matrix):
            claims = [("uncertain", "Its change cannot be told apart from that of the other columns.")]
            return pd.DataFrame(claims * len(self.topics), self.topics.index, ["shape", "caption"])
        fitted, means = self._regress(matrix), np.eye(len(names), matrix.shape[1])
        start, end = np.triu_indices(len(names), 1)
        pairs = pd.DataFrame({"start": start, "end": end})
        changes = self._estimate(means[end] - means[start], pairs, True, fitted).groupby("topic", sort=False)
        shares = fitted.by_level[0].weights(means) @ fitted.by_level[0].basis.T @ self.shares.to_numpy()
        claims = [_trend_claim(names, each, rows) for each, (_, rows) in zip(shares.T, changes, strict=True)]
        return pd.DataFrame(claims, self.topics.index, ["shape", "caption"])

    def _cells(self, column: str, by: str | None) -> pd.DataFrame:
        """Values that documents have. Each group of `by` gets its own, so no curve runs past its data."""
        data = self.design.data
        for name in (column, by or column):
            if not isinstance(name, str) or name not in data:
                raise InputError(f"the formula has no column {name!r}; choose from {listed(data)}")
        if by == column or (by is not None and by not in self.design.categories):
            raise InputError(f"by must be another column of the formula, with categories; {by!r} is not")
        groups = (
            [data[[column]]] if by is None else [g for _, g in data[[column, by]].groupby(by, observed=True)]
        )
        parts = [group.drop_duplicates().sort_values(column) for group in groups]
        if column not in self.design.categories:
            parts = [part.iloc[_evenly_spread(part[column])] for part in parts]
        if sum(map(len, parts)) > MOST_CELLS:
            raise InputError(f"{by!r} has too many values to compare {column!r} within each; leave out by")
        return pd.concat(parts, ignore_index=True)

    def _estimate(
        self,
        contrasts: np.ndarray,
        labels: pd.DataFrame,
        together: bool = False,
        fitted: Fitted | None = None,
    ) -> pd.DataFrame:
        by_level, draws, residuals = fitted or self._fitted
        weights = by_level[0].weights(contrasts)
        draws, used = weights @ draws, self._used[:, :, None, :]
        mean = (draws * used).sum(axis=(0, 1)) / used.sum(axis=(0, 1))
        # The level that gives the widest interval decides, or one that gives none.
        variances = [regression.variance(weights, residuals) for regression in by_level]
        widest = np.argmax([half_width([variance], self.interval)[0] for variance in variances], axis=0)
        sampling = tuple(np.take_along_axis(np.array(variances), widest[None, None], axis=0)[0])
        posterior = list(posterior_variances(draws, self._used))
        half, freedom = half_width([sampling, *posterior], self.interval)
        if together and len(contrasts) > 1:
            # Bonferroni's correction is for the luck of the sample. Chains differ alike in every contrast.
            by_chance = half_width([sampling], 1 - (1 - self.interval) / len(contrasts))[0]
            half = np.hypot(by_chance, half_width(posterior, self.interval)[0])
        numbers = {"mean": mean, "low": mean - half, "high": mean + half, "df": freedom}
        about = self.topics.loc[self.topics.index.repeat(len(labels))].reset_index()
        values = {name: array.T.ravel() for name, array in numbers.items()} | dict(about.items())
        values["few_clusters"] = np.tile(np.median(sampling[1], axis=1) < FEW_DEGREES, len(self.topics))
        # A metadata column may be called "mean" or "name".
        labels = labels.rename(columns=lambda name: f"{name}_" if name in values else name)
        labels = pd.concat([labels] * len(self.topics), ignore_index=True)
        return pd.DataFrame({"topic": about["topic"]} | dict(labels.items()) | values)

    @property
    def notes(self) -> list[str]:
        """What a reader of the estimates must know, a sentence each."""
        return list(self._notes())

    def _notes(self) -> Iterator[str]:
        documents, (chains, draws) = counted(len(self.shares), "document"), self._used.shape[:2]
        by = " or ".join(f"in {level.size:,} clusters by {level.column!r}" for level in self._levels)
        units = (
            by + ", whichever gives the wider" * (len(self._levels) > 1)
            if self.cluster is not None
            else "taken as independent"
        )
        yield (
            f"The {100 * self.interval:g}% intervals cover the sampling of {documents}, {units}, and the "
            f"posterior over {counted(chains * draws, 'draw')} from {counted(chains, 'chain')}."
        )
        if self._is_auto and self.cluster is not None:
            yield "The clusters are the level at which the formula's columns were found to vary."
        if self.cluster is None and self._is_split:
            yield "Pieces of one source count as independent, so the intervals may be far too narrow."
        if chains == 1 or chains * draws < FEW_DRAWS:
            yield "So few chains or draws show only part of the posterior's uncertainty."
        if self.missing:
            gaps = ", ".join(f"{count:,} with no {name!r}" for name, count in self.missing.items())
            yield f"Left out {counted(self._corpus_size - len(self.shares), 'document')}: {gaps}."
        if len(lone := self.table["term"][self.table["low"].isna()].unique()):
            unit = self.cluster or "document"
            yield f"No interval for {listed(lone, 4)}: the estimate rests on a single {unit}."
        is_read = ~self.table["term"].isin([INTERCEPT, *self.design.in_curves])
        if len(thin := self.table["term"][is_read & self.table["few_clusters"]].unique()):
            yield f"Few clusters bear on {listed(thin, 4)}, so the intervals there may be too narrow."


def _evenly_spread(values: pd.Series) -> np.ndarray:
    """The positions of some of the sorted values, at about equal distances."""
    distance = (values - values.iloc[0]) / (values.iloc[-1] - values.iloc[0]) if len(values) > 1 else [0.0]
    return np.unique(np.searchsorted(distance, np.linspace(0, 1, MOST_POINTS)).clip(max=len(values) - 1))


# What may be said of estimates with intervals. benchmarks/trend_captions.py measures how often it errs.

RIPPLE = 0.25
"""A change under this part of the largest does not alter the shape."""
STEADY = 1 / 3
"""A share is flat if no two periods can differ by more than this part of its mean."""


def _trend_claim(periods: Sequence[str], shares: np.ndarray, changes: pd.DataFrame) -> tuple[str, str]:
    """The shape of one topic's trend, and a sentence that says it.

    Args:
        periods: In order, each with its preposition, as in "in 1790–1822".
        shares: The topic's mean share in each.
        changes: `mean`, `low` and `high` from each period (`start`) to each later one (`end`). The intervals
            must hold together, since the most striking of them is picked.
    """
    start, end = changes["start"].to_numpy(), changes["end"].to_numpy()
    mean, low, high = (changes[name].to_numpy() for name in ("mean", "low", "high"))
    size = np.abs(mean) * ((low > 0) | (high < 0))
    up, down = (sign * mean * (size > 0) > RIPPLE * size.max() for sign in (1, -1))

    def at(period: int) -> str:
        return f"{percent(np.clip(shares[period], 1e-9, 1))} {periods[period]}"

    def turn(before: np.ndarray, after: np.ndarray) -> list[str]:
        """The three periods of the largest change that is followed by one the other way, if there is one."""
        sizes = np.minimum.outer(size * before, size * after) * np.equal.outer(end, start)
        totals = np.add.outer(size, size) * (sizes > 0)
        first, second = np.unravel_index(totals.argmax(), totals.shape)
        return [at(start[first]), at(end[first]), at(end[second])] if totals.any() else []

    if up.any() and down.any():
        peak, dip = turn(up, down), turn(down, up)
        if peak and not dip:
            return "peak", "Rises from {} to {}, then falls to {}.".format(*peak)
        if dip and not peak:
            return "dip", "Falls from {} to {}, then rises to {}.".format(*dip)
        lowest, highest = at(int(shares.argmin())), at(int(shares.argmax()))
        return "uneven", f"Goes up and down, between {lowest} and {highest}."
    if size.any():
        # The longest span that has nearly the whole change.
        pair = ((end - start + size) * (size > (1 - RIPPLE / 2) * size.max())).argmax()
        shape = "rise" if up.any() else "fall"
        return shape, f"{shape.capitalize()}s from {at(start[pair])} to {at(end[pair])}."
    if (bound := np.maximum(high, -low).max()) <= STEADY * shares.mean():
        points = np.ceil(1000 * bound) / 10
        return (
            "flat",
            f"Stays near {percent(shares.mean())}: its averages differ by at most {points:g} points.",
        )
    return "uncertain", "Too uncertain to say whether it changes."


def standing_out(table: pd.DataFrame, sizes: pd.Series, most: int) -> list[Any]:
    """At most so many groups: the largest third, and those that are surely furthest from the average.

    Args:
        table: `topic`, `group`, and the `mean` and `high` of the share.
        sizes: The documents of each group.
    """
    n = sizes.to_numpy()[rows := sizes.index.get_indexer(table["group"])]
    average = (table["mean"] * n).groupby(table["topic"]).transform("sum") / sizes.sum()
    # With no interval, two of the largest standard errors that a mean of shares can have.
    doubt = (table["high"] - table["mean"]).fillna(pd.Series(n**-0.5, table.index))
    distance = ((table["mean"] - average).abs() - doubt).groupby(rows).max()
    largest = np.argsort(-sizes.to_numpy(), kind="stable")[: most // 3]
    chosen = [*largest, *distance.drop(largest).nlargest(most - len(largest)).index]
    return list(sizes.index[sorted(chosen)])
