"""Results as Markdown tables."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import mean

from benchmarks.results import Result

MISSING = "–"
# Each score's heading and decimal places.
COLUMNS = {
    "tree_diversity": ("TD ↑", 2),
    "topic_uniqueness": ("TU ↑", 2),
    "average_overlap": ("AO ↓", 2),
    "topics": ("topics", 0),
    "topics_occupied": ("no cut", 0),
    "perplexity": ("perplexity ↓", 0),
    "unigram_perplexity": ("unigram's", 0),
    "npmi": ("NPMI ↑", 3),
    "top_branch_nmi": ("NMI ↑", 2),
    "sweeps": ("sweeps", 0),
}
HEADINGS = [heading for heading, _ in COLUMNS.values()]
WITH_SPREAD = ("tree_diversity", "topic_uniqueness", "average_overlap", "perplexity", "top_branch_nmi")


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, cells))} |" for cells in (headings, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(headings), *lines[1:]])


def score_cells(runs: Sequence[Mapping[str, float | None]]) -> list[str]:
    """A cell for each of `COLUMNS`: the mean over the runs and, for the main scores, ± half their range."""
    cells = []
    for name, (_, places) in COLUMNS.items():
        values = [value for run in runs if (value := run.get(name)) is not None]
        cell = f"{mean(values):.{places}f}" if values else MISSING
        if len(values) > 1 and name in WITH_SPREAD:
            cell += f" ±{(max(values) - min(values)) / 2:.{places}f}".replace("±0.", "±.")
        cells.append(cell)
    return cells


def scores_with(results: Iterable[Result], **settings: object) -> list[dict[str, float | None]]:
    """The scores of the results that have these settings."""
    return [result["scores"] for result in results if settings.items() <= result["settings"].items()]
