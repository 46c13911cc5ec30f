"""What the benchmarks of docs/benchmarks.md share: a process for each case, and a clock on a chain."""

import os
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

import ihlda_ppl as ih
from benchmarks import corpora
from benchmarks.results import Result
from ihlda_inference.readout.compact import OccupiedTree
from ihlda_inference.steps import ChainState
from ihlda_ppl import metrics
from ihlda_ppl.results.result import documents_of

BBC_WIDTH = (6, 5)


@dataclass(frozen=True)
class Benchmark:
    measure: Callable[..., Result]
    """Takes the data folder and a case's keywords."""
    cases: Sequence[Mapping[str, Any]] = ({},)
    cores: int = 1

    def run(self, data: Path, case: Mapping[str, Any]) -> Result:
        """In a new process, so that the memory is the case's own and JAX sees only the allowed cores."""
        cores = sorted(os.sched_getaffinity(0))[: self.cores]
        with ProcessPoolExecutor(1, get_context("spawn"), os.sched_setaffinity, (0, cores)) as pool:
            return pool.submit(self.measure, data, **case).result()


def seeds(count: int) -> list[dict[str, int]]:
    return [{"seed": seed} for seed in range(count)]


def peak_gb() -> float:
    status = Path("/proc/self/status").read_text(encoding="utf-8")
    return int(re.findall(r"VmHWM:\s*(\d+) kB", status)[0]) * 1024 / 1e9


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def timed_chain(
    corpus: ih.Corpus, spec: ih.ModelSpec, seed: int = 0, warmup: int = 300, **sampler: Any
) -> Iterator[tuple[ChainState, float]]:
    """Each state with the seconds so far. The start counts; compiling and the caller's own work do not."""
    kernel = ih.IhLDAKernel(spec, documents_of(corpus), **sampler)

    def start() -> ChainState:
        return kernel.first_state(np.random.SeedSequence(seed), warmup)

    kernel.advance(start())
    chain, seconds = timed(start)
    while True:
        chain, more = timed(lambda: kernel.advance(chain))  # noqa: B023
        seconds += more
        yield chain, seconds


def perplexity_of(chain: ChainState, heldout: ih.Corpus) -> float:
    tree = OccupiedTree(chain.latent)
    return metrics.perplexity(tree.doc_topic(), tree.topic_word(), heldout.counts())


def bbc(data: Path) -> tuple[ih.Corpus, ih.Corpus]:
    return corpora.load(data, "bbc")
