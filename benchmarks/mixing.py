"""Whether chains find the right tree, and how well they mix."""

from pathlib import Path
from typing import Any

import ihlda_ppl as ih
from benchmarks import corpora
from benchmarks.harness import BBC_WIDTH, Benchmark, bbc, seeds, timed
from benchmarks.results import Result
from ihlda_inference.moves import TREE_MOVES
from ihlda_ppl.diagnostics.mixing import least_ess

MOVE_SETS: dict[str, Any] = {"none": False, "exact": list(TREE_MOVES), "default": True}
SIMULATED = {"alpha": 2, "gamma": 2, "a": 3, "b": 1, "discount": 0.3, "theta": 10}
TWO_MINUTES: dict[str, dict[str, Any]] = {
    "default": {"warmup": 160, "draws": 1300},
    "without hamiltonian": {
        "warmup": 1000,
        "draws": 1500,
        "thin": 10,
        "moves": [*TREE_MOVES, "regroup", "restart", "seating"],
    },
}
JUDGED = ("root_nu", "level_mass", "branch_weights", "alpha", "gamma", "a", "b")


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


def planted(data: Path, moves: str, tries: int, iterations: int = 600) -> Result:
    train, _ = corpora.load(data, "planted")
    settings: dict[str, Any] = {
        "width": 3,
        "init": "random",
        "chains": 1,
        "moves": MOVE_SETS[moves],
        "progress": False,
    }
    fits = (ih.fit(train, draws=iterations - 300, seed=seed, **settings) for seed in range(tries))
    return {"failed seeds": [seed for seed, fit in enumerate(fits) if not has_planted_tree(fit)]}


def simulated_corpus(seed: int) -> ih.Corpus:
    return ih.simulate(100, 50, 50, width=2, fixed=SIMULATED, seed=seed).corpus


def simulated(data: Path, seed: int, moves: str) -> Result:
    corpus = simulated_corpus(seed)
    settings: dict[str, Any] = {
        "width": 2,
        "init": "random",
        "chains": 4,
        "stick_sampler": "slice",
        "progress": False,
    }
    fit, seconds = timed(lambda: ih.fit(corpus, **TWO_MINUTES[moves], **settings))
    summary = fit.diagnose().summary
    summary = summary[summary.index.str.partition("[").get_level_values(0).isin(JUDGED)]
    ess = least_ess(summary)
    return {
        "worst R-hat": summary["r_hat"].max(),
        "worst ESS": ess.min(),
        "median ESS": ess.median(),
        "of": ess.idxmin(),
        "seconds": seconds,
    }


def bbc_chain(data: Path, init: str, moves: str, iterations: int, seed: int = 0) -> Result:
    train, heldout = bbc(data)
    settings: dict[str, Any] = {
        "width": BBC_WIDTH,
        "init": init,
        "chains": 1,
        "moves": MOVE_SETS[moves],
        "progress": False,
    }
    fit = ih.fit(train, warmup=iterations - 300, draws=300, seed=seed, **settings)
    scores, ess = fit.evaluate(heldout, chain="best"), fit.diagnose().summary["ess_bulk"]
    return {
        "perplexity": scores["perplexity"],
        "NMI": scores["top_branch_nmi"],
        "worst ESS": ess.min(),
        "median ESS": ess.median(),
        "divergences": int(fit.trace.sample_stats["diverging"].sum()),
    }


BENCHMARKS = {
    "planted": Benchmark(
        planted,
        [{"moves": "default", "tries": 20}, {"moves": "exact", "tries": 10}, {"moves": "none", "tries": 10}],
    ),
    "simulated": Benchmark(
        simulated, [seed | {"moves": moves} for moves in TWO_MINUTES for seed in seeds(10)], cores=2
    ),
    "starts": Benchmark(
        bbc_chain,
        [
            *({"init": "random", "moves": "default", "iterations": 1000} | seed for seed in seeds(3)),
            {"init": "random", "moves": "exact", "iterations": 1000, "seed": 0},
            *(
                {"init": "clusters", "moves": moves, "iterations": 600, "seed": 0}
                for moves in ("default", "none")
            ),
        ],
    ),
}
