"""Whether chains find the right tree, and what each move earns."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import ihlda_ppl as ih
from benchmarks import corpora
from benchmarks.harness import Benchmark
from benchmarks.results import Result
from ihlda_inference.state import State
from ihlda_ppl.diagnostics.mixing import least_ess, summarise
from ihlda_ppl.results.result import documents_of

CHAINS, WARMUP, SECONDS = 2, 1000, 8
LABELLED = {"nu", "psi", "pi"}  # these change meaning when siblings swap


def has_planted_tree(run: ih.Fit) -> bool:
    """A word's prefix names its owner: `rb_` a branch, and `rbc_` a leaf of that branch.

    Each planted leaf must own most of the leaves' words in a topic at level 3 that holds 1% of the tokens,
    and two such topics must be siblings exactly if their leaves are. Leaves inherit their ancestors' words.
    """
    fit = run.tables("best")
    owners = fit.topic_word.T.groupby(lambda word: word.split("_")[0]).sum().T
    leaves = {owner for owner in owners if len(owner) == 3}
    topics = fit.topics[(fit.topics["level"] == 3) & (fit.topics["tokens"] >= 0.01 * run.corpus.n_tokens)]
    shares = owners.loc[topics.index, sorted(leaves)]
    found = shares.idxmax(axis=1)[shares.max(axis=1) > shares.sum(axis=1) / 2]
    families = {(topics["parent"][topic], leaf[:2]) for topic, leaf in found.items()}
    n_branches = len({leaf[:2] for leaf in leaves})
    return set(found) == leaves and len(families) == len({parent for parent, _ in families}) == n_branches


def planted(data: Path, moves: bool, tries: int, iterations: int = 600) -> Result:
    train, _ = corpora.load(data, "planted")
    settings: dict[str, Any] = {
        "width": 3,
        "init": "random",
        "chains": 1,
        "moves": moves,
        "stick_sampler": "slice",
        "progress": False,
    }
    fits = (ih.fit(train, draws=iterations - 300, seed=seed, **settings) for seed in range(tries))
    return {"failed seeds": [seed for seed, fit in enumerate(fits) if not has_planted_tree(fit)]}


def small_corpus(data: Path, source: str, seed: int, spec: ih.ModelSpec, words: int) -> ih.Corpus:
    """100 documents: drawn from the model's prior, or long ones of a real corpus in their commonest words."""
    if source == "simulated":
        return ih.simulate(100, 50, words, depth=spec.depth, width=spec.width, seed=seed).corpus
    counts = corpora.load(data, source)[0].counts()
    long = np.random.default_rng(seed).choice(np.flatnonzero(counts.sum(axis=1) >= 100), 100, replace=False)
    table = counts[long].toarray()
    commonest = np.argsort(-table.sum(axis=0), kind="stable")[:words]
    return ih.read_corpus(table[:, commonest], vocabulary=[f"w{number}" for number in range(words)])


def _ess_a_second(kernel: ih.IhLDAKernel, starts: list[State]) -> np.ndarray:
    """The worst and the median quantity's, among the chains; and the worst's within them."""
    chains, began = [], time.process_time()
    for number, start in enumerate(starts, 1):
        chain, draws = kernel.start(start), []
        while time.process_time() - began < number * SECONDS:
            draws.append((chain := kernel.advance(chain)).z)
        chains.append(draws)
    spent, shortest = time.process_time() - began, min(map(len, chains))
    series: dict[str, np.ndarray] = {}
    for name in chains[0][0].keys() - LABELLED:
        values = np.array([[np.ravel(draw[name]) for draw in draws[:shortest]] for draws in chains], float)
        series |= {f"{name}[{index}]": values[..., index] for index in range(values.shape[-1])}
    among = least_ess(summarise(series)).dropna()
    alone = [least_ess(summarise({name: v[[c]] for name, v in series.items()})) for c in range(CHAINS)]
    within = pd.concat(alone, axis=1).sum(axis=1)[among.index]
    return np.array([among.min(), among.median(), within.min()]) / spent


def gains(data: Path, source: str, seed: int, depth: int, width: int, words: int) -> Result:
    """With each default move over without it, from the same warmed-up states and for the same time.

    The corpora are small, since only there do chains mix well enough for an ESS to tell samplers apart.
    """
    spec = ih.ModelSpec(depth=depth, width=width)
    documents = documents_of(small_corpus(data, source, seed, spec, words))
    kernel, starts = ih.IhLDAKernel(spec, documents, stick_sampler="slice"), []
    for each in np.random.SeedSequence(seed).spawn(CHAINS):
        chain = kernel.first_state(each, WARMUP)
        for _ in range(WARMUP):
            chain = kernel.advance(chain)
        starts.append(chain.latent)
    with_all, result = _ess_a_second(kernel, starts), {}
    for move in kernel.moves:
        others = [other for other in kernel.moves if other != move]
        without = _ess_a_second(ih.IhLDAKernel(spec, documents, stick_sampler="slice", moves=others), starts)
        result[str(move)] = (with_all / without).round(2).tolist()
    return result


BENCHMARKS = {
    "planted": Benchmark(planted, [{"moves": moves, "tries": 10} for moves in (True, False)]),
    "moves": Benchmark(
        gains,
        [
            {"source": source, "seed": seed, "depth": depth, "width": width, "words": words}
            for seed, (depth, width, words) in enumerate([(3, 2, 120), (2, 4, 150), (3, 3, 70)], start=100)
            for source in ("simulated", "20news")
        ],
    ),
}
