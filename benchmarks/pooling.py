"""What pooling gains, and whether its intervals can be believed."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import ihlda_ppl as ih
from benchmarks import corpora
from benchmarks.harness import BBC_WIDTH, Benchmark, bbc, peak_gb, seeds
from benchmarks.planted import has_the_families
from benchmarks.results import Result
from benchmarks.rivals.tomotopy_models import fit_peer
from ihlda_ppl import metrics
from ihlda_ppl.results.tables import Tree
from ihlda_ppl.sampling import kept

DISTINCT = {"alpha": 4.0, "gamma": 3.0, "a": 5.0, "b": 0.7, "discount": 0.1}
SHAPES: dict[str, dict[str, Any]] = {
    "two levels": {"depth": 2, "width": 3, "fixed": DISTINCT | {"theta": (300, 10)}},
    "three levels": {"depth": 3, "width": (3, 2), "fixed": DISTINCT | {"theta": (300, 20, 10)}},
}
QUICK: dict[str, Any] = {"stick_sampler": "slice", "chains": 8, "warmup": 100, "draws": 100}


def subtree_shares(tree: Tree) -> pd.DataFrame:
    """Documents × topics below the root."""
    members = metrics.subtree_matrix(metrics.parent_rows(tree.topics["parent"]))
    return pd.DataFrame(tree.doc_topic.to_numpy() @ members.T, columns=tree.topics.index).iloc[:, 1:]


def correlations(first: pd.DataFrame, second: pd.DataFrame) -> np.ndarray:
    return np.corrcoef(first.T, second.T)[: first.shape[1], first.shape[1] :]


def branches_covered(seed: int, model: dict[str, Any], **sampler: Any) -> list[bool]:
    """For each true top branch, whether its interval holds its share. One that was not found is a miss."""
    truth = ih.simulate(100, 50, 300, seed=seed, **model)
    pooled = ih.fit(truth.corpus, seed=seed, progress=False, **model, **sampler).pooled()
    true, found = (tree.topics[tree.topics["level"] == 2] for tree in (truth, pooled))
    table = correlations(subtree_shares(truth)[true.index], subtree_shares(pooled)[found.index])
    rows, columns = linear_sum_assignment(np.nan_to_num(table), maximize=True)
    shares, ends = true["subtree_tokens"].to_numpy()[rows] / truth.corpus.n_tokens, found.iloc[columns]
    covered = (ends["subtree_low"] <= shares) & (shares <= ends["subtree_high"])
    return covered.tolist() + [False] * (len(true) - len(rows))


def coverage(_: Path, shape: str, moves: Any, tries: int) -> Result:
    hits = np.concatenate(
        [branches_covered(seed, SHAPES[shape], moves=moves, **QUICK) for seed in range(tries)]
    )
    return {"branches": len(hits), "covered %": 100 * hits.mean()}


def entries_covered(seed: int, length: int, n_documents: int = 200, **sampler: Any) -> tuple[float, ...]:
    """How much of the true `doc_topic`, `topic_word` and shares of new documents the 90% intervals hold.

    The tree has two levels. `simulate` integrates all three out, so this draws the corpus itself, at a
    discount of 0.
    """
    rng, n_words, (nu, a), (phi, b) = np.random.default_rng(seed), 150, (0.3, 5), ([0.45, 0.33, 0.22], 2)
    root = rng.dirichlet(np.full(n_words, 2.0))
    words = np.vstack([root, rng.dirichlet(15 * root, len(phi))])

    def documents() -> tuple[np.ndarray, list[list[str]]]:
        stops = rng.beta(a * nu, a * (1 - nu), (n_documents, 1))
        shares = np.hstack([stops, (1 - stops) * rng.dirichlet(np.multiply(b, phi), n_documents)])
        return shares, [[f"w{word}" for word in rng.choice(n_words, length, p=row @ words)] for row in shares]

    (shares, texts), (new_shares, new_texts) = documents(), documents()
    fit = ih.fit(texts, depth=2, width=3, fixed={"discount": 0}, seed=seed, progress=False, **QUICK | sampler)
    likeness = correlations(pd.DataFrame(shares[:, 1:]), subtree_shares(fit))
    true, found = (np.append(0, places + 1) for places in linear_sum_assignment(likeness, maximize=True))
    words = words[:, [int(word[1:]) for word in fit.corpus.vocabulary]]

    def held(ends: tuple[pd.DataFrame, pd.DataFrame], values: np.ndarray, axis: int) -> float:
        low, high = (end.to_numpy().take(found, axis) for end in ends)
        inside = (low <= values.take(true, axis)) & (values.take(true, axis) <= high)
        return inside.sum() / values.size  # a topic that was not found is a miss

    interval, of_new = fit.pooled().interval, fit.transform(new_texts, interval=0.9).attrs["interval"]
    return (
        held(interval("doc_topic"), shares, 1),
        held(interval("topic_word"), words, 0),
        held(of_new, new_shares, 1),
    )


def document_coverage(_: Path, length: int, tries: int) -> Result:
    covered = [
        entries_covered(seed, length, chains=4, moves=["sibling_swap", "seating"]) for seed in range(tries)
    ]
    shares, words, new = 100 * np.mean(covered, axis=0)
    return {"shares covered %": shares, "words covered %": words, "new shares covered %": new}


def transformed_again(data: Path) -> Result:
    """How well `transform` of the fitted documents gives their own shares of the top branches."""
    fit = ih.fit(bbc(data)[0], holdout_documents=0.2, progress=False)
    alike = fit.transform(fit.corpus, level=2).corrwith(fit.cut(level=2).doc_topic).drop("root")
    return {"branches": len(alike), "least correlation": alike.min()}


def planted_consensus(data: Path, width: int, seed: int) -> Result:
    """The default fit of a planted 3 × 3 tree, in which a word's prefix names its leaf."""
    train = corpora.load(data, "planted")[0]
    fit, counts = ih.fit(train, width=width, seed=seed, progress=False), train.counts().toarray()
    owners = pd.Index([word.split("_")[0] for word in train.vocabulary])
    shares = pd.DataFrame(counts / counts.sum(axis=1, keepdims=True)).T.groupby(owners).sum().T
    times_listed = (
        correlations(shares.loc[:, shares.columns.str.len() == 3], subtree_shares(fit)) >= 0.8
    ).sum(1)
    return {
        "topics": len(fit.topics) - 1,
        "subjects listed once": int((times_listed == 1).sum()),
        "families": has_the_families(fit, (3, 3)),
    }


def until_stable(data: Path, seed: int) -> Result:
    fit = ih.fit(bbc(data)[0], until="stable", seed=seed, progress=False)
    ending = {name: getattr(fit.until, name) for name in ("outcome", "minutes")}
    return ending | {"chains": len(fit.chains), "agreement": fit.pooled().agreement}


def averaged_lda(data: Path, chains: int) -> Result:
    """Flat LDA with as many topics, averaged over as many draws of each chain, as far apart."""
    train, heldout = bbc(data)
    fits = [
        fit_peer("lda", 37, train, {"eta": 0.25}, seed, 1000, np.inf, draws=19)[0] for seed in range(chains)
    ]
    doc_topic = np.hstack([fit.doc_topic for fit in fits]) / chains
    topic_word = np.vstack([fit.topic_word for fit in fits])
    return {"pooled perplexity": metrics.perplexity(doc_topic, topic_word, heldout.counts())}


def budget(data: Path, copies: int) -> Result:
    """A run just long enough to keep all the draws that a chain may."""
    train, _ = bbc(data)
    corpus = ih.read_corpus([train.tokens(d) for d in range(len(train))] * copies)
    draws = max(n for n in range(1, kept.HIGHEST_LIMIT + 1) if kept.spacing(n, corpus.n_tokens, 1) == 1)
    fit = ih.fit(corpus, width=BBC_WIDTH, chains=1, warmup=30, draws=draws, progress=False)
    arrays = [values for name, values in fit.chains[0].history.items() if name.startswith(kept.PREFIX)]
    with TemporaryDirectory() as folder:
        fit.save(folder)
        saved = sum(path.stat().st_size for path in Path(folder).rglob("*"))
    return {
        "kept draws": draws,
        "kept MB a chain": sum(array.nbytes for array in arrays) / 1e6,
        "pooled.draws MB a chain": fit.pooled().draws.nbytes / 1e6,
        "folder MB": saved / 1e6,
        "GB": peak_gb(),
    }


BENCHMARKS = {
    "coverage": Benchmark(
        coverage,
        [
            {"shape": shape, "moves": moves, "tries": 50}
            for shape, moves in zip(SHAPES, (["sibling_swap"], True), strict=True)
        ],
        cores=2,
    ),
    "document-coverage": Benchmark(document_coverage, [{"length": n, "tries": 10} for n in (15, 200)]),
    "planted-consensus": Benchmark(planted_consensus, [{"width": w} | s for w in (3, 6) for s in seeds(3)]),
    "transform": Benchmark(transformed_again),
    "stable": Benchmark(until_stable, seeds(1), cores=2),
    "averaged-lda": Benchmark(averaged_lda, [{"chains": 4}]),
    "budget": Benchmark(budget, [{"copies": 10}]),
}
