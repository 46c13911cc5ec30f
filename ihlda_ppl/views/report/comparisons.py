"""Which columns the report shows, and the tables of `Estimates` that it draws for each."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd

from ihlda_models.errors import InputError
from ihlda_ppl.analysis.columns import YEAR_NAME, columns_of, require_column, tells_time
from ihlda_ppl.analysis.effects import AUTO, Estimates, standing_out
from ihlda_ppl.analysis.formulas import on_column, parse
from ihlda_ppl.analysis.prevalence import OWN, SUBTREE, group_means, one_value_a_row
from ihlda_ppl.corpus import Corpus
from ihlda_ppl.corpus.documents import Reading, name_words
from ihlda_ppl.corpus.metadata.types import with_types
from ihlda_ppl.corpus.values import type_of
from ihlda_ppl.read_options import ReadOptions
from ihlda_ppl.results.result import ChainChoice, Result
from ihlda_ppl.views.report.charts import Chart, trend_charts

FEWEST_POINTS = 8
"""Fewer dates or numbers than this are compared as groups."""
MOST_ROWS, MOST_BARS, MOST_CONTRASTS = 30, 8, 4

# Values cannot tell a date of birth from a date of writing, nor a respondent's number from a year.
_TIME = re.compile(
    f"{YEAR_NAME.pattern}|date|datetime|time|timestamp|day|week|month|created|published|posted|sent|written|"
    "issued|submitted|pubdate|datum|dato|fecha|data|дата|日付|日期"
)
_OF_A_DOCUMENT = re.compile(
    "at|on|of|utc|creation|publication|publish|pub|issue|submission|document|doc|text|article|post|tweet|"
    "message|comment|review|speech|interview|survey|response"
)

Cells = dict[Any, dict[Any, list[float]]]
"""By two keys, a mean and the ends of its interval, which may be NaN."""


class Comparison(NamedTuple):
    """What is drawn for one column: charts along numbers or dates, or else the shares of groups."""

    column: str
    left_out: int
    """Documents that lack a value."""
    held_equal: Sequence[str] = ()
    is_time: bool = False
    charts: dict[str, Chart] | None = None
    """By topic."""
    sizes: dict[Any, int] | None = None
    rows: Cells | None = None
    """By group and topic, for the groups of the table."""
    bars: Cells | None = None
    """By topic and group, for the groups that stand out in that topic."""
    reference: Any = None
    differences: Cells | None = None
    """From the reference, by group and topic."""
    too_few: int = 0
    """Groups whose difference has no interval."""


def label_column(corpus: Corpus) -> str | None:
    return (corpus.columns.get("label_column") or "label") if any(corpus.labels or ()) else None


def time_column(columns: pd.DataFrame) -> str | None:
    """A column whose name and values both say when a document was made; if possible, one for a curve."""

    def is_time(name: str) -> bool:
        words = [word for word in name_words(name).split() if not _OF_A_DOCUMENT.fullmatch(word)]
        says_time = bool(words) and all(map(_TIME.fullmatch, words))
        return says_time and tells_time(columns[name]) and columns[name].nunique() > 1

    return min(filter(is_time, map(str, columns)), key=lambda name: not _is_axis(columns[name]), default=None)


def _is_axis(values: pd.Series) -> bool:
    return type_of(values) in ("number", "date") and values.nunique() >= FEWEST_POINTS


def compare(
    fit: Result,
    members: pd.DataFrame,
    main: list[str],
    formula: str | None,
    asked: Sequence[str],
    cluster: str | None,
    chain: ChainChoice | None,
) -> tuple[list[Comparison], dict[str, list[str]]]:
    """A formula's columns, each with the others held equal; or else the label and the time, each alone.

    Any other column may be private, and is shown only if it is `asked` for. The notes are by formula.

    Args:
        members: Which topics each share adds up.
        main: The topics of the table of groups.
    """
    columns, label, notes = columns_of(fit.corpus), label_column(fit.corpus), dict[str, list[str]]()
    for name in [*asked, *([] if cluster in (None, AUTO) else [cluster])]:
        require_column(columns, name)
    if formula is not None and chain is not None:
        raise InputError("effects come from the draws of all chains; leave out chain (--chain) or effects")
    if formula is not None and not main:
        raise InputError("effects compare branches, and the tree that is shown has none; leave out effects")
    outcomes = members, pd.Series([OWN, *[SUBTREE] * (members.shape[1] - 1)], members.columns)

    def alone(function: str, column: str, **options: int) -> Estimates | None:
        terms = on_column(function, column, **options)
        try:
            estimates = None if chain is not None else Estimates(fit, terms, outcomes, cluster=cluster)
        except InputError as error:
            notes[terms.text] = [f"There are no intervals and no curves: {error}."]
            return None
        notes.update({terms.text: estimates.notes} if estimates else {})
        return estimates

    def groups(column: str, adjusted: Estimates | None = None) -> Comparison:
        """Adjusted shares can be negative, so the table has plain ones, and only differences adjust."""
        if plain := alone("C", column):
            shares = _table(plain.predict(column))
        else:
            means = pd.DataFrame(group_means(fit.corpus, fit.tables(chain), column)) @ members
            shares = means[means.index.notna()].rename_axis(index="group", columns="topic").unstack()
            shares = shares.rename("mean").reset_index().assign(low=math.nan, high=math.nan)
        return _groups(columns[column], shares, main, adjusted or plain, adjusted is None)

    def each() -> Iterator[Comparison]:
        in_formula: list[str] = []
        if formula is not None:
            estimates = Estimates(fit, parse(formula), outcomes, cluster=cluster)
            notes[estimates.formula], in_formula = estimates.notes, list(estimates.design.data)
            for name in in_formula:
                is_groups = name in estimates.design.categories
                yield groups(name, estimates) if is_groups else _curves(estimates, name, len(columns))
        unasked = [label, time_column(columns)] if formula is None else []
        for name in dict.fromkeys(n for n in [*unasked, *asked] if n is not None and n not in in_formula):
            if name == label or not _is_axis(columns[name]):
                yield groups(name)
            elif curve := alone("bs", name, df=min(max(columns[name].nunique() // 20, 4), 10)):
                yield _curves(curve, name, len(columns))

    return list(each()) if main else [], notes


def _curves(estimates: Estimates, column: str, n_documents: int) -> Comparison:
    data = estimates.design.data
    others, charts = [name for name in data if name != column], trend_charts(estimates, column)
    return Comparison(column, n_documents - len(data), others, tells_time(data[column]), charts)


def _groups(
    values: pd.Series, shares: pd.DataFrame, main: list[str], estimates: Estimates | None, is_alone: bool
) -> Comparison:
    column, sizes = str(values.name), one_value_a_row(values).value_counts().loc[lambda sizes: sizes > 0]
    by_group, by_topic = _cells(shares, "group", "topic"), _cells(shares, "topic", "group")
    rank = _natural_order(sizes.index)
    rows = standing_out(shares[shares["topic"].isin(main)], sizes, MOST_ROWS)
    rows.sort(key=lambda group: rank[group] if rank else [by_group[group][t][0] < 0.5 for t in main])
    bars = {}
    for topic, table in shares.groupby("topic"):
        cells, chosen = by_topic[topic], standing_out(table, sizes, MOST_BARS)
        order = rank or {group: -cells[group][0] for group in chosen}
        bars[topic] = {group: cells[group] for group in sorted(chosen, key=order.__getitem__)}
    shown = {"sizes": sizes.to_dict(), "rows": {group: by_group[group] for group in rows}, "bars": bars}
    comparison = Comparison(column, int(values.isna().sum()), **shown)
    if estimates is None:
        return comparison

    contrasts = estimates.contrasts(column, reference=sizes.index[0] if is_alone else None, together=True)
    differences = _cells(_table(contrasts[contrasts["topic"].isin(main)]).dropna(), "group", "topic")
    margins = {g: max(max(low, -high) for _, low, high in cells.values()) for g, cells in differences.items()}
    clearest = sorted(margins, key=margins.__getitem__)[-MOST_CONTRASTS:]
    return comparison._replace(
        held_equal=[name for name in estimates.design.data if name != column],
        reference=contrasts.iloc[0, 2],
        differences={group: cells for group, cells in differences.items() if group in clearest},
        too_few=contrasts.iloc[:, 1].nunique() - len(differences),
    )


def _natural_order(groups: pd.Index) -> dict[Any, float]:
    """The places of ordered levels, numbers and dates, also if they are written as labels; or nothing."""
    values = pd.DataFrame({"group": groups if getattr(groups.dtype, "ordered", False) else list(groups)})
    values = with_types(values, (), Reading(ReadOptions()))["group"]
    if type_of(values) not in ("ordered", "number", "date"):
        return {}
    return {groups[row]: place for place, row in enumerate(values.sort_values().index)}


def _table(estimates: pd.DataFrame) -> pd.DataFrame:
    """Intervals from few clusters miss twice as often as the page says, so they are left out."""
    table = estimates[["topic", "mean", "low", "high"]].assign(group=estimates.iloc[:, 1])
    table.loc[estimates["few_clusters"], ["low", "high"]] = math.nan
    return table


def _cells(table: pd.DataFrame, outer: str, inner: str) -> Cells:
    cells: Cells = {}
    numbers = table[["mean", "low", "high"]].to_numpy().tolist()
    for first, second, row in zip(table[outer], table[inner], numbers, strict=True):
        cells.setdefault(first, {})[second] = row
    return cells
