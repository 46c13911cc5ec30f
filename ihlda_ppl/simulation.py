"""`simulate`: a corpus drawn exactly from the model, and how well a fit recovered its true tree."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from ihlda_models import reference
from ihlda_models.draw import Documents, Draw
from ihlda_models.errors import InputError
from ihlda_models.forward import Simulator
from ihlda_models.hyperparameters import HYPERPARAMETERS
from ihlda_models.hyperpriors import describe_prior, interpret_prior
from ihlda_models.restaurants import word_distributions
from ihlda_models.spec import ModelSpec, require_count
from ihlda_models.tree import topic_id, topic_path
from ihlda_ppl._util.files import staged
from ihlda_ppl._util.text import counted
from ihlda_ppl.corpus import Corpus, read_corpus
from ihlda_ppl.results.tables import Tables
from ihlda_ppl.sampling.limits import checked_spec, require_between
from ihlda_ppl.views.trees import format_tree

MOST_TOKENS = 50_000_000
CORPUS_FILE, TRUTH_FILE, FORMAT = "corpus.jsonl", "truth.json", 1


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """A corpus and its truth. The three tables have the form of a `Fit`'s."""

    spec: ModelSpec
    documents: Documents
    draw: Draw

    @cached_property
    def corpus(self) -> Corpus:
        """Each document is labelled with the top branch that holds most of its tokens.

        Words that were never drawn stay in the vocabulary. A fit without them would be of another model,
        whose root takes too many of the tokens.
        """
        records = self._records()
        ids, labels = ([record[name] for record in records] for name in ("id", "label"))
        return read_corpus(
            [record["tokens"] for record in records], ids=ids, labels=labels, vocabulary=self._vocabulary()
        )

    @property
    def hyperparameters(self) -> dict[str, Any]:
        """Without α, if ν̃ was fixed or had a prior of its own."""
        names = (name for name in HYPERPARAMETERS if name != "alpha" or self.spec.uses_alpha)
        return {name: getattr(self.draw, name) for name in names}

    @cached_property
    def assignments(self) -> np.ndarray:
        """Each token's topic id."""
        names = {path: topic_id(path) for path in self.draw.nu_gumbel}
        return np.array([names[path] for path in self.draw.topics])

    @cached_property
    def topics(self) -> pd.DataFrame:
        """The topics with a token in their subtree, and their true base sticks."""
        own, below = Counter(self.draw.topics), reference.subtree_counts(self.draw.topics)
        nodes, paths = reference.base_tree(self.draw), sorted(below)
        columns = {
            "parent": [topic_id(path[:-1]) if path else None for path in paths],
            "level": [len(path) + 1 for path in paths],
            "tokens": [own[path] for path in paths],
            "subtree_tokens": [below[path] for path in paths],
            "share": [own[path] / below[()] for path in paths],
            **{name: np.exp([getattr(nodes[path], name) for path in paths]) for name in ("nu", "phi", "pi")},
        }
        return pd.DataFrame(columns, pd.Index(map(topic_id, paths), name="topic"))

    @cached_property
    def topic_word(self) -> pd.DataFrame:
        """Each topic's mean word distribution given the true seating, over all words, drawn or not."""
        rows = word_distributions(self.spec, self.documents, self.draw)
        values = np.array([rows[topic_path(name)] for name in self.topics.index])
        return pd.DataFrame(values, self.topics.index, pd.Index(self._vocabulary(), name="word"))

    @cached_property
    def doc_topic(self) -> pd.DataFrame:
        """The share of each document's tokens at each topic."""
        lengths, shares = np.diff(self.documents.offsets), np.zeros((len(self.documents), len(self.topics)))
        rows = np.repeat(np.arange(len(lengths)), lengths)
        np.add.at(shares, (rows, self.topics.index.get_indexer(self.assignments)), 1 / lengths[rows])
        return pd.DataFrame(shares, pd.Index(self.corpus.ids, name="document"), self.topics.index)

    def score(self, fit: Any, min_tokens: int | None = None) -> Recovery:
        """How well a fit of `corpus` recovered the topics and the edges. See `recovery`."""
        return recovery(self, fit, self.corpus, min_tokens)

    def save(self, folder: str | PathLike[str], *, force: bool = False) -> None:
        """Writes `corpus.jsonl`, which `fit` reads, and `truth.json`."""
        draw, documents = self.draw, self.documents
        truth = {
            "format": FORMAT,
            "model": {
                name: getattr(self.spec, name) for name in ("depth", "width", "scaling", "root", "fixed")
            },
            "hyperparameters": self.hyperparameters,
            **{
                name: {topic_id(path): None if value == -np.inf else value for path, value in sticks.items()}
                for name, sticks in (("nu_gumbel", draw.nu_gumbel), ("psi_gumbel", draw.psi_gumbel))
            },
            "n_words": documents.n_words,
            "unigram": None if documents.unigram is None else documents.unigram.tolist(),
            "offsets": documents.offsets.tolist(),
            "words": documents.words.tolist(),
            "topics": self.assignments.tolist(),
            "tables": [[topic_id(path), word, sizes] for (path, word), sizes in draw.tables.items()],
        }
        if "nu" in self.spec.priors:
            truth["nu_prior"] = describe_prior(self.spec.priors["nu"])
        with staged(Path(folder), [CORPUS_FILE, TRUTH_FILE], force) as scratch:
            (scratch / CORPUS_FILE).write_text(
                "".join(json.dumps(record) + "\n" for record in self._records())
            )
            (scratch / TRUTH_FILE).write_text(json.dumps(truth) + "\n")

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> Simulation:
        """What `save` wrote. The priors that the hyperparameters came from are not kept."""
        path = Path(folder) / TRUTH_FILE
        if not path.is_file():
            raise InputError(f"{str(folder)!r} is not a simulation: it has no {TRUTH_FILE}")
        try:
            truth = json.loads(path.read_text(encoding="utf-8"))
            if truth["format"] != FORMAT:
                raise ValueError(f"its format is {truth['format']!r}, not {FORMAT}")
            unigram = None if truth["unigram"] is None else np.array(truth["unigram"])
            documents = Documents(
                np.array(truth["words"]), np.array(truth["offsets"]), truth["n_words"], unigram
            )
            nu, psi = (
                {
                    topic_path(topic): -np.inf if value is None else value
                    for topic, value in truth[name].items()
                }
                for name in ("nu_gumbel", "psi_gumbel")
            )
            topics = list(map(topic_path, truth["topics"]))
            tables = {(topic_path(topic), word): sizes for topic, word, sizes in truth["tables"]}
            priors = {"nu": interpret_prior(truth["nu_prior"])} if "nu_prior" in truth else {}
            spec = ModelSpec(**truth["model"], priors=priors)
            values = spec.held | truth["hyperparameters"]
            draw = Draw(**values, nu_gumbel=nu, psi_gumbel=psi, topics=topics, tables=tables)
            if reason := reference.impossibility(spec, documents, draw):
                raise ValueError(reason)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{str(path)!r} is damaged: {error}") from error
        return cls(spec, documents, draw)

    def __str__(self) -> str:
        hyper = ", ".join(
            f"{name} {' '.join(f'{each:.3g}' for each in np.ravel(value))}"
            for name, value in self.hyperparameters.items()
        )
        counts = len(self.documents), len(self.assignments), len(self.topics)
        size = ", ".join(map(counted, counts, ("document", "token", "topic")))
        return "\n".join([size, hyper, "", format_tree(Tables(self.topics, self.topic_word, self.doc_topic))])

    __repr__ = __str__

    def _vocabulary(self) -> list[str]:
        return [f"w{word}" for word in range(self.documents.n_words)]

    def _records(self) -> list[dict[str, Any]]:
        vocabulary, records = self._vocabulary(), []
        for number, (start, end) in enumerate(pairwise(self.documents.offsets)):
            branches = Counter(topic[:1] for topic in self.draw.topics[start:end] if topic)
            label = topic_id(max(branches, key=branches.__getitem__, default=()))
            tokens = [vocabulary[word] for word in self.documents.words[start:end]]
            records.append({"id": f"d{number}", "label": label, "tokens": tokens})
        return records


def simulate(
    documents: int = 300,
    length: int | Sequence[int] = 100,
    words: int = 1000,
    *,
    depth: int | None = 3,
    width: int | Sequence[int | None] | None = 6,
    scaling: str = "cumulative",
    root: str = "learned",
    fixed: Mapping[str, Any] | None = None,
    priors: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> Simulation:
    """Draws a corpus exactly from the model, on a truncated or an unbounded tree.

    Hyperparameters that are not `fixed` come from their priors. A unigram root follows Zipf's law.

    Args:
        documents: How many.
        length: Tokens in each document, or one number for each.
        words: The size of the vocabulary.
        depth, width, scaling, root, fixed, priors: The model, as in `fit`.
        seed: Decides every draw.

    Example:
        >>> simulate(5, 20, depth=None, width=None).corpus.n_tokens
        100

    References:
        Eshima and Mochihashi (2023), "Scale-Invariant Infinite Hierarchical Topic Model".
    """
    spec = checked_spec(depth, width, scaling, root, fixed, priors)
    documents = require_between("documents", documents, 1, MOST_TOKENS)
    given = length if isinstance(length, list | tuple | np.ndarray) else [length] * documents
    if len(given) != documents:
        raise InputError(
            f"length has {len(given)} entries but documents={documents}; give one, or one for each"
        )
    lengths = [require_count("length", each) for each in given]
    require_between("the tokens in all", sum(lengths), 1, MOST_TOKENS)
    simulator = Simulator(spec, require_count("seed", seed, least=0))
    return Simulation(spec, *simulator.joint(lengths, require_count("words", words)))


# How well a fit recovered the tree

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
