"""The default model and the readable preset, on the vocabularies and widths that suit the poster's rows."""

from pathlib import Path

from benchmarks import corpora
from benchmarks.harness import Benchmark
from benchmarks.poster_runs import fit_ihlda
from benchmarks.results import Result

RARE_WORDS = 0.002
ROWS = {
    "bbc tokens": ((6, 5), 600),
    "bbc 0.2%": ((5, 4, 3), 300),
    "20news 0.2%": ((5, 4), 300),
}
"""Widths and iterations."""
SHOWN = (
    "topics",
    "tree_diversity",
    "topic_uniqueness",
    "average_overlap",
    "perplexity",
    "npmi",
    "top_branch_nmi",
)


def scores(data: Path, row: str, preset: str | None, seed: int) -> Result:
    (name, words), (width, iterations) = row.split(), ROWS[row]
    train, heldout = (
        corpora.load(data, name) if words == "tokens" else corpora.from_text(data, name, RARE_WORDS)
    )
    result = fit_ihlda(
        train, heldout, iterations, depth=len(width) + 1, width=width, preset=preset, seed=seed
    )
    return {name: result["scores"][name] for name in SHOWN}


BENCHMARKS = {
    "readable": Benchmark(
        scores,
        [
            {"row": row, "preset": preset, "seed": seed}
            for preset, seeds in (("readable", 3), (None, 1))
            for row in ROWS
            for seed in range(seeds)
        ],
    )
}
