"""Changes one thing at a time, to see what parts our ihLDA rows from the poster's. See docs/poster.md."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpyro.distributions as dist

from benchmarks import corpora, markdown
from benchmarks.poster_runs import WIDTHS, fit_ihlda, load
from benchmarks.results import Result, saved_or_computed
from ihlda_ppl import InputError

ITERATIONS = 100
CORPORA = ("bbc", "20news")


@dataclass(frozen=True)
class Variant:
    """`options` go to `fit_ihlda`. With `min_df`, the tokens are made anew from the raw text."""

    label: str
    options: dict[str, Any] = field(default_factory=dict)
    min_df: float | None = None
    seeds: int = 1
    corpora: tuple[str, ...] = CORPORA


UNBOUNDED = {"depth": 6, "width": None}
VARIANTS = {
    "defaults": Variant("defaults", seeds=3),
    "text": Variant("raw text, words in 2% of documents", min_df=0.02),
    "vocabulary": Variant("raw text, words in 0.2%", min_df=0.002),
    "theta-prior": Variant("θ ~ Gamma(1, 1)", {"priors": {"theta": dist.Gamma(1.0, 1.0)}}),
    "theta-fixed": Variant("θ = 1", {"fixed": {"theta": 1.0}}),
    "random": Variant("random start", {"init": "random"}),
    "unigram": Variant("unigram root", {"root": "unigram"}),
    "long": Variant("4 times as long", {"iterations": 4 * ITERATIONS}),
    "unbounded": Variant("6 levels, any width", UNBOUNDED, corpora=("bbc",)),
    "unbounded-tssb": Variant("the same, plain TSSB", UNBOUNDED | {"scaling": "none"}, corpora=("bbc",)),
}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.poster_gap", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the corpora")
    parser.add_argument("--out", type=Path, default=Path("runs/poster-gap"), help="the results folder")
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=CORPORA)
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    args = parser.parse_args(arguments)
    try:
        rows = [row for corpus in args.corpora for row in _rows(args.data, args.out, corpus, args.variants)]
    except InputError as error:
        parser.exit(2, f"error: {error}\n")
    print(markdown.table(["corpus", "change", "words", *markdown.HEADINGS], rows))


def _rows(data: Path, out: Path, corpus: str, names: Sequence[str]) -> Iterator[list[object]]:
    for name in names:
        variant, scores = VARIANTS[name], []
        if corpus not in variant.corpora:
            continue
        for seed in range(1, variant.seeds + 1):
            path = out / f"{corpus}-{name}-seed{seed}.json"
            settings = {"corpus": corpus, "change": variant.label, "seed": seed, "iterations": ITERATIONS}
            scores.append(
                saved_or_computed(path, settings, partial(_fit, data, corpus, variant, seed))["scores"]
            )
            print(path.stem, file=sys.stderr)
        yield [corpus, variant.label, scores[0]["words"], *markdown.score_cells(scores)]


def _fit(data: Path, corpus: str, variant: Variant, seed: int) -> Result:
    split = load(data, corpus) if variant.min_df is None else corpora.from_text(data, corpus, variant.min_df)
    defaults: dict[str, Any] = {"iterations": ITERATIONS, "width": WIDTHS[corpus, 3], "seed": seed}
    return fit_ihlda(*split, **defaults | variant.options)


if __name__ == "__main__":
    main()
