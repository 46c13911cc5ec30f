"""What a default fit costs and whether it recurs, beside another checkout's and beside tomotopy's models.

A fifth of the tokens is held out. Finished fits are kept, so the same command resumes.
"""

import argparse
import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

import ihlda_ppl as ih
from benchmarks import markdown
from benchmarks.pooling import correlations
from benchmarks.poster.scoring import perplexity
from benchmarks.recurrence import FOUND, MODELS, TITLES, corpus_of, found_in
from benchmarks.results import Result, saved_or_computed
from benchmarks.rivals.tomotopy_models import fit_peer
from benchmarks.speed import VERSIONS
from benchmarks.startup import Checkout
from ihlda_ppl.metrics import MIN_TOKENS
from ihlda_ppl.results.consensus import RELIABLE

HELD_OUT = 0.2
SWEEPS_BETWEEN_DRAWS = 16  # of rivals/tomotopy_fit.py, which runs in an environment of its own
# Each checkout saves the corpus in its own format, and compiles, before the clock starts.
PREPARE = """
import json, shutil, sys
import ihlda_ppl as ih

shutil.rmtree("corpus", ignore_errors=True)
ih.read_corpus(sys.argv[1]).save("corpus")
for sampler in "nuts", "slice":
    fit = ih.fit(ih.demo_corpus(), preset=json.loads(sys.argv[2]), chains=2, warmup=1, draws=2,
                 stick_sampler=sampler, progress=False)
    str(fit), fit.best_chain, fit.diagnose()
"""
FIT = """
import json, pathlib, re, sys, time
import ihlda_ppl as ih

run, (preset, seed, holdout), corpus = sys.argv[1], json.loads(sys.argv[2]), ih.Corpus.load("corpus")
began = time.process_time()
fit = ih.fit(corpus, preset=preset, seed=seed, holdout=holdout, out=run, force=True, progress=False)
str(fit), fit.diagnose().brief()
seconds, status = time.process_time() - began, pathlib.Path("/proc/self/status").read_text()
print(json.dumps({
    "CPU seconds": seconds,
    "memory, MB": int(re.findall(r"VmHWM:\\s*(\\d+)", status)[0]) / 1e3,
    "folder, MB": sum(path.stat().st_size for path in pathlib.Path(run).rglob("*")) / 1e6,
    "perplexity": fit.evaluate()["pooled_perplexity"],
}))
"""
LIMITS = {"sweeps": 1000, "seconds": 260}  # about the time of our default fit of 20 Newsgroups
PEERS: dict[str, dict[str, Any]] = {
    "flat LDA": {"model": "lda", "size": 42, "priors": {"eta": 0.25}, "draws": 19} | LIMITS,
    "hLDA": {"model": "ncrp", "size": 3, "priors": {}, "draws": 1} | LIMITS,
}


def default_fit(checkout: Checkout, corpus: ih.Corpus, model: str, seed: int, run: Path) -> Result:
    tokens = run.with_suffix(".jsonl")
    with tokens.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps({"tokens": corpus.tokens(row)}) + "\n" for row in range(len(corpus)))
    checkout.python(PREPARE, tokens, json.dumps(MODELS[model]))
    tokens.unlink()
    return json.loads(checkout.python(FIT, run, json.dumps([MODELS[model], seed, HELD_OUT]))[1])


def default_fits(source: Path, out: Path, name: str, corpus: ih.Corpus, model: str, seeds: int) -> Result:
    """The cost and the perplexity of the first seed, and what the seeds find of each other's trees."""
    checkout, runs = Checkout(source, out), [out / f"{name}-{model}-{seed}" for seed in range(seeds)]
    first, *others = (
        saved_or_computed(run.with_suffix(".json"), {}, partial(default_fit, checkout, corpus, model, n, run))
        for n, run in enumerate(runs)
    )
    if others:
        trees = [ih.load(run).tables() for run in runs]
        topics = pd.concat([found_in(a, b)[0] for a in trees for b in trees if a is not b])
        leaves = topics[topics["is_leaf"]]
        first["leaves"] = len(leaves) / seeds / len(others)
        first["found again, %"] = 100 * leaves["found"].mean()
        first["reliable topics"] = min((tree.topics["support"].iloc[1:] >= RELIABLE).sum() for tree in trees)
    return first


def peer(corpus: ih.Corpus, model: str, draws: int, **case: Any) -> Result:
    """Two seeds at once. Further draws come as further topics, and are added up to compare the seeds."""
    train, heldout = corpus.split(HELD_OUT, 0)
    fit = partial(fit_peer, model, train=train, version=VERSIONS[model], draws=draws, **case)
    with ThreadPoolExecutor(2) as pool:
        fits = list(pool.map(lambda seed: fit(seed=seed), (0, 1)))
    shares = []
    for topics, _ in fits:
        is_leaf = ~np.isin(np.arange(len(topics.tokens)), topics.parents)
        leaves = sparse.csr_array(topics.doc_topic)[:, is_leaf & (topics.tokens >= MIN_TOKENS)].toarray()
        shares.append(pd.DataFrame(leaves.reshape(len(train), draws, -1).sum(axis=1)))
    table, (topics, cost) = correlations(*shares), fits[0]
    return {
        "CPU seconds": cost["seconds"] * (1 + SWEEPS_BETWEEN_DRAWS * (draws - 1) / cost["sweeps"]),
        "perplexity": perplexity(topics, train, heldout),
        "leaves": float(np.mean(table.shape)),
        "found again, %": 100 * (np.append(table.max(axis=0), table.max(axis=1)) >= FOUND).mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.waiting", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the corpora")
    parser.add_argument("--out", type=Path, default=Path("runs/waiting"), help="the fits (%(default)s)")
    parser.add_argument("--corpora", nargs="+", choices=TITLES, default=list(TITLES))
    parser.add_argument("--model", choices=MODELS, default="default")
    parser.add_argument("--seeds", type=int, default=2, help="of this checkout's fit (%(default)s)")
    parser.add_argument("--beside", type=Path, help="another checkout of this repository")
    parser.add_argument("--peers", action="store_true", help="also fit tomotopy's models")
    args, rows = parser.parse_args(), []
    out = args.out.resolve()
    sources = {"theirs": (args.beside, 1), "ours": (Path(__file__).parents[1], args.seeds)}
    for name in args.corpora:
        corpus = corpus_of(args.data, name)
        results = {
            whose: default_fits(source, out / whose, name, corpus, args.model, seeds)
            for whose, (source, seeds) in sources.items()
            if source and seeds
        }
        for title, case in PEERS.items() if args.peers else ():
            path = out / f"{name}-{case['model']}.json"
            results[title] = saved_or_computed(path, case, partial(peer, corpus, **case))
        rows += [{"corpus": TITLES[name], "fit": title} | result for title, result in results.items()]
    table = pd.DataFrame(rows).drop(columns="settings").round(1).astype(object).fillna(markdown.MISSING)
    print(markdown.table(list(table), table.to_numpy().tolist()))


if __name__ == "__main__":
    main()
