"""What `Fit.effects` returns: estimates that can be printed and plotted."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

import pandas as pd

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import chance, listed, printable, word_separator
from ihlda_ppl.analysis.effects import Estimates
from ihlda_ppl.analysis.formulas import INTERCEPT
from ihlda_ppl.analysis.prevalence import LONGEST_NAME, kinds_in_words
from ihlda_ppl.results.consensus import RELIABLE
from ihlda_ppl.results.edits import id_for_name
from ihlda_ppl.results.tables import merged
from ihlda_ppl.views.rankings import top_words

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MARK = "†"
_WORDS = 4


class Effects(Estimates):
    """What `Fit.effects` finds. Its tables hold shares, which are printed and plotted as percents."""

    @cached_property
    def words(self) -> pd.DataFrame:
        """The distinctive words of each topic."""
        owners = self.pooled.topics.index.get_indexer(self.topics.index)[self._members.argmax(axis=1)]
        return top_words(merged(self.pooled, owners), _WORDS, "distinctive")

    def plot(
        self,
        column: str | None = None,
        by: str | None = None,
        topics: str | Sequence[str] | None = None,
        reference: Any = None,
        figure: Figure | None = None,
    ) -> Figure:
        """Draws `contrasts` for a column of categories, or `predict` with bands for numbers and dates.

        Args:
            column: A column of the formula. Default: the first.
            by: A second one, with categories. Each gets its own curve, or its own contrasts.
            topics: The ids or names of the topics to draw. Default: all.
            reference: The category that the others are compared with.
            figure: An empty figure to resize and draw on. Default: a new one from pyplot.
        """
        from ihlda_ppl.views.effect_plots import MOST_TOPICS, draw_effects

        column = self.design.data.columns[0] if column is None else column
        ids, names = self.topics.index, self.topics["name"].dropna().to_dict()
        asked = [topics] if isinstance(topics, str) else ids if topics is None else topics
        chosen = [str(id_for_name(ids, names, topic)) for topic in asked]
        if not chosen or not set(chosen) <= set(ids):
            raise InputError(f"topics must be among {listed(ids)}, at this level; got {topics!r}")
        if len(chosen) > MOST_TOPICS:
            raise InputError(f"a figure holds {MOST_TOPICS} topics, not {len(chosen):,}; set topics or level")
        titles = {topic: (self._heading(topic), self._words(topic)) for topic in chosen}
        return draw_effects(self, column, by, reference, titles, self._captions(chosen), figure)

    def _heading(self, topic: str) -> str:
        name, support = self.topics.loc[topic, ["name", "support"]]
        heading = topic if pd.isna(name) else f"{topic} {printable(name, LONGEST_NAME)}"
        if isinstance(edit := self.topics.loc[topic].get("edit"), str):
            heading += f" [{edit}]"
        return heading + (f" {MARK}{chance(support)}" if support < RELIABLE else "")

    def _words(self, topic: str) -> str:
        words = [printable(word, LONGEST_NAME) for word in self.words.loc[topic]]
        return word_separator(words).join(words)

    def _captions(self, chosen: Sequence[str]) -> list[str]:
        topics = self.topics.loc[chosen]
        captions = [kinds_in_words(topics["share_of"].to_dict()), *self.notes]
        if (topics["support"] < RELIABLE).any():
            captions.append(f"{MARK} Support below {RELIABLE}: another fit may not find this topic.")
        if (topics["found"] < 1).any():
            captions.append(
                "A topic's estimates use only the draws that have it."
                if self.only_found
                else "Where a draw lacks a topic, its own share counts as 0."
            )
        return [printable(caption) for caption in captions]

    def _reading(self) -> tuple[str, dict[str, pd.DataFrame], list[str]]:
        """A title, each topic's terms that can be read one by one, and the captions."""
        terms, words = self.table["term"], self.design.differences
        is_curve = terms.isin(self.design.in_curves)
        shown = self.table[~is_curve & (terms != INTERCEPT)]
        if shown.empty:
            shown, is_curve = self.table, is_curve & False
        cells = pd.DataFrame(
            {
                "term": [printable(words.get(term, term)) for term in shown["term"]],
                "points": shown["mean"].map(_points),
                "interval": [
                    "none" if math.isnan(low) else f"{_points(low)} to {_points(high)}"
                    for low, high in zip(shown["low"], shown["high"], strict=True)
                ],
            }
        )
        groups = {
            f"{self._heading(t)}: {self._words(t)}": rows
            for t, rows in cells.groupby(shown["topic"], sort=False)
        }
        captions = ["The terms of a curve are best read from its plot, and are left out here."] * bool(
            is_curve.any()
        )
        title = f"Effects on the documents' shares, in percentage points: {printable(self.formula)}"
        return title, groups, captions + self._captions(list(self.topics.index))

    def __str__(self) -> str:
        title, groups, captions = self._reading()
        cells = pd.concat(groups.values())
        term, points = (cells[column].str.len().max() for column in ("term", "points"))
        lines = [title]
        for heading, rows in groups.items():
            lines += ["", heading]
            lines += [
                f"  {row.term:<{term}}  {row.points:>{points}}  ({row.interval})" for row in rows.itertuples()
            ]
        return "\n".join([*lines, "", textwrap.fill(" ".join(captions), 100)])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        title, groups, captions = self._reading()
        table = pd.concat(
            {heading: rows.set_index("term") for heading, rows in groups.items()}, names=["topic"]
        )
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><b>{escape(title)}</b>{table.to_html()}'
            f'<div style="opacity:.7">{escape(" ".join(captions))}</div></div>'
        )


def _points(share: float) -> str:
    """Two decimals, or two digits of a slope that is smaller."""
    return f"{100 * share:+.2f}" if abs(share) >= 1e-3 else f"{100 * share:+.2g}"
