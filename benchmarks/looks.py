"""What repeated looks and the number of chains do to the chance of a pass, on series of known ESS."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.signal import lfilter

from benchmarks.harness import Benchmark
from benchmarks.results import Result
from ihlda_ppl.diagnostics.evidence import LIMITS, TOPIC_LIMITS, draws_to_discard
from ihlda_ppl.diagnostics.mixing import least_ess, summarise
from ihlda_ppl.front.converging import LEAST_GROWTH
from ihlda_ppl.sampling.settings import FEWEST_DRAWS_TO_JUDGE

DRAWS_IN_ALL, WARMUP = 4000, 50
SPEEDS = (1.0, 1.2, 1.4)
"""Of three independent quantities, relative to the slowest."""


def _autoregressive(rng: np.random.Generator, chains: int, time: float) -> np.ndarray:
    correlation, shocks = (time - 1) / (time + 1), rng.normal(size=(chains, DRAWS_IN_ALL // chains - WARMUP))
    shocks[:, 1:] *= np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], shocks)


def _passes(series: dict[str, np.ndarray], start: int, stop: int) -> bool:
    summary = summarise({name: values[:, start:stop] for name, values in series.items()})
    return bool(summary["r_hat"].max() < LIMITS.r_hat and least_ess(summary).min() > LIMITS.ess)


def _passes_a_look(series: dict[str, np.ndarray], draws: int) -> bool:
    evidence: Any = SimpleNamespace(
        series={name: values[:, :draws] for name, values in series.items()},
        fit=SimpleNamespace(n_draws=draws),
        tracks=SimpleNamespace(series={}),
        limits=LIMITS,
        topic_limits=TOPIC_LIMITS,
        is_enough=True,
    )
    return _passes(series, draws_to_discard(evidence, draws // 2), draws)


def passes(data: Path, chains: int, ess: int, tries: int) -> Result:
    """`ess` is the slowest quantity's in all the draws. The looks come as often as they ever do."""
    rng, last, once, ever = np.random.default_rng(0), DRAWS_IN_ALL // chains - WARMUP, 0, 0
    lengths = [round(last / LEAST_GROWTH**earlier) for earlier in range(10)]
    for _ in range(tries):
        series = {str(speed): _autoregressive(rng, chains, DRAWS_IN_ALL / ess / speed) for speed in SPEEDS}
        once += _passes(series, 0, last)
        ever += any(_passes_a_look(series, draws) for draws in lengths if draws >= 2 * FEWEST_DRAWS_TO_JUDGE)
    return {"passed at full length": once, "passed some look": ever}


CASES = [{"chains": chains, "ess": ess, "tries": 100} for ess in (360, 500) for chains in (2, 4)]
BENCHMARKS = {"looks": Benchmark(passes, CASES)}
