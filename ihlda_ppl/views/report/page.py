"""Gathers what the report says, and fills in its templates."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from ihlda_models.errors import InputError
from ihlda_ppl._util import __version__
from ihlda_ppl._util.files import staged, without_folders
from ihlda_ppl._util.text import counted, listed, note, percent, printable
from ihlda_ppl.analysis.columns import spelt
from ihlda_ppl.analysis.command import repeat_command
from ihlda_ppl.analysis.methods import methods
from ihlda_ppl.diagnostics.diagnosis import Diagnosis, as_strings, diagnose, recurrence, titled_tables
from ihlda_ppl.diagnostics.mixing import FEWEST_DRAWS
from ihlda_ppl.diagnostics.quantities import is_constant, label_free, main_quantities, track
from ihlda_ppl.metrics import MIN_TOKENS
from ihlda_ppl.results.consensus import DOUBTFUL, format_agreement
from ihlda_ppl.results.edits import edits_in_words
from ihlda_ppl.results.pooled import FEW_DRAWS
from ihlda_ppl.results.result import ChainChoice, Result
from ihlda_ppl.saving.arguments import describe
from ihlda_ppl.scoring.evaluation import SCORES, evaluate, format_score
from ihlda_ppl.views.outline import COLOURS, MOST_OPEN, outline, percent_range
from ihlda_ppl.views.report.charts import Chart, rank_chart, trace_chart
from ihlda_ppl.views.report.comparisons import compare, label_column
from ihlda_ppl.views.report.overview import mosaic, passages
from ihlda_ppl.views.report.search import search_index
from ihlda_ppl.views.report.topics import GRADES, ending_at_a_word, largest, lemmas_for, shown_topics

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
            columns=mosaic(root),
            groupings=groupings,
            trends=[comparison for comparison in comparisons if comparison.charts],
            regressions=notes,
            passages=list(passages(fit, main)) if pooled else [],
            index=search_index(shown, groupings, lemmas_for(fit.corpus)),
            making=_making(fit),
            statistics=_statistics(fit, chain),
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
    environment.filters.update(
        filters, ending_at_a_word=ending_at_a_word, spelt=spelt, agreement=format_agreement
    )
    environment.tests["known"] = math.isfinite
    environment.globals.update(GRADES=GRADES, MOST_OPEN=MOST_OPEN, FEW_DRAWS=FEW_DRAWS, version=__version__)
    environment.globals.update(percent_range=percent_range, DOUBTFUL=DOUBTFUL, COLOURS=COLOURS)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["reach"] = lambda cells: float(np.nanmax(np.abs(list(cells.values())), initial=1e-4))
    return environment.get_template("report.html")


# The last two sections: how the run was made, and how well it went

WORST = 3
"""So many of the label-free quantities are drawn first, and as many of those of topics."""


def _making(fit: Result) -> dict[str, Any]:
    try:
        command, obstacle = repeat_command(fit, to_share=True), None
    except InputError as error:
        command, obstacle = None, str(error)
    paragraph, citation, _ = methods(fit).split("\n\n")
    return {
        "methods": paragraph,
        "citation": citation,
        "command": command,
        "lacks_folders": command and command != repeat_command(fit),
        "obstacle": obstacle,
        "dropped": Counter(fit.corpus.dropped.values()),
    }


def _statistics(fit: Result, chain: ChainChoice | None) -> dict[str, Any]:
    diagnosis, scores = diagnose(fit), evaluate(fit, None, MIN_TOKENS, chain, {})
    return {
        "diagnosis": diagnosis,
        "tables": {heading: as_strings(table) for heading, table in titled_tables(diagnosis)},
        "plots": _plots(fit, diagnosis) if fit.n_draws >= 2 else {},
        "recurrence": recurrence(diagnosis),
        "scored_chain": fit.best_chain if chain == "best" else chain,
        "scores": [(name, format_score(v), SCORES[name]) for name, v in scores.items() if v is not None],
        "settings": describe(fit) | fit.corpus.columns | fit.corpus.preprocessing,
    }


def _plots(fit: Result, diagnosis: Diagnosis) -> dict[str, dict[str, Chart]]:
    """The traces and the ranks of the quantities with the highest R-hat, and then of the main ones."""
    free, tracks, every = label_free(fit.trace), track(fit), np.arange(fit.n_draws)
    series = {name: (values, every) for name, values in free.items()}
    series |= {name: (values, tracks.draws) for name, values in tracks.series.items()}
    tables = diagnosis.summary, diagnosis.topic_summary
    worst = [name for table in tables for name in table["r_hat"].astype(float).dropna().nlargest(WORST).index]
    series = {
        name: series[name] for name in [*worst, *main_quantities(free)] if not is_constant(series[name][0])
    }
    diverging = np.asarray(fit.trace["sample_stats"].data_vars.get("diverging", [[]]), bool).any(axis=0)
    plots = {"Traces": {name: trace_chart(*each, np.flatnonzero(diverging)) for name, each in series.items()}}
    if fit.n_draws >= FEWEST_DRAWS and len(fit.chains) > 1:
        plots["Ranks"] = {name: rank_chart(values) for name, (values, _) in series.items()}
    return plots
