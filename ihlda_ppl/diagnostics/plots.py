"""Trace and rank plots, drawn by ArviZ."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import arviz_plots
import numpy as np
import xarray as xr
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ihlda_models.errors import InputError
from ihlda_ppl.diagnostics.mixing import FEWEST_DRAWS
from ihlda_ppl.diagnostics.quantities import (
    IN_STICK_ORDER,
    OWN_STICKS,
    Series,
    is_constant,
    label_free,
    main_quantities,
    scaled_ranks,
    topic_of,
    track,
    variable_of,
)
from ihlda_ppl.results.result import Result

MOST_PANELS = 60
MOST_LINES = 6
"""More chains than this are too many to follow by colour."""
_COLUMNS, _GREY = 4, "#cccccc"
_TOPIC_VARIABLES = (*OWN_STICKS, "same_parent", "similarity")


def plot_trace(fit: Result, var_names: str | Sequence[str] | None = None) -> Figure:
    """Each chain's draws in order. Ticks along the bottom mark divergences.

    Of many chains, the first four are in colour, and the others grey.

    Args:
        var_names: Variables (`theta`), quantities (`theta[3]`, `pi[T1.2]`) or topics (`T1.2`), as in a
            diagnosis. `nu`, `phi` and `pi` are those of matched topics. Default: the main sticks and the
            hyperparameters.
    """
    series, draws = _select(fit, var_names)
    if not series or len(draws) < 2:
        return _message("No trace to plot: the run has fewer than two draws, or nothing in it varies.")
    tree = _as_tree(series, draws)
    if "diverging" in fit.trace["sample_stats"].data_vars:
        tree["sample_stats"] = fit.trace["sample_stats"].to_dataset()[["diverging"]].isel(draw=draws)
    return _draw(
        arviz_plots.plot_trace, tree, "draw", {"trace": {"width": 0.7, "alpha": 0.75}, "xlabel": False}
    )


def plot_rank(fit: Result, var_names: str | Sequence[str] | None = None) -> Figure:
    """Histograms of each chain's ranks among all draws. Chains that agree stay near the dashed line.

    Of many chains, each is an interval instead: its median rank and the middle 90%, the lowest chain first.

    `var_names` is as in `plot_trace`. Constants have no ranks, and are left out.
    """
    series, draws = _select(fit, var_names)
    ranks = {name: scaled_ranks(values) for name, values in series.items() if not is_constant(values)}
    if not ranks or len(draws) < FEWEST_DRAWS or len(fit.chains) < 2:
        return _message(
            f"No ranks to plot: they take two chains of {FEWEST_DRAWS} draws, and a quantity that varies."
        )
    if len(fit.chains) > MOST_LINES:
        return _rank_intervals(ranks)
    # ArviZ 0.8's plot_rank scales each chain by its own top rank, so one that is stuck low looks perfect.
    figure = _draw(
        arviz_plots.plot_dist,
        _as_tree(ranks, draws),
        "rank among all draws",
        visuals=dict.fromkeys(
            ["credible_interval", "point_estimate", "point_estimate_text", "remove_axis"], False
        ),
        kind="hist",
        sample_dims=["draw"],
        cols=["__variable__"],
        aes={"color": ["chain"]},
        stats={"dist": {"bins": int(np.clip(len(draws) // 20, 4, 20)), "range": (0, 1), "density": True}},
    )
    for panel in figure.axes[: len(ranks)]:
        panel.axhline(1, color="black", linestyle="--", linewidth=0.8)
        panel.set_ylim(0, max(2.1, panel.get_ylim()[1]))
    return figure


def _rank_intervals(ranks: Series) -> Figure:
    """Chains that agree have medians near the dashed line, and intervals of nearly the whole height."""
    figure = pyplot.figure(figsize=_size(len(ranks)), layout="constrained")
    for place, (name, values) in enumerate(ranks.items(), 1):
        panel = figure.add_subplot(math.ceil(len(ranks) / _COLUMNS), min(len(ranks), _COLUMNS), place)
        low, middle, high = np.quantile(
            values[np.argsort(np.median(values, axis=1))], [0.05, 0.5, 0.95], axis=1
        )
        panel.errorbar(np.arange(len(values)), middle, [middle - low, high - middle], fmt=".", linewidth=0.8)
        panel.axhline(0.5, color="black", linestyle="--", linewidth=0.8)
        panel.set(xticks=[], ylim=(0, 1))
        panel.set_title(name, size=10, parse_math=False)
        panel.tick_params(labelsize=8)
    figure.supxlabel("chains, in order of their median rank", size=10)
    figure.supylabel("rank among all draws", size=10)
    return figure


def _size(n_panels: int) -> tuple[float, float]:
    return 3 * max(2, min(n_panels, _COLUMNS)), 0.8 + 1.8 * math.ceil(n_panels / _COLUMNS)


def _select(fit: Result, var_names: str | Sequence[str] | None) -> tuple[Series, np.ndarray]:
    """The series, and the numbers of their draws."""
    series, draws = label_free(fit.trace), np.arange(fit.n_draws)
    if var_names is None or not fit.n_draws:
        return main_quantities(series), draws

    wanted = [var_names] if isinstance(var_names, str) else var_names
    if not isinstance(wanted, Sequence) or not wanted or not all(isinstance(name, str) for name in wanted):
        raise InputError(f"var_names must be a name or a list of names; got {var_names!r}")
    aliases = {name: {name, variable_of(name)} for name in series}
    if set(wanted).difference(*aliases.values()):
        tracks = track(fit)
        series, draws = {name: values[:, tracks.draws] for name, values in series.items()}, tracks.draws
        series |= tracks.series
        aliases |= {name: {name, variable_of(name), topic_of(name)} for name in tracks.series}

    chosen: Series = {}
    for request in wanted:
        names = [name for name in series if request in aliases[name]]
        if not names:
            raise InputError(f"cannot plot {request!r}: {_why_absent(fit, request, series)}")
        chosen |= {name: series[name] for name in names}
    if len(chosen) > MOST_PANELS:
        raise InputError(
            f"var_names selects {len(chosen)} quantities, and a figure holds at most {MOST_PANELS}"
        )
    return chosen, draws


def _why_absent(fit: Result, request: str, series: Series) -> str:
    variable = variable_of(request)
    if variable in fit.spec.fixed:
        return "it is fixed"
    if variable in _TOPIC_VARIABLES or request in fit.topics.index:
        return "it is not tracked through the draws; a diagnosis's topic_summary lists what is"
    if variable in IN_STICK_ORDER:
        return "it depends on the order of siblings; phi is a topic's share among them"
    siblings = [name for name in series if variable_of(name) == variable]
    return f"choose from {', '.join(siblings or dict.fromkeys(map(variable_of, series)))}"


def _as_tree(series: Series, draws: np.ndarray) -> xr.DataTree:
    variables = {name: (("chain", "draw"), values) for name, values in series.items()}
    chains = np.arange(len(next(iter(series.values()))))
    return xr.DataTree.from_dict({"posterior": xr.Dataset(variables, {"chain": chains, "draw": draws})})


def _draw(
    plot: Callable[..., Any], tree: xr.DataTree, x_label: str, visuals: dict[str, Any], **options: Any
) -> Figure:
    n_panels, n_chains = len(tree["posterior"].data_vars), tree["posterior"].sizes["chain"]
    n_coloured = n_chains if n_chains <= MOST_LINES else 4
    colours = [f"C{chain}" for chain in range(n_coloured)] + [_GREY] * (n_chains - n_coloured)
    collection = plot(
        tree,
        backend="matplotlib",
        visuals=visuals | {"title": {"size": 10, "parse_math": False}},
        color=colours,
        col_wrap=_COLUMNS,
        figure_kwargs={"figsize": _size(n_panels), "layout": "constrained", "sharex": False},
        **options,
    )
    figure = collection.viz["figure"].item()
    for panel in figure.axes:
        panel.tick_params(labelsize=8)
        for line in panel.lines[:n_coloured]:
            line.set_zorder(3)
        panel.yaxis.get_offset_text().set_size(8)
    figure.supxlabel(x_label, size=10)
    labels = [f"chain {chain}" for chain in range(n_coloured)] + [f"{n_chains - n_coloured} more"]
    keys = [Line2D([], [], color=colour, label=label) for colour, label in zip(colours, labels, strict=False)]
    figure.legend(handles=keys, loc="outside upper center", ncols=len(keys), frameon=False)
    return figure


def _message(text: str) -> Figure:
    figure = pyplot.figure(figsize=(8, 0.8))
    figure.text(0.5, 0.5, text, ha="center", va="center")
    return figure
