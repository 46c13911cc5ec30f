"""Flat LDA and the nCRP (hLDA), fitted by tomotopy on one core, and the tuning of their priors."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.scoring import Topics, perplexity
from ihlda_ppl import Corpus, InputError

# tomotopy optimises the documents' prior, alpha, by itself. The search starts from each first value.
GRIDS: dict[str, dict[str, tuple[float, ...]]] = {
    "lda": {"eta": (0.01, 0.05, 0.25)},
    "ncrp": {"eta": (0.01, 0.05, 0.25, 1.0), "gamma": (0.1, 1.0)},
}
VALIDATION = 0.1
TRIAL_SHARE = 0.2
"""The share of a run's sweeps and seconds that a trial of some priors gets."""
SCRIPT = Path(__file__).with_name("tomotopy_fit.py")


def fit_peer(
    model: str,
    size: int,
    train: Corpus,
    priors: Mapping[str, float],
    seed: int,
    sweeps: int,
    seconds: float,
    version: str = "0.13.0",
    draws: int = 1,
) -> tuple[Topics, dict[str, float]]:
    """The final state, and the `sweeps` and CPU `seconds` that it took. The first limit reached ends the run.

    `size` is the number of topics for "lda", and of levels for "ncrp". Further `draws` of LDA follow the run,
    and are returned as one mixture of all their topics.
    """
    if shutil.which("uv") is None:
        raise InputError("the peers need uv: start the command with ./run, or pip install uv")
    settings = {"model": model, "size": size, "priors": priors, "seed": seed}
    settings |= {"sweeps": sweeps, "seconds": seconds, "draws": draws}
    with tempfile.TemporaryDirectory() as folder:
        corpus, result = f"{folder}/corpus.npz", f"{folder}/result.npz"
        np.savez(corpus, words=train.words, offsets=train.offsets)
        command = ["uv", "run", "--quiet", "--with", f"tomotopy=={version}", "--script", str(SCRIPT)]
        subprocess.run([*command, corpus, json.dumps(settings), result], check=True)
        with np.load(result) as arrays:
            cost = {name: arrays[name].item() for name in ("sweeps", "seconds")}
            return as_topics(arrays, len(train.vocabulary)), cost


def tune(model: str, size: int, train: Corpus, sweeps: int, seconds: float) -> dict[str, Any]:
    """Picks one prior after another by the perplexity of short runs on a split of the training tokens."""
    fitted, validation = train.split(VALIDATION, seed=1)
    best = {name: values[0] for name, values in GRIDS[model].items()}
    trials: list[dict[str, Any]] = []
    for name, values in GRIDS[model].items():
        for priors in (best | {name: value} for value in values):
            if all(trial["priors"] != priors for trial in trials):
                limits = max(round(sweeps * TRIAL_SHARE), 1), seconds * TRIAL_SHARE
                topics, cost = fit_peer(model, size, fitted, priors, 0, *limits)
                score = perplexity(topics, fitted, validation)
                trials.append({"priors": priors, "sweeps": cost["sweeps"], "perplexity": score})
        best = min(trials, key=lambda trial: trial["perplexity"])["priors"]
    return {"priors": best, "trials": trials}


def as_topics(arrays: Mapping[str, np.ndarray], n_words: int) -> Topics:
    """Reads what tomotopy_fit.py wrote. Its words are in tomotopy's order, and hLDA's weights by level."""
    tokens, weights = arrays["tokens"].astype(np.int64), arrays["weights"].astype(float)
    topic_word = np.zeros((len(tokens), n_words))
    topic_word[:, arrays["words"]] = arrays["topic_word"]
    if "paths" not in arrays:
        return Topics(np.full(len(tokens), -1), tokens, topic_word, weights)
    documents = np.indices(weights.shape)[0]
    entries = weights.ravel(), (documents.ravel(), arrays["paths"].ravel())
    doc_topic = sparse.csr_array(entries, shape=(len(weights), len(tokens)))
    return Topics(arrays["parents"], tokens, topic_word, doc_topic)
