"""Whether `until="converged"` stops when it should, and only then."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import ihlda_ppl as ih
from benchmarks.harness import Benchmark
from benchmarks.results import Result
from ihlda_inference.kernel import Kernel

THEMES = {name: [f"{name}{number}" for number in range(2)] for name in "abcd"}
SETTINGS: dict[str, Any] = {
    "depth": 2,
    "width": 2,
    "root": "unigram",
    "fixed": {"nu": 1e-6, "a": 1000, "b": 1, "discount": 0, "theta": 1},
    "stick_sampler": "slice",
    "moves": ["sibling_swap"],
    "chains": 2,
    "warmup": 20,
    "progress": False,
}


def _started(branches: tuple[str, str], seed: int) -> ih.Fit:
    """Four themes share two branches. A document has two themes, and the corpus is the same for ab|cd as for
    ac|bd. So those two trees agree in every quantity that is free of labels, and no chain leaves either.
    """
    documents = [(THEMES[first] + THEMES[second]) * 5 for first, second in ("ab", "cd", "ac", "bd")] * 3
    seed_words = {pair: THEMES[pair[0]] + THEMES[pair[1]] for pair in branches}
    with patch("ihlda_inference.start.STRAYS", 0):  # the start must be exactly that tree
        return ih.fit(documents, **SETTINGS, draws=1 + 2 * seed, seed_words=seed_words, seed=seed)


def run_until(fault: str, seed: int, iterations: int) -> ih.Fit:
    """With a clock that counts iterations, so that a try is as long on any machine."""
    fit = _started(("ab", "cd"), seed)
    if fault == "different trees":
        fit = replace(fit, chains=[fit.chains[0], _started(("ac", "bd"), seed).chains[1]])
    frozen = fit.chains[1].state.z if fault == "frozen chain" else None
    advance, done = Kernel.advance, []

    def counted_advance(kernel: Kernel, chain: Any) -> Any:
        done.append(1)
        return chain._replace(iteration=chain.iteration + 1) if chain.z is frozen else advance(kernel, chain)

    with (
        patch.object(Kernel, "advance", counted_advance),
        patch.object(time, "monotonic", lambda: len(done) / 1000),
    ):
        return fit.resume(until="converged", max_minutes=2 * iterations / 60_000, progress=False)


def faults(data: Path, fault: str, tries: int, iterations: int) -> Result:
    runs = [run_until(fault, seed, iterations).until for seed in range(tries)]
    looks = [until.looks for until in runs if until is not None]
    return {
        "converged": sum(each[-1].verdict == "converged" for each in looks),
        "looks": sum(map(len, looks)),
        "longest run": max(each[-1].iteration for each in looks),
    }


BENCHMARKS = {
    "stopping": Benchmark(
        faults,
        [
            {"fault": fault, "tries": 20, "iterations": 2000}
            for fault in ("none", "frozen chain", "different trees")
        ],
    )
}
