"""Speed beside tomotopy, as ratios within one run. Rivals take turns, since a machine's pace drifts."""

import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import ihlda_ppl as ih
from benchmarks import corpora
from benchmarks.harness import BBC_WIDTH, Benchmark, bbc, perplexity_of, timed, timed_chain
from benchmarks.poster.scoring import perplexity
from benchmarks.results import Result
from benchmarks.rivals.tomotopy_models import fit_peer
from ihlda_inference.state import State
from ihlda_inference.storage import apply_step
from ihlda_inference.tokens.gibbs import sweep

ROUNDS = 5
FLAT_TOPICS = 37
NO_LIMIT = 1e9
VERSIONS = {"lda": "0.14.0", "ncrp": "0.13.0"}  # the faster LDA, and the hLDA that works
SAMPLES_A_SECOND = 50
WATCHED_FIT = """
import pathlib, time
import ihlda_ppl as ih

str(ih.fit(ih.Corpus.load("corpus"), out="run", progress=False))
pathlib.Path("seconds").write_text(str(time.process_time()))
"""


def _warm_fit(train: ih.Corpus, **options: Any) -> ih.Fit:
    return ih.fit(train, width=BBC_WIDTH, chains=1, warmup=150, draws=1, progress=False, **options)


def _seconds_an_iteration(fit: ih.Fit, draws: int) -> float:
    return timed(lambda: fit.resume(draws, progress=False))[1] / draws


def _seconds_a_sweep(state: State, sweeps: int = 5) -> float:
    return float(
        np.median([apply_step(state, lambda copy: timed(partial(sweep, copy)))[1][1] for _ in range(sweeps)])
    )


def _seconds_a_peer_sweep(model: str, size: int, train: ih.Corpus, sweeps: int) -> float:
    return fit_peer(model, size, train, {}, 0, sweeps, NO_LIMIT, VERSIONS[model])[1]["seconds"] / sweeps


def _ratio(above: Any, below: Any) -> str:
    ratios = np.divide(above, below)
    return f"{np.median(ratios):.2f} ({ratios.min():.2f} to {ratios.max():.2f})"


def iteration(data: Path) -> Result:
    """The iteration is all that `fit` does for a draw. The peers have their default priors."""
    train, _ = bbc(data)
    fit, with_nuts = _warm_fit(train, stick_sampler="slice"), _warm_fit(train)
    whole, nuts, tokens, lda = np.transpose(
        [
            (
                _seconds_an_iteration(fit, 60),
                _seconds_an_iteration(with_nuts, 60),
                _seconds_a_sweep(fit.chains[0].state.latent),
                _seconds_a_peer_sweep("lda", FLAT_TOPICS, train, 300),
            )
            for _ in range(ROUNDS)
        ]
    )
    nested = _seconds_a_peer_sweep("ncrp", 3, train, 150)
    return {
        "ms an iteration": 1000 * np.median(whole),
        "ms an LDA sweep": 1000 * np.median(lda),
        "iteration / LDA": _ratio(whole, lda),
        "with NUTS / LDA": _ratio(nuts, lda),
        "tokens alone / LDA": _ratio(tokens, lda),
        "hLDA / iteration": nested / _seconds_an_iteration(fit, 60),
    }


def to_perplexity(data: Path) -> Result:
    """Against LDA's perplexity after 1,000 sweeps, on a small tree and on one that grows."""
    train, heldout = bbc(data)
    topics, cost = fit_peer("lda", FLAT_TOPICS, train, {}, 0, 1000, NO_LIMIT, VERSIONS["lda"])
    goal = perplexity(topics, train, heldout)
    result = {"LDA's perplexity": goal, "LDA's seconds": cost["seconds"]}
    for name, spec in {"37 topics": ih.ModelSpec(3, BBC_WIDTH), "unbounded": ih.ModelSpec(6, None)}.items():
        for chain, seconds in timed_chain(train, spec):
            if chain.iteration % 5 == 0 and perplexity_of(chain, heldout) <= goal:
                result[f"seconds, {name}"] = seconds
                break
    return result


def many_topics(data: Path) -> Result:
    train, _ = bbc(data)
    small = _warm_fit(train).chains[0].state.latent
    large = next(
        chain for chain, _ in timed_chain(train, ih.ModelSpec(6, None)) if chain.z["occupied_topics"] >= 1000
    )
    times = np.transpose([(_seconds_a_sweep(large.latent), _seconds_a_sweep(small)) for _ in range(ROUNDS)])
    return {"topics": int(large.z["occupied_topics"]), "sweep / sweep at 37 topics": _ratio(*times)}


def _pooled_fit(corpus: ih.Corpus, iterations: int) -> None:
    lengths: dict[str, Any] = {"chains": 2, "warmup": iterations, "draws": iterations}
    with ThreadPoolExecutor(1) as thread:  # with two, the peak depends on whether the starts coincide
        ih.fit(corpus, width=BBC_WIDTH, executor=thread, progress=False, **lengths).pooled()


def many_tokens(data: Path) -> Result:
    """Short pooled fits of BBC and of ten copies of it. The memory is the peak of all arrays and objects."""
    train, _ = bbc(data)
    documents = [train.tokens(position) for position in range(len(train))]
    _pooled_fit(train, 4)  # compiles
    seconds, memory = [], []
    for copies in (1, 10):
        corpus = ih.read_corpus(documents * copies)
        seconds.append(timed(partial(_pooled_fit, corpus, 20))[1])
        tracemalloc.start()
        _pooled_fit(corpus, 8)
        memory.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    return {"time": seconds[1] / seconds[0], "memory": memory[1] / memory[0]}


def two_cores(data: Path) -> Result:
    """A whole default fit, with its starts and its consensus, by the clock."""
    train, _ = bbc(data)
    str(ih.fit(train, chains=2, warmup=1, draws=2, stick_sampler="slice", progress=False))  # compiles

    def seconds(threads: int) -> float:
        with ThreadPoolExecutor(threads) as executor:
            return timed(lambda: str(ih.fit(train, executor=executor, progress=False)))[1]

    return {"one thread / two": seconds(1) / seconds(2)}


def interpreter_lock(data: Path) -> Result:
    """The share of a default fit's CPU time in which it holds the GIL, from py-spy's samples."""
    with TemporaryDirectory() as folder:
        corpora.load(data, "20news")[0].save(f"{folder}/corpus")
        spy = f"uv tool run py-spy record --gil --nonblocking -r {SAMPLES_A_SECOND} -f raw -o stacks --"
        subprocess.run([*spy.split(), sys.executable, "-c", WATCHED_FIT], cwd=folder, stdout=sys.stderr)
        seconds = float(Path(folder, "seconds").read_text(encoding="utf-8"))
        stacks = Path(folder, "stacks").read_text(encoding="utf-8").splitlines()
    held = sum(int(stack.split()[-1]) for stack in stacks if "importlib._bootstrap" not in stack)
    return {"CPU seconds": seconds, "held, imports apart, %": 100 * held / SAMPLES_A_SECOND / seconds}


BENCHMARKS = {
    "iteration": Benchmark(iteration),
    "to-perplexity": Benchmark(to_perplexity),
    "many-topics": Benchmark(many_topics),
    "many-tokens": Benchmark(many_tokens),
    "two-cores": Benchmark(two_cores, cores=2),
    "interpreter-lock": Benchmark(interpreter_lock, cores=2),
}
