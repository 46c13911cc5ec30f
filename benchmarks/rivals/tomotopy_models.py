"""Flat LDA and the nCRP (hLDA), fitted by tomotopy on one core. It optimises α by itself."""

import json
import math
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.rivals.interface import INTERVAL, State, Topics
from ihlda_ppl import Corpus, InputError

SCRIPT = Path(__file__).with_name("tomotopy_fit.py")
VERSION = "0.13.0"

Costed = tuple[Topics, dict[str, float]]
"""The topics, and the `sweeps` and CPU `seconds` that they took."""


def states(train: Corpus, seed: int, model: str, size: int, **priors: float) -> Iterator[State]:
    """`size` is the number of topics for "lda", and of levels for "ncrp"."""
    settings = {"model": model, "size": size, "priors": priors, "seed": seed, "seconds": math.inf, "draws": 1}
    for topics, cost in _run(train, count(INTERVAL, INTERVAL), VERSION, settings):
        yield State(int(cost["sweeps"]), topics)


def fit_peer(
    model: str,
    size: int,
    train: Corpus,
    priors: Mapping[str, float],
    seed: int,
    sweeps: int,
    seconds: float,
    version: str = VERSION,
    draws: int = 1,
) -> Costed:
    """The final state of a run that ends at the first limit reached.

    Further `draws` of LDA follow the run, and are returned as one mixture of all their topics.
    """
    settings = {"model": model, "size": size, "priors": priors, "seed": seed}
    [final] = _run(train, [sweeps], version, settings | {"seconds": seconds, "draws": draws})
    return final


def _run(train: Corpus, stops: Iterable[int], version: str, settings: dict[str, Any]) -> Iterator[Costed]:
    if shutil.which("uv") is None:
        raise InputError("tomotopy's models need uv: start the command with ./run, or pip install uv")
    with tempfile.TemporaryDirectory() as folder:
        corpus = f"{folder}/corpus.npz"
        np.savez(corpus, words=train.words, offsets=train.offsets)
        command = ["uv", "run", "--quiet", "--with", f"tomotopy=={version}", "--script", str(SCRIPT)]
        command += [corpus, json.dumps(settings), folder]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
            assert child.stdin and child.stdout
            for sweeps in stops:
                print(sweeps, file=child.stdin, flush=True)
                if not child.stdout.readline():
                    raise subprocess.CalledProcessError(child.wait(), command)
                with np.load(f"{folder}/state.npz") as arrays:
                    cost = {name: arrays[name].item() for name in ("sweeps", "seconds")}
                    topics = as_topics(arrays, len(train.vocabulary))
                yield topics, cost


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
