"""Rebuilds the poster's table. Finished runs are kept, so the same command resumes. See docs/poster.md."""

import argparse
import itertools
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from benchmarks import markdown, published
from benchmarks.corpora import WIKI_WORDS
from benchmarks.poster_runs import SCALINGS, Budget, Run, complete, tuned_priors
from benchmarks.results import Result, read_all
from ihlda_ppl import InputError

CORPORA = {
    "bbc": "**BBC**",
    "20news": "**20 Newsgroups**",
    "wiki": f"**Wikipedia**: the first {WIKI_WORDS} words of each Schools Wikipedia article. "
    "The published rows are for another corpus.",
}
MODELS = {"ihlda": "ihLDA", "tssb": "plain TSSB", "ncrp": "nCRP", "lda": "flat LDA"}
LEVELS = (3, 6)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = _parser()
    args = parser.parse_args(arguments)
    budget = Budget(args.iterations, args.peer_sweeps, args.peer_seconds)
    if not args.table_only:
        chosen = itertools.product(args.corpora, args.models, args.levels, range(1, args.seeds + 1))
        runs = list(dict.fromkeys(Run(*choice) for choice in chosen))
        try:
            complete_all(runs, args.data, args.out, budget, args.jobs)
        except InputError as error:
            parser.exit(2, f"error: {error}\n")
    print(format_table(read_all(args.out)))


def complete_all(runs: Sequence[Run], data: Path, out: Path, budget: Budget, jobs: int) -> None:
    # Tuning comes first, or parallel seeds of one row would each do it.
    untuned = list({run.row: run for run in runs if run.model not in SCALINGS}.values())
    for run in _each(partial(tuned_priors, data=data, out=out, budget=budget), untuned, jobs):
        print(f"tuned {run.row}", file=sys.stderr)
    for count, run in enumerate(_each(partial(complete, data=data, out=out, budget=budget), runs, jobs), 1):
        print(f"{count}/{len(runs)} {run.name}", file=sys.stderr)


def format_table(results: Sequence[Result]) -> str:
    """A table for each corpus that has a result."""
    parts = []
    for corpus, title in CORPORA.items():
        if markdown.scores_with(results, corpus=corpus):
            rows = [row for levels in LEVELS for row in _rows(results, corpus, levels)]
            parts += [title, markdown.table(["model", "levels", "seeds", *markdown.HEADINGS], rows)]
    return "\n\n".join(parts) or "There are no results yet."


def _rows(results: Sequence[Result], corpus: str, levels: int) -> Iterator[list[object]]:
    for model, name in MODELS.items():
        if scores := markdown.scores_with(results, corpus=corpus, model=model, levels=levels):
            yield [name, 1 if model == "lda" else levels, len(scores), *markdown.score_cells(scores)]
    for name, depth, figures in published.rows(corpus, levels):
        yield [f"*{name}, published*", depth, markdown.MISSING, *markdown.score_cells([figures])]


def _each(work: Callable[[Run], Any], runs: Sequence[Run], jobs: int) -> Iterator[Run]:
    """Does the work for each run, and yields the runs in order as they are done."""
    if jobs == 1:
        for run in runs:
            work(run)
            yield run
    else:
        with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:  # JAX does not survive a fork
            yield from (run for run, _ in zip(runs, pool.map(work, runs), strict=True))


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m benchmarks.poster_table", description=__doc__)
    add, budget = parser.add_argument, Budget()
    add("data", type=Path, help="the folder with the corpora")
    add("--out", type=Path, default=Path("runs/poster"), help="the results folder (%(default)s)")
    add("--corpora", nargs="+", choices=CORPORA, default=list(CORPORA))
    add("--models", nargs="+", choices=MODELS, default=list(MODELS))
    add("--levels", nargs="+", type=int, choices=LEVELS, default=LEVELS)
    add("--seeds", type=_positive, default=3, help="use the seeds from 1 to this (%(default)s)")
    add("--jobs", type=_positive, default=1, help="runs at a time (%(default)s)")
    add("--iterations", type=_positive, default=budget.iterations, help="of ihLDA and the TSSB (%(default)s)")
    add("--peer-sweeps", type=_positive, default=budget.peer_sweeps, help="of nCRP and LDA (%(default)s)")
    add(
        "--peer-seconds",
        type=_positive,
        default=budget.peer_seconds,
        help="CPU seconds for each million tokens, after which a peer stops early (%(default)s)",
    )
    add("--table-only", action="store_true", help="run nothing, and print the results so far")
    return parser


if __name__ == "__main__":
    main()
