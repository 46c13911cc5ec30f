"""One step of the poster's slice sampler, drawn."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import pyplot
from matplotlib.figure import Figure

from ihlda_models.errors import InputError
from ihlda_models.tree import Path, topic_id
from ihlda_ppl.views.outline import branch_colour


def plot_slice(
    prior: Mapping[Path, float],
    likelihood: Mapping[Path, float],
    old: Path,
    height: float,
    tries: Sequence[tuple[float, float, float]],
) -> Figure:
    """Above, a bar for each topic, whose area is its weight in the conditional. Below, the shrinking bracket.

    Args:
        prior: Each topic's width. Topics are laid out in tree order.
        likelihood: Each topic's height.
        old: The token's topic before the step.
        height: Of the slice.
        tries: The bracket's two ends and the point drawn in it, for each try. The last was accepted.
    """
    if prior.keys() != likelihood.keys() or old not in prior or not tries:
        raise InputError("prior and likelihood must hold the same topics, old among them, and tries one try")
    paths = sorted(prior)
    widths, heights = (np.array([values[path] for path in paths]) for values in (prior, likelihood))
    middles = np.cumsum(widths) - widths / 2

    figure, (top, bottom) = pyplot.subplots(
        2, sharex=True, figsize=(8, 3.6 + 0.25 * len(tries)), height_ratios=[10, 1 + len(tries)]
    )
    figure.set_layout_engine("constrained")
    for path, middle, width, tall in zip(paths, middles, widths, heights, strict=True):
        opacity = 1 if tall > height else 0.3
        top.bar(middle, tall, width, color=branch_colour(path), alpha=opacity, edgecolor="white")
        name = topic_id(path) + " (old)" * (path == old)
        top.annotate(
            name, (middle, tall), (0, 3), textcoords="offset points", ha="center", size=8, rotation=90
        )
    top.axhline(height, color="black", linestyle="--", linewidth=1, label="the slice's height")
    top.set(xlim=(0, 1), ylim=(0, 1.35 * heights.max()), ylabel="p(word | topic)")
    top.legend(loc="best", frameon=False)

    for number, (low, high, point) in enumerate(tries, start=1):
        bottom.plot([low, high], [number, number], color="0.6", marker="|", linewidth=2, clip_on=False)
        bottom.plot(point, number, "ko" if number == len(tries) else "kx")
    bottom.set(ylim=(len(tries) + 0.6, 0.4), yticks=range(1, len(tries) + 1), ylabel="try")
    bottom.set_xlabel("u: the document's topic probabilities, end to end (× rejected, ● accepted)")
    return figure
