"""Which columns of the metadata the report compares, and the regressions that do it."""

from contextlib import suppress

import pandas as pd

from ihlda_models.errors import InputError
from ihlda_ppl.analysis.columns import columns_of, require_column, typed
from ihlda_ppl.analysis.effects import AUTO, Estimates
from ihlda_ppl.corpus import Corpus
from ihlda_ppl.results.result import ChainChoice, Result
from ihlda_ppl.views.report import groups
from ihlda_ppl.views.report.curves import Trend, tells_time, trend

INTERVAL = 0.9
LEVELS = (3, 2)
"""Each costs a regression over all draws. The top branches come last, so that their subtrees' shares win."""
MOST_GROUPINGS, LEAST_MEAN_SIZE = 3, 5
FEWEST_TIMES = 8
"""Fewer dates than this are compared as groups."""


class Comparisons:
    """A formula's columns, each with the others held equal; without a formula, the usual ones, each alone."""

    def __init__(
        self, fit: Result, formula: str | None, cluster: str | None, chain: ChainChoice | None, depth: int
    ) -> None:
        if formula is not None and chain is not None:
            raise InputError(
                "effects come from the draws of all chains; leave out chain (--chain) or effects"
            )
        if cluster not in (None, AUTO):
            require_column(columns_of(fit.corpus), cluster)
        self._fit, self._cluster, self._size = fit, cluster, len(fit.corpus)
        self._levels = [level for level in LEVELS if level <= depth]
        self.groupings: list[groups.Grouping] = []
        self.trends: list[Trend] = []
        self.notes: dict[str, list[str]] = {}
        """For statisticians, by formula."""
        if self._levels and formula is not None:
            self._add_formula(formula)
        elif formula is not None:
            raise InputError(
                "effects compare branches, and the tree that is shown has none; leave out effects"
            )
        elif self._levels and chain in (None, "best", fit.best_chain):  # another chain's ids are other topics
            self._add_usual(pooled=chain is None)

    def _add_formula(self, formula: str) -> None:
        by_level = self._regress(formula)
        for column in by_level[-1].design.data:
            if column in by_level[-1].design.categories:
                # Adjusted shares can be negative, so the table has plain ones, and only differences adjust.
                grouping = self._grouping(column)
                grouping.differences = groups.differences(by_level[-1], column, None, self._size)
                self.groupings.append(grouping)
            else:
                self.trends.append(trend(by_level, column, self._size))

    def _add_usual(self, pooled: bool) -> None:
        grouped, times = usual_columns(self._fit.corpus)
        if not pooled:
            self.groupings = [groups.plain_means(self._fit, name, self._levels, False) for name in grouped]
            return
        self.groupings = [self._grouping(name) for name in grouped]
        for column, n_times in list(times.items())[:1]:
            formula = f"bs(`{column}`, df={min(max(n_times // 20, 4), 10)})"
            try:
                self.trends.append(trend(self._regress(formula), column, self._size))
            except InputError as error:
                self.notes[formula] = [f"No trend is shown: {error}."]

    def _grouping(self, column: str) -> groups.Grouping:
        try:
            by_level = self._regress(formula := f"C(`{column}`)")
        except InputError as error:
            self.notes[formula] = [f"The shares have no intervals: {error}."]
            return groups.plain_means(self._fit, column, self._levels, pooled=True)
        grouping = groups.with_intervals(by_level, column, self._size)
        grouping.differences = groups.differences(
            by_level[-1], column, grouping.all_sizes.index[0], self._size
        )
        return grouping

    def _regress(self, formula: str) -> list[Estimates]:
        by_level = [
            Estimates(self._fit, formula, n, None, INTERVAL, self._cluster, False) for n in self._levels
        ]
        self.notes[formula] = by_level[-1].notes
        return by_level


def usual_columns(corpus: Corpus) -> tuple[list[str], dict[str, int]]:
    """The label and other columns with few values; and those that tell time, with their numbers of times."""
    columns, times = columns_of(corpus), {}
    grouped = [corpus.columns.get("label_column") or "label"] if any(corpus.labels or ()) else []
    for name, values in columns.items():
        if any(values.astype("string").equals(columns[other].astype("string")) for other in grouped):
            continue
        if (n_times := _count_times(values)) >= FEWEST_TIMES:
            times[str(name)] = n_times
        elif len(grouped) < MOST_GROUPINGS and _has_few_values(values):
            grouped.append(str(name))
    return grouped, times


def _count_times(values: pd.Series) -> int:
    with suppress(InputError):  # numbers mixed with text
        if tells_time(values := typed(values)):
            return values.nunique()
    return 0


def _has_few_values(values: pd.Series) -> bool:
    sizes = values.dropna().map(str).value_counts()
    return 2 <= len(sizes) <= groups.MOST_GROUPS and sizes.mean() >= LEAST_MEAN_SIZE
