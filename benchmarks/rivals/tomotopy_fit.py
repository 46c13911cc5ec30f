# /// script
# requires-python = ">=3.11,<3.13"
# dependencies = ["numpy<2"]
# ///
"""One fit by tomotopy: `uv run --with tomotopy==0.13.0 --script tomotopy_fit.py CORPUS SETTINGS FOLDER`.

For each number on its input, it trains up to that many sweeps in all, or for `seconds` of CPU time, writes
its state to the folder, and prints a line.
It has an environment of its own because tomotopy 0.13 needs NumPy 1. In 0.14.0, hLDA hardly opens a new
branch, and its documents raise on `.path`.
"""

import json
import sys
import time
from typing import Any

import numpy as np
import tomotopy

SWEEPS_BETWEEN_DRAWS = 16  # as between the kept draws of a default fit of BBC


def main(corpus_path: str, settings_json: str, folder: str) -> None:
    corpus, settings = np.load(corpus_path), json.loads(settings_json)
    nested = settings["model"] == "ncrp"
    if nested:
        sampler = tomotopy.HLDAModel(depth=settings["size"], seed=settings["seed"], **settings["priors"])
    else:
        sampler = tomotopy.LDAModel(k=settings["size"], seed=settings["seed"], **settings["priors"])
    for words in np.split(corpus["words"], corpus["offsets"][1:-1]):
        sampler.add_doc([str(word) for word in words.tolist()])

    sweeps, seconds = 0, 0.0
    for line in sys.stdin:
        while sweeps == 0 or (sweeps < float(line) and seconds < settings["seconds"]):
            started = time.process_time()
            sampler.train(1, workers=1)
            sweeps, seconds = sweeps + 1, seconds + time.process_time() - started
        state = _state(sampler, nested, settings["draws"])
        np.savez(f"{folder}/state.npz", sweeps=sweeps, seconds=seconds, **state)
        print(flush=True)


def _state(sampler: Any, nested: bool, draws: int) -> dict[str, Any]:
    topics = [topic for topic in range(sampler.k) if not nested or sampler.is_live_topic(topic)]
    tokens, topic_word, weights = [], [], []
    for draw in range(draws):
        if draw:
            sampler.train(SWEEPS_BETWEEN_DRAWS, workers=1)
        tokens += list(sampler.get_count_by_topics()[topics])
        topic_word += [sampler.get_topic_word_dist(topic) for topic in topics]
        weights.append([document.get_topic_dist() for document in sampler.docs])
    return {
        "words": [int(word) for word in sampler.used_vocabs],
        "tokens": tokens,
        "topic_word": topic_word,
        "weights": np.hstack(weights) / draws,
    } | (_tree(sampler, topics) if nested else {})


def _tree(sampler: Any, topics: list[int]) -> dict[str, Any]:
    rows = {topic: row for row, topic in enumerate(topics)} | {-1: -1}
    return {
        "parents": [rows[sampler.parent_topic(topic)] for topic in topics],
        "paths": [[rows[topic] for topic in document.path] for document in sampler.docs],
    }


if __name__ == "__main__":
    main(*sys.argv[1:])
