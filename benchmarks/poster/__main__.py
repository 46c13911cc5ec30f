"""Fits the models of docs/poster.md and prints their scores. The same command resumes."""

import argparse
import math
import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import ihlda_ppl as ih
from benchmarks import markdown
from benchmarks.poster import scoring
from benchmarks.results import Result, saved_or_computed
from benchmarks.rivals import ntsntm, rcrp, tomotopy_models, traco, tsntm
from benchmarks.rivals.interface import LEVELS, State, Topics, until_plateau
from ihlda_ppl import metrics

VALIDATION = 0.1
WIDTHS = {"bbc": 6, "planted": 3}
"""ihLDA's default, and the planted tree's own. Every model that takes a size is given it."""

OURS: dict[str, dict[str, Any]] = {
    "ihLDA": {},
    "readable": {"preset": "readable", "chains": 1, "warmup": 40, "draws": 30, "stick_sampler": "slice"},
}
"""The default fit, and one chain like the default's with the readable preset."""
RIVALS: dict[str, Callable[[ih.Corpus, int, int], Iterator[State]]] = {
    "nCRP": lambda train, seed, _: tomotopy_models.states(train, seed, "ncrp", LEVELS, eta=0.05),
    "rCRP": lambda train, seed, _: rcrp.states(train, seed),
    "TSNTM": tsntm.states,
    "nTSNTM": ntsntm.states,
    "TraCo": traco.states,
    "LDA": lambda train, seed, k: tomotopy_models.states(train, seed, "lda", 1 + k + k**2, eta=0.08),
}
COLUMNS = {
    "topics": ("topics", ",d"),
    "tree_diversity": ("TD ↑", ".2f"),
    "topic_uniqueness": ("TU ↑", ".2f"),
    "average_overlap": ("AO ↓", ".2f"),
    "npmi": ("NPMI ↑", ".3f"),
    "perplexity": ("perplexity ↓", ",.0f"),
    "top_branch_nmi": ("NMI ↑", ".2f"),
    "leaves": ("leaves, of 9", "d"),
    "families": ("families, of 3", "d"),
    "passes": ("passes", ",d"),
    "late_gain": ("late gain", ".1%"),
    "seconds": ("CPU s", ",.0f"),
}


def measure(model: str, corpus: str, train: ih.Corpus, test: ih.Corpus, seed: int, max_passes: int) -> Result:
    """The model's `rows`, by title. The test tokens are read only when the fit is over."""
    train, validation = train.split(VALIDATION, seed=1)

    def scores(topics: Topics) -> dict[str, float]:
        row = scoring.tree_scores(topics, train) | {"perplexity": scoring.perplexity(topics, train, test)}
        if corpus == "planted":
            row["leaves"], row["families"] = scoring.found(topics, train)
        return row

    started = _cpu_seconds()
    if model in OURS:
        fit = ih.fit(train, width=WIDTHS[corpus], seed=seed, progress=False, **OURS[model])
        whole, seconds = topics_of(fit.tables()), _cpu_seconds() - started
        rows = {f"{model}, one chain": scores(topics_of(fit.tables(chain=0)))}
        if "chains" not in OURS[model]:
            rows = {model: scores(whole) | {"seconds": seconds}} | rows
        return {"rows": rows}

    counts, curve = scoring.known(train, validation), {}

    def loss(state: State) -> float:
        mixture = partial(metrics.perplexity, state.topics.doc_topic, state.topics.topic_word)
        curve[state.passes] = (state.perplexity or mixture)(counts)
        return curve[state.passes]

    best, passes, gain, is_plateau = until_plateau(
        RIVALS[model](train, seed, WIDTHS[corpus]), loss, max_passes
    )
    row = {"passes": passes, "late_gain": gain, "seconds": _cpu_seconds() - started} | scores(best.topics)
    if best.perplexity:
        del row["perplexity"]
    return {"rows": {model if is_plateau else f"{model} (no plateau)": row}, "validation": curve}


def topics_of(tables: ih.Tables) -> Topics:
    topics, topic_word, doc_topic = tables
    arrays = (table.to_numpy() for table in (topics["tokens"], topic_word, doc_topic))
    return Topics(metrics.parent_rows(topics["parent"]), *arrays)


def table(rows: dict[str, dict[str, float]]) -> str:
    columns = {name: column for name, column in COLUMNS.items() if any(name in row for row in rows.values())}

    def cells(row: dict[str, float]) -> Iterator[str]:
        for name, (_, form) in columns.items():
            yield markdown.MISSING if math.isnan(row.get(name, math.nan)) else format(row[name], form)

    headings = ["model", *(heading for heading, _ in columns.values())]
    return markdown.table(headings, ([title, *cells(row)] for title, row in rows.items()))


def _cpu_seconds() -> float:
    """Of this process and of its finished children, among which is tomotopy."""
    return sum(os.times()[:4])


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.poster", description=__doc__)
    parser.add_argument(
        "data", type=Path, nargs="?", help="the folder of corpora (default: the planted tree)"
    )
    parser.add_argument("--out", type=Path, default=Path("runs/poster"), help="the scores (%(default)s)")
    parser.add_argument("--models", nargs="+", choices=[*OURS, *RIVALS], default=[*OURS, *RIVALS])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--max-passes", type=int, default=5000, help="ends a rival's run (%(default)s)")
    args = parser.parse_args(arguments)
    if args.seed < 0 or args.max_passes < 1:
        parser.error("--seed must be 0 or more, and --max-passes 1 or more")
    corpus = "bbc" if args.data else "planted"
    rows: dict[str, dict[str, float]] = {}
    try:
        train, test = scoring.bbc(args.data) if args.data else scoring.planted()
        # A change to the reading of text makes the saved scores stale.
        settings = {
            "checksum": zlib.crc32(train.words.astype("<i4").tobytes()),
            "max_passes": args.max_passes,
        }
        for model in args.models:
            run = partial(measure, model, corpus, train, test, args.seed, args.max_passes)
            rows |= saved_or_computed(args.out / f"{corpus}-{model}-{args.seed}.json", settings, run)["rows"]
    except ih.InputError as error:
        parser.exit(2, f"error: {error}\n")
    print(table(rows))


if __name__ == "__main__":
    main()
