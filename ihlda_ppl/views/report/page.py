"""Gathers what the report says, and fills in its templates."""

import json
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from ihlda_ppl._util.messages import note
from ihlda_ppl._util.paths import without_folders
from ihlda_ppl._util.staging import staged
from ihlda_ppl._util.text import counted, listed, percent, printable
from ihlda_ppl._util.version import __version__
from ihlda_ppl.analysis.bins import spelt
from ihlda_ppl.results.edits import edits_in_words
from ihlda_ppl.results.pooled import FEW_DRAWS
from ihlda_ppl.results.result import ChainChoice, Result
from ihlda_ppl.results.support import DOUBTFUL
from ihlda_ppl.views.outline import COLOURS, MOST_OPEN, outline, percent_range
from ihlda_ppl.views.report import mosaic, provenance
from ihlda_ppl.views.report.comparisons import compare, label_column
from ihlda_ppl.views.report.forms import lemmas_for
from ihlda_ppl.views.report.passages import passages
from ihlda_ppl.views.report.search import search_index
from ihlda_ppl.views.report.topics import GRADES, ending_at_a_word, largest, shown_topics

MOST_TOPICS = 1000
MOST_COMPARED = 100
"""The largest topics, which get groups and trends."""
MOST_MAIN = 10
"""The largest at the top level, which get a column of the table of groups, a chart and a document."""


def write_report(
    fit: Result,
    path: Path,
    title: str,
    min_tokens: int | None,
    level: int | None,
    words: int,
    documents: int,
    effects: str | None,
    columns: str | Sequence[str],
    cluster: str | None,
    chain: ChainChoice | None,
    force: bool,
) -> Path:
    """See `Fit.report`."""
    asked = [columns] if isinstance(columns, str) else list(columns or ())
    tree = fit.tables(chain)
    top = outline(tree, min_tokens, level, words, most=MOST_TOPICS).root
    shown = shown_topics(tree, top, fit.corpus, words, documents)
    root, *below = shown.topics.values()
    main, pooled = largest(root.children, MOST_MAIN), fit.pooled() if chain is None else None
    members = shown.members[list(dict.fromkeys(t.id for t in [root, *main, *largest(below, MOST_COMPARED)]))]
    with staged(path.parent, [path.name], force) as scratch:
        comparisons, notes = compare(fit, members, [t.id for t in main], effects, asked, cluster, chain)
        groupings = [comparison for comparison in comparisons if comparison.rows]
        page = _template().render(
            title=title,
            fit=fit,
            corpus=fit.corpus,
            pooled=pooled,
            edits=pooled and edits_in_words(pooled.listing, fit.names),
            topics=shown.topics,
            root=root,
            below=below,
            main=main,
            folded=len(tree.topics) - len(shown.topics),
            columns=mosaic.columns(root),
            groupings=groupings,
            trends=[comparison for comparison in comparisons if comparison.charts],
            regressions=notes,
            passages=list(passages(fit, main)) if pooled else [],
            index=search_index(shown, groupings, lemmas_for(fit.corpus)),
            making=provenance.making(fit),
            statistics=provenance.statistics(fit, chain),
        )
        (scratch / path.name).write_text(page, encoding="utf-8")
    note(_contents(fit, [comparison.column for comparison in comparisons]))
    return path


def _contents(fit: Result, compared: list[str]) -> str:
    """For the sender, who must judge whether the page may be passed on."""
    label = label_column(fit.corpus)
    shown = dict.fromkeys([label, *compared] if label else compared)
    return (
        "The page quotes the start of some documents, with their ids. It shows the values of "
        + (f"{listed(shown, len(shown))}, and of no other column." if shown else "no column.")
        + " To add one, use --column NAME (columns= in Python)."
    )


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters: dict[str, Any] = {"counted": counted, "percent": percent, "number": "{:,}".format}
    filters |= {"json": partial(json.dumps, ensure_ascii=False), "shortened": printable}
    filters["without_folders"] = lambda name: without_folders([name])[0]
    environment.filters.update(filters, ending_at_a_word=ending_at_a_word, spelt=spelt)
    environment.tests["known"] = math.isfinite
    environment.globals.update(GRADES=GRADES, MOST_OPEN=MOST_OPEN, FEW_DRAWS=FEW_DRAWS, version=__version__)
    environment.globals.update(percent_range=percent_range, DOUBTFUL=DOUBTFUL, COLOURS=COLOURS)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["reach"] = lambda cells: float(np.nanmax(np.abs(list(cells.values())), initial=1e-4))
    return environment.get_template("report.html")
