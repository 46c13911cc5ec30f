"""The figures of a `CheckReport`."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from ihlda_inference.checks import calibration as sbc
from ihlda_inference.checks import priors
from ihlda_inference.checks.rows import FAIL, Row
from ihlda_ppl._util.text import printable

GOOD, BAD, BAND = "#1f6fa8", "#c62828", "#dfe5ea"
FURTHEST = 12


def agreement(rows: Sequence[Row]) -> Figure:
    """Each row's gap in standard errors."""
    figure = Figure(figsize=(9, 1.2 + 0.16 * len(rows)), layout="constrained")
    axes = figure.subplots()
    gaps = np.clip([(row.estimate - row.reference) / row.error for row in rows], -FURTHEST, FURTHEST)
    colours = [BAD if row.result == FAIL else GOOD for row in rows]
    axes.axvspan(-2, 2, color=BAND)
    axes.hlines(range(len(rows)), 0, gaps, colors=colours, linewidth=0.8)
    axes.scatter(gaps, range(len(rows)), c=colours, s=14, zorder=3)
    labels = [printable(f"{row.check}: {row.quantity}", 95) for row in rows]
    axes.set_yticks(range(len(rows)), labels, fontsize=7, parse_math=False)
    reach = max(5.0, np.abs(gaps).max() + 0.5)
    axes.set(xlim=(-reach, reach), ylim=(len(rows), -1), xlabel=f"standard errors (cut at {FURTHEST})")
    axes.set_title("Estimate less reference; failures in red", fontsize=10)
    return figure


def calibration(ranks: Mapping[str, list[int]], draws: int, threshold: float) -> Figure:
    """Each quantity's ECDF of ranks less the uniform one. A row fails where its line leaves the band."""
    # ArviZ's plot_ecdf_pit takes ranks for continuous, and its band is not that of the rows' exact test.
    columns, replicates = min(4, len(ranks)), len(next(iter(ranks.values())))
    n_rows = math.ceil(len(ranks) / columns)
    figure = Figure(figsize=(11, 0.9 + 1.7 * n_rows), layout="constrained")
    least, most = sbc.band(replicates, draws, threshold)
    for place, (name, values) in enumerate(ranks.items(), start=1):
        axes = figure.add_subplot(n_rows, columns, place)
        expected, found = sbc.ecdf(values, draws)
        low, high, line = (np.pad(counts / replicates - expected, 1) for counts in (least, most, found))
        points = [0, *expected, 1]
        axes.fill_between(points, low, high, color=BAND)
        axes.axhline(0, color="grey", linewidth=0.5)
        axes.plot(points, line, marker=".", color=GOOD if np.all((least <= found) & (found <= most)) else BAD)
        axes.set_title(name, fontsize=8)
        axes.tick_params(labelsize=7)
    figure.suptitle(f"Simulation-based calibration: {replicates} replicates, {draws} draws each")
    figure.supxlabel("fractional rank of the true value", fontsize=10)
    figure.supylabel("ECDF less uniform", fontsize=10)
    return figure


def scalings(lengths: Mapping[str, np.ndarray]) -> Figure:
    """Topic length by level under each scaling, beside the poster's two formulas."""
    figure = Figure(figsize=(6.5, 4.2), layout="constrained")
    axes, levels = figure.subplots(), range(2, priors.DEEPEST + 1)
    for scaling, values in lengths.items():
        error = 2 * values.std(axis=0) / math.sqrt(len(values))
        axes.errorbar(
            levels, values.mean(axis=0), error, marker="o", capsize=3, label=f"simulated, {scaling}"
        )
    axes.plot(levels, priors.poster_lengths(True), "k--", label="poster, scaled: 1 / (2γ + 1 / level above)")
    axes.plot(levels, priors.poster_lengths(False), "k:", label="poster, plain: level above / (2γ + 1)")
    axes.set(yscale="log", xticks=levels, xlabel="level", ylabel="expected horizontal length of a topic")
    axes.set_title(
        f"How fast topics shrink down the tree (γ = {priors.GAMMA:g}, ± 2 standard errors)", fontsize=10
    )
    axes.legend(fontsize=8)
    return figure
