"""Measures `choose_width` and the note on caps, for docs/methods.md."""

import argparse
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import ihlda_ppl as ih
from benchmarks import markdown
from benchmarks.planted import has_the_families, planted_corpus
from ihlda_ppl.sizing import choose_width

FIRST_SEED = 1000
"""The thresholds in `ihlda_ppl.sizing` were set on corpora with seeds below 100."""
SETTINGS: dict[str, dict[str, list[Any]]] = {
    "ordinary": {
        "documents": [300, 600],
        "length": [40, 80, 150],
        "words": [8, 12, 30],
        "uneven": [1, 2, 3],
        "stray": [0, 0.15, 0.25],
        "leak": [0, 0.1],
    },
    "short": {"documents": [600, 1200], "length": [10, 15, 20], "words": [8, 12, 30], "uneven": [1, 2, 3]},
    "uneven and noisy": {"documents": [300, 600], "uneven": [5, 8], "stray": [0.25, 0.4], "leak": [0.2]},
}
SIMULATED = {"alpha": 3, "gamma": 3, "a": 10, "b": 0.3, "theta": 50, "discount": 0.2}
VISIBLE_BRANCH = 0.05
TEN_SEEDS = range(FIRST_SEED, FIRST_SEED + 10)

Row = dict[str, object]


def mixed_shapes(kind: str, n: int) -> Iterator[tuple[tuple[int, ...], ih.Corpus]]:
    """Top widths of 2 to 8 in turn, lower widths of 2 to 4, and depths of 2, 3 and 4."""
    for number in range(n):
        seed = FIRST_SEED * (1 + list(SETTINGS).index(kind)) + number
        rng, depth = np.random.default_rng([seed, 1]), (3, 3, 2, 3, 4)[number % 5]
        width = (2 + number % 7, *rng.integers(2, 5 if depth == 3 else 4, depth - 2).tolist())
        settings = {name: values[rng.integers(len(values))] for name, values in SETTINGS[kind].items()}
        yield width, planted_corpus(width, seed, **settings)


def shapes(data: Path | None) -> Iterator[Row]:
    for kind in SETTINGS:
        pairs = [(true, choose_width(corpus, len(true) + 1).width) for true, corpus in mixed_shapes(kind, 20)]
        yield {
            "20 corpora": kind,
            "top width right": sum(true[0] == chosen[0] for true, chosen in pairs),
            "every width right": sum(true == chosen for true, chosen in pairs),
        }


def simulated(data: Path | None) -> Iterator[Row]:
    """The model's own branches differ greatly in size, so the truth is those with 5% of the tokens."""
    errors: Counter[int] = Counter()
    for number in range(20):
        truth = ih.simulate(width=(2 + number % 5, 3), fixed=SIMULATED, seed=FIRST_SEED + number)
        shares = truth.topics.query("level == 2")["subtree_tokens"] / truth.corpus.n_tokens
        errors[choose_width(truth.corpus, 2).width[0] - max(int((shares >= VISIBLE_BRANCH).sum()), 2)] += 1
    return ({"chosen less true": error, "corpora": errors[error]} for error in sorted(errors))


def _short_fit(corpus: ih.Corpus, width: int | tuple[int, ...], seed: int) -> ih.Fit:
    run: dict[str, Any] = {"chains": 1, "warmup": 100, "draws": 1, "stick_sampler": "slice"}
    return ih.fit(corpus, width=width, seed=seed, progress=False, **run)


def families(data: Path | None) -> Iterator[Row]:
    for true in ((3, 3), (2, 2)):
        tally: Counter[str] = Counter()
        for seed in TEN_SEEDS:
            corpus = planted_corpus(true, seed)
            chosen = _short_fit(corpus, choose_width(corpus).width, seed)
            narrow = _short_fit(corpus, tuple(width - 1 for width in true), seed)
            tally["families at the chosen widths"] += has_the_families(chosen.tables(0), true)
            tally["a note at the chosen widths"] += bool(chosen.truncation_notes())
            tally["a note at widths one too small"] += bool(narrow.truncation_notes())
        yield {"10 corpora": true, **tally}


def wide(data: Path | None) -> Iterator[Row]:
    states = (_short_fit(planted_corpus((2, 2), seed), 6, seed).tables(0) for seed in TEN_SEEDS)
    yield {"10 corpora": (2, 2), "families at width 6": sum(has_the_families(s, (2, 2)) for s in states)}


def real(data: Path | None) -> Iterator[Row]:
    if data is None:
        raise SystemExit("real needs --data, the folder of corpora")
    for name in ("bbc.train", "bbc", "20news.train", "planted.train"):
        corpus, start = ih.read_corpus(data / f"{name}.jsonl.gz"), time.process_time()
        choices = [choose_width(corpus, seed=seed) for seed in range(5)]
        seconds = (time.process_time() - start) / len(choices)
        yield {"corpus": name, "widths by seed": [each.width for each in choices], "s": f"{seconds:.1f}"}


def timing(data: Path | None) -> Iterator[Row]:
    """The second round counts, so that neither pays for imports or compiling."""
    corpus = planted_corpus((3, 3), FIRST_SEED)
    for iterations in (5, 300):
        start = time.process_time()
        width = choose_width(corpus).width
        chosen = time.process_time()
        ih.fit(corpus, width=width, chains=2, warmup=iterations, draws=iterations, progress=False)
    yield {"choose_width, s": f"{chosen - start:.2f}", "fit, s": f"{time.process_time() - chosen:.1f}"}


def main() -> None:
    parts = {part.__name__: part for part in (shapes, simulated, families, wide, real, timing)}
    parser = argparse.ArgumentParser("python -m benchmarks.widths", description=__doc__)
    parser.add_argument("names", nargs="+", choices=parts)
    parser.add_argument("--data", type=Path, help="the folder with the corpora, for `real`")
    args = parser.parse_args()
    for name in args.names:
        rows = list(parts[name](args.data))
        print(
            f"{name}\n\n{markdown.table(list(rows[0]), (list(row.values()) for row in rows))}\n", flush=True
        )


if __name__ == "__main__":
    main()
