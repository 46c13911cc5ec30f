"""Effects as a Matplotlib figure: trends with bands, or contrasts with whiskers."""

import math
import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates, pyplot, rc_context, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ihlda_models.errors import InputError
from ihlda_models.tree import topic_path
from ihlda_ppl._util.text import printable
from ihlda_ppl.analysis.columns import is_date
from ihlda_ppl.analysis.effects import Estimates
from ihlda_ppl.views.drawing import families_for
from ihlda_ppl.views.outline import COLOURS, branch_colour

MOST_TOPICS, MOST_CONTRASTS = 80, 60
_FEW_VALUES = 10
_PANEL_WIDTH, _BINS, _LONGEST_LABEL, _GREY = 3.2, 40, 36, "#555555"


def draw_effects(
    effects: Estimates,
    column: str,
    by: str | None,
    reference: Any,
    titles: dict[str, tuple[str, str]],
    captions: list[str],
    figure: Figure | None,
) -> Figure:
    """A panel for each topic in `titles`, which gives its heading and its words."""
    is_trend = reference is None and isinstance(column, str) and column not in effects.design.categories
    table = effects.predict(column, by) if is_trend else effects.contrasts(column, by, reference)
    table = table.set_axis(
        ["topic", "value", *["group"] * (by is not None), *table.columns[2 + (by is not None) :]], axis=1
    )
    table = table.assign(group="") if by is None else table.assign(group=table["group"].map(_label))
    groups, n_rows = list(table["group"].unique()), len(table) // len(effects.topics)
    if len(groups) > len(COLOURS) or (not is_trend and n_rows > MOST_CONTRASTS):
        raise InputError(f"{by or column!r} has too many values for a figure; group them, or use contrasts()")

    columns = min(len(titles), 3 if len(titles) in (5, 6, 9) else 4)
    rows = math.ceil(len(titles) / columns)
    width = max(_PANEL_WIDTH * columns + 1.2 * (not is_trend), 5.5)
    if is_trend and by is None:
        captions = ["Dots are plain means of the documents in equal bins.", *captions]
    if not is_trend and table["low"].isna().any():
        captions = ["A hollow dot has no interval.", *captions]
    caption = textwrap.fill(" ".join([f"Formula: {printable(effects.formula)}.", *captions]), int(width * 16))
    panel_height = 2.3 if is_trend else 0.95 + 0.2 * n_rows
    users_text = [caption, *groups, *map(" ".join, titles.values()), *map(_label, table["value"].unique())]
    style = {
        "font.family": families_for("".join(users_text).replace("\n", "")),
        "font.size": 9,
        "text.parse_math": False,
    }
    # The first figure starts a notebook's backend, whose settings the context would undo.
    figure = pyplot.figure() if figure is None else figure
    with rc_context(style):  # type: ignore[arg-type]
        figure.set_layout_engine("constrained")
        figure.set_size_inches(width, panel_height * rows + 0.7 + 0.14 * caption.count("\n") + 0.3 * bool(by))
        panels = figure.subplots(rows, columns, squeeze=False, sharex=True, sharey=not is_trend).ravel()
        for panel, (topic, (heading, words)) in zip(panels, titles.items(), strict=False):
            colours = dict(zip(groups, COLOURS if by else [branch_colour(topic_path(topic))], strict=False))
            estimates = table[table["topic"] == topic]
            if is_trend:
                if by is None:
                    _draw_means(panel, effects.design.data[column], effects.shares[topic])
                _draw_trend(panel, estimates, colours)
            else:
                _draw_contrasts(panel, estimates, colours)
            panel.set_title(heading, loc="left", fontsize=10, fontweight="bold", pad=15)
            panel.annotate(
                printable(words, 46), (0, 1), (0, 4), "axes fraction", "offset points", color=_GREY, size=8
            )
            panel.spines[["top", "right"]].set_visible(False)
            panel.tick_params(labelbottom=True)
        for panel in panels[len(titles) :]:
            panel.remove()
        figure.suptitle(
            f"Mean share of a document, by {_label(column)}"
            if is_trend
            else f"Difference in share from {_label(column)} = {_label(table['reference'].iloc[0])}, "
            "in percentage points",
            size=11,
        )
        figure.supxlabel(caption, x=0.01, ha="left", size=7.5, color=_GREY)
        if by is not None:
            handles = [Line2D([], [], color=colour) for colour in colours.values()]
            figure.legend(handles, groups, title=_label(by), loc="outside right upper", frameon=False)
    return figure


def _label(value: object) -> str:
    return printable(value, _LONGEST_LABEL)


def _draw_means(panel: Axes, values: pd.Series, shares: pd.Series) -> None:
    """They show what the formula's curve cannot follow."""
    bins = pd.cut(values, _BINS)
    panel.plot(
        *(series.groupby(bins, observed=True).mean() for series in (values, shares)),
        ".",
        color="#999999",
        ms=3,
    )


def _draw_trend(panel: Axes, estimates: pd.DataFrame, colours: dict[str, str]) -> None:
    # A line across a long stretch with no document would be straight, and not the formula's curve.
    values = estimates["value"]
    is_gap = (values.diff() > (values.max() - values.min()) / 5) & (values.nunique() > _FEW_VALUES)
    for (group, _), rows in estimates.groupby(["group", is_gap.cumsum()], sort=False):
        panel.fill_between(rows["value"], rows["low"], rows["high"], color=colours[group], alpha=0.2, lw=0)
        panel.plot(rows["value"], rows["mean"], color=colours[group], marker="o" if len(rows) == 1 else None)
    panel.set_ylim(0, min(panel.get_ylim()[1], 1))
    panel.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    if is_date(estimates["value"]):
        panel.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=6))
        panel.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    else:
        panel.xaxis.set_major_locator(ticker.MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        panel.ticklabel_format(axis="x", useOffset=False)


def _draw_contrasts(panel: Axes, estimates: pd.DataFrame, colours: dict[str, str]) -> None:
    places, values = pd.factorize(estimates["value"])
    panel.axvline(0, color="#999999", lw=0.8)
    for number, (group, colour) in enumerate(colours.items()):
        chosen = (estimates["group"] == group).to_numpy()
        rows, heights = estimates[chosen], places[chosen] + 0.7 * ((number + 0.5) / len(colours) - 0.5)
        panel.hlines(heights, 100 * rows["low"], 100 * rows["high"], color=colour)
        fills = np.where(rows["low"].isna(), "white", colour)  # a dot with no whisker must not look exact
        panel.scatter(100 * rows["mean"], heights, 16, fills, edgecolors=colour, zorder=3)
    panel.set_yticks(np.arange(len(values)), [_label(value) for value in values], parse_math=False)
    panel.set_ylim(len(values) - 0.4, -0.6)
