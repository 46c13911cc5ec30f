"""Gathers what the report says, and fills in its template."""

from __future__ import annotations

import base64
import io
import json
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2
import numpy as np
import pandas as pd
from markupsafe import Markup

from ihlda_ppl._util.staging import staged
from ihlda_ppl._util.text import counted, percent, printable
from ihlda_ppl._util.version import __version__
from ihlda_ppl.diagnostics import diagnose
from ihlda_ppl.diagnostics.formatting import as_strings
from ihlda_ppl.results.result import Result
from ihlda_ppl.saving.arguments import describe
from ihlda_ppl.scoring.evaluation import SCORES, evaluate, format_score
from ihlda_ppl.views import prevalence
from ihlda_ppl.views.outline import MOST_OPEN, outline
from ihlda_ppl.views.records import topic_records

if TYPE_CHECKING:
    from matplotlib.figure import Figure


_MOST_TOPICS = 1000
_MOST_LABELS = 30
_MOST_BRANCHES = 20


def write_report(
    fit: Result,
    path: str | PathLike,
    *,
    title: str = "Topic tree",
    min_tokens: int | None = None,
    level: int | None = None,
    words: int = 15,
    documents: int = 5,
    force: bool = False,
) -> Path:
    """Writes the tree, its scores, the diagnostics and the settings as one HTML file that needs no network.

    Args:
        min_tokens, level: As in `format_tree`, but the default `min_tokens` also rises until at most 1,000
            topics are left.
        words, documents: How many to list for each topic. The search box looks through these words.
        force: Replace the file if it exists.
    """
    from ihlda_ppl.diagnostics.plots import plot_rank, plot_trace  # Matplotlib is slow to import

    path = Path(path)
    shown = outline(fit, min_tokens, level, words, "distinctive", _MOST_TOPICS, "best")
    nodes = list(shown.root.walk())
    branches = sorted(shown.root.children, key=lambda node: -node.subtree_tokens)[:_MOST_BRANCHES]
    records = {record["id"]: record for record in topic_records(fit, words, documents)}
    with staged(path.parent, [path.name], force) as scratch:
        diagnosis = diagnose(fit)
        page = _template().render(
            title=title,
            fit=fit,
            corpus=fit.corpus,
            tree=shown,
            nodes=nodes,
            records=records,
            all_open=len(nodes) <= MOST_OPEN,
            branches=branches,
            labels=_label_rows(fit, [branch.id for branch in branches]),
            scores=[
                (name, value, SCORES[name]) for name, value in evaluate(fit).items() if value is not None
            ],
            diagnosis=diagnosis,
            stability=diagnosis.stability.to_dict("index"),
            plots={"Traces": _png(plot_trace(fit)), "Ranks": _png(plot_rank(fit))},
            settings={"Fit": describe(fit), "Reading": fit.corpus.columns | fit.corpus.preprocessing},
            version=__version__,
        )
        (scratch / path.name).write_text(page, encoding="utf-8")
    return path


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(counted=counted, percent=percent, score=format_score, number="{:,}".format)
    environment.filters.update(json=partial(json.dumps, ensure_ascii=False), as_strings=as_strings)
    return environment.get_template("report.html")


def _label_rows(fit: Result, branches: list[str]) -> list[tuple[str, int, list[float]]]:
    """The commonest labels, each with its number of documents and its prevalence in these branches."""
    if fit.corpus.labels is None or not branches:
        return []
    sizes = pd.Series(fit.corpus.labels).value_counts().head(_MOST_LABELS)
    table = prevalence(fit, "label", level=2).reindex(sizes.index)[branches]
    order = np.argsort(table.to_numpy().argmax(axis=1), kind="stable")  # brings out the diagonal
    return [(table.index[row], int(sizes.iloc[row]), table.iloc[row].tolist()) for row in order]


def _png(figure: Figure) -> str:
    from matplotlib import pyplot

    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=110, bbox_inches="tight")
    pyplot.close(figure)
    return base64.b64encode(image.getvalue()).decode()
