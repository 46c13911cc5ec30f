"""Whether a two-level fit of real text converges in the time it is given."""

import time
from pathlib import Path

import ihlda_ppl as ih
from benchmarks.harness import Benchmark, bbc, peak_gb, seeds
from benchmarks.results import Result
from ihlda_ppl.diagnostics.mixing import least_ess


def bbc_until(data: Path, seed: int) -> Result:
    corpus, started = bbc(data)[0], time.perf_counter()
    fit = ih.fit(corpus, depth=2, width=5, until="converged", max_minutes=15, seed=seed)
    minutes, diagnosis = (time.perf_counter() - started) / 60, fit.diagnose()
    ess = least_ess(diagnosis.summary)
    assert fit.until is not None
    return {
        "verdict": diagnosis.verdict,
        "minutes": minutes,
        "iterations": fit.until.looks[-1].iteration,
        "worst R-hat": f"{diagnosis.summary['r_hat'].max():.4f}",
        "worst ESS": ess.min(),
        "of": ess.idxmin(),
        "GB": peak_gb(),
    }


BENCHMARKS = {"bbc-until": Benchmark(bbc_until, seeds(1), cores=2)}
