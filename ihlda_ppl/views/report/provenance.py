"""How the run was made and how well it went: the report's last two sections."""

from collections import Counter
from typing import Any

import numpy as np

from ihlda_models.errors import InputError
from ihlda_ppl.analysis.command import repeat_command
from ihlda_ppl.analysis.methods import methods
from ihlda_ppl.diagnostics.diagnosis import Diagnosis, diagnose
from ihlda_ppl.diagnostics.formatting import _tables, as_strings, recurrence
from ihlda_ppl.diagnostics.mixing import FEWEST_DRAWS
from ihlda_ppl.diagnostics.quantities import is_constant, label_free, main_quantities
from ihlda_ppl.diagnostics.topic_series import track
from ihlda_ppl.results.result import ChainChoice, Result
from ihlda_ppl.saving.arguments import describe
from ihlda_ppl.scoring.evaluation import SCORES, evaluate, format_score
from ihlda_ppl.scoring.metrics import MIN_TOKENS
from ihlda_ppl.views.report.charts import Chart, rank_chart, trace_chart

WORST = 3
"""So many of the label-free quantities are drawn first, and as many of those of topics."""


def making(fit: Result) -> dict[str, Any]:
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


def statistics(fit: Result, chain: ChainChoice | None) -> dict[str, Any]:
    diagnosis, scores = diagnose(fit), evaluate(fit, None, MIN_TOKENS, chain, {})
    return {
        "diagnosis": diagnosis,
        "tables": {heading: as_strings(table) for heading, table in _tables(diagnosis)},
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
