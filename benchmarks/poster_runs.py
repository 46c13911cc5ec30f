"""The runs behind the poster's table: each model's size and budget, and how one run is made and saved."""

import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import ihlda_ppl as ih
from benchmarks import corpora, peers
from benchmarks.results import Result, saved_or_computed
from benchmarks.scoring import score, topics_of

SCALINGS = {"ihlda": "cumulative", "tssb": "none"}

# By corpus and levels. No width is 1, because an only child has a perfect tree diversity.
WIDTHS = {
    ("bbc", 3): (6, 5),
    ("20news", 3): (5, 4),
    ("wiki", 3): (4, 3),
    ("bbc", 6): (3, 2, 2, 2, 2),
    ("20news", 6): (2, 2, 2, 2, 2),
    ("wiki", 6): (2, 2, 2, 2, 2),
}
# Flat LDA gets as many topics as the poster's ihLDA has.
FLAT_TOPICS = {
    ("bbc", 3): 38,
    ("20news", 3): 27,
    ("wiki", 3): 17,
    ("bbc", 6): 85,
    ("20news", 6): 67,
    ("wiki", 6): 73,
}

load = cache(corpora.load)


@dataclass(frozen=True)
class Budget:
    iterations: int = 300
    peer_sweeps: int = 500
    peer_seconds: int = 70
    """CPU seconds of a peer's run, for each million training tokens."""


@dataclass(frozen=True)
class Run:
    corpus: str
    model: str
    levels: int
    seed: int

    @property
    def row(self) -> str:
        return f"{self.corpus}-{self.model}-{self.levels}"

    @property
    def name(self) -> str:
        return f"{self.row}-seed{self.seed}"


def complete(run: Run, data: Path, out: Path, budget: Budget) -> Result:
    """The run's saved result, which is made first if need be."""
    settings, path = vars(run), out / f"{run.name}.json"
    if run.model in SCALINGS:
        options: dict[str, Any] = {
            "depth": run.levels,
            "width": WIDTHS[run.corpus, run.levels],
            "seed": run.seed,
        }
        options |= {"scaling": SCALINGS[run.model], "iterations": budget.iterations}
        return saved_or_computed(
            path, settings | options, lambda: fit_ihlda(*load(data, run.corpus), **options)
        )
    priors = tuned_priors(run, data, out, budget)
    settings = settings | _peer_settings(run, budget) | {"priors": priors}
    return saved_or_computed(path, settings, lambda: _fit_peer(run, data, budget, priors))


def fit_ihlda(train: ih.Corpus, heldout: ih.Corpus, iterations: int, **options: Any) -> Result:
    """Scores the final state of one chain. Half of the iterations are warm-up, as by default."""
    started, warmup = time.process_time(), iterations // 2
    fit = ih.fit(train, chains=1, warmup=warmup, draws=iterations - warmup, progress=False, **options)
    cost = {"sweeps": iterations, "seconds": time.process_time() - started}
    last = fit.trace.posterior.isel(chain=0, draw=-1)
    learned = {
        name: last[name].to_numpy().tolist() for name in ("a", "b", "discount", "theta") if name in last
    }
    scores = score(topics_of(fit), train, heldout)
    return {"scores": scores | cost | {"words": len(train.vocabulary)}, "hyperparameters": learned}


def tuned_priors(run: Run, data: Path, out: Path, budget: Budget) -> dict[str, float]:
    """A peer's priors. All seeds of a row share them."""

    def tune() -> Result:
        train, _ = load(data, run.corpus)
        return peers.tune(run.model, _size(run), train, budget.peer_sweeps, _seconds(train, budget))

    settings = _peer_settings(run, budget) | {"grid": peers.GRIDS[run.model]}
    return saved_or_computed(out / "tuning" / f"{run.row}.json", settings, tune)["priors"]


def _fit_peer(run: Run, data: Path, budget: Budget, priors: dict[str, float]) -> Result:
    train, heldout = load(data, run.corpus)
    topics, cost = peers.fit_peer(
        run.model, _size(run), train, priors, run.seed, budget.peer_sweeps, _seconds(train, budget)
    )
    return {"scores": score(topics, train, heldout) | cost}


def _peer_settings(run: Run, budget: Budget) -> dict[str, Any]:
    return {"size": _size(run), "sweeps": budget.peer_sweeps, "seconds": budget.peer_seconds}


def _size(run: Run) -> int:
    return FLAT_TOPICS[run.corpus, run.levels] if run.model == "lda" else run.levels


def _seconds(train: ih.Corpus, budget: Budget) -> float:
    return budget.peer_seconds * train.n_tokens / 1e6
