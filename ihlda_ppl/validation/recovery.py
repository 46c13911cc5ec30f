"""How well a fit recovered a known tree."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from ihlda_models.errors import InputError
from ihlda_models.spec import require_count
from ihlda_ppl.corpus import Corpus

LEAST_OVERLAP = 0.5
PAIRS_AT_ONCE = 20_000


@dataclass(frozen=True, repr=False)
class Recovery:
    scores: dict[str, float | None]
    """A share of nothing, such as the recall of edges in a tree without any, is `None`."""
    matches: pd.DataFrame
    """By true topic: tokens, its match in the fit, their overlap, and whether it and its edge count."""

    def __str__(self) -> str:
        shown = {name: "none" if value is None else f"{value:.2f}" for name, value in self.scores.items()}
        return "\n".join(
            [
                self.matches.to_string(float_format="{:.2f}".format, na_rep="-"),
                "",
                f"{self.scores['true_topics']} true and {self.scores['fitted_topics']} fitted topics have "
                f"{self.scores['min_tokens']} tokens or more.",
                *(
                    f"{kind}s: recall {shown[f'{kind}_recall']}, precision {shown[f'{kind}_precision']}"
                    for kind in ("topic", "edge")
                ),
                f"overlap, averaged over the true topics' tokens: {shown['overlap']}",
            ]
        )

    __repr__ = __str__


def recovery(truth: Any, fit: Any, corpus: Corpus, min_tokens: int | None = None) -> Recovery:
    """Matches the topics of two sets of tables for one corpus, and compares their edges.

    Each side shares out every token among its topics, in proportion to `doc_topic` × `topic_word`. The
    overlap of two topics is twice the tokens that they have in common over the sum of their sizes. Topics are
    matched one to one for the most overlap, and a true topic is recovered if its overlap is at least ½. An
    edge, from a topic to its nearest scored ancestor or the root, is recovered if the fit has it between the
    matched topics.

    Topics with `min_tokens` of their own are scored; by default 100, or 1% of a corpus under 10,000 tokens.
    """
    if not all(
        isinstance(getattr(fit, name, None), pd.DataFrame) for name in ("topics", "topic_word", "doc_topic")
    ):
        raise InputError(f"a score needs a Fit, or its tables; got {type(fit).__name__}")
    drawn = {corpus.vocabulary[word] for word in np.unique(corpus.words)}  # a fit of the file has no others
    if set(fit.doc_topic.index) != set(corpus.ids) or not drawn <= set(fit.topic_word.columns):
        raise InputError("this is not a fit of the simulated corpus: its documents or words differ")
    if min_tokens is None:
        min_tokens = min(100, math.ceil(corpus.n_tokens / 100))
    min_tokens = require_count("min_tokens", min_tokens)
    true_parents, fitted_parents = (_scored_parents(side.topics, min_tokens) for side in (truth, fit))
    true_ids, fitted_ids = list(true_parents), list(fitted_parents)

    overlaps = _overlaps(corpus, truth, true_ids, fit, fitted_ids)
    pairs = {
        true_ids[i]: (fitted_ids[j], overlaps[i, j])
        for i, j in zip(*linear_sum_assignment(overlaps, maximize=True), strict=True)
    }
    found = {topic: match for topic, (match, overlap) in pairs.items() if overlap >= LEAST_OVERLAP}
    image = {"root": "root"} | found
    edges = {
        topic
        for topic, match in found.items()
        if (parent := true_parents[topic]) in image and fitted_parents[match] == image[parent]
    }

    matches = pd.DataFrame(
        {
            "tokens": truth.topics["tokens"][true_ids],
            "match": [pairs.get(topic, (None, 0.0))[0] for topic in true_ids],
            "overlap": [pairs.get(topic, (None, 0.0))[1] for topic in true_ids],
            "recovered": [topic in found for topic in true_ids],
            "edge_recovered": [topic in edges if true_parents[topic] else None for topic in true_ids],
        }
    )
    scores = {
        "topic_recall": _share(len(found), len(true_ids)),
        "topic_precision": _share(len(found), len(fitted_ids)),
        "edge_recall": _share(len(edges), sum(map(bool, true_parents.values()))),
        "edge_precision": _share(len(edges), sum(map(bool, fitted_parents.values()))),
        "overlap": _share((matches["overlap"] * matches["tokens"]).sum(), matches["tokens"].sum()),
    }
    counts = {"true_topics": len(true_ids), "fitted_topics": len(fitted_ids), "min_tokens": min_tokens}
    return Recovery({**scores, **counts}, matches)


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _scored_parents(topics: pd.DataFrame, min_tokens: int) -> dict[str, str | None]:
    """For each scored topic, its nearest scored ancestor or else the root; `None` for the root itself."""
    parents, scored = topics["parent"].to_dict(), topics["tokens"] >= min_tokens

    def above(topic: str) -> str | None:
        if pd.isna(parent := parents[topic]):
            return None
        return parent if scored[parent] or pd.isna(parents[parent]) else above(parent)

    return {topic: above(topic) for topic in topics.index[scored]}


def _overlaps(corpus: Corpus, truth: Any, true_ids: list[str], fit: Any, fitted_ids: list[str]) -> np.ndarray:
    counts = corpus.counts().tocoo()
    sides = [
        (
            side.doc_topic.loc[list(corpus.ids), side.topics.index].to_numpy(),
            side.topic_word.reindex(side.topics.index, columns=list(corpus.vocabulary)).to_numpy().T,
            side.topics.index.get_indexer(ids),
        )
        for side, ids in ((truth, true_ids), (fit, fitted_ids))
    ]
    common, sizes = np.zeros((2, len(true_ids), len(fitted_ids)))
    for start in range(0, counts.nnz, PAIRS_AT_ONCE):
        part, tokens = slice(start, start + PAIRS_AT_ONCE), []
        for doc_topic, word_topic, scored in sides:
            weights = doc_topic[counts.row[part]] * word_topic[counts.col[part]]
            tokens.append(weights[:, scored] * (counts.data[part] / weights.sum(axis=1))[:, None])
        sizes += np.add.outer(tokens[0].sum(axis=0), tokens[1].sum(axis=0))
        for topic, own in enumerate(tokens[0].T):
            common[topic] += np.minimum(own[:, None], tokens[1]).sum(axis=0)
    return 2 * common / sizes
