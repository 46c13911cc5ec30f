"""The words and the documents that stand for each topic."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from ihlda_models.spec import require_choice, require_count
from ihlda_ppl.corpus import Corpus
from ihlda_ppl.corpus.values import plain_value
from ihlda_ppl.corpus.words.scan import EXCERPT_LENGTH
from ihlda_ppl.metrics import largest
from ihlda_ppl.results.tables import Tree

RANKINGS = ("probable", "distinctive")
_STANDARD_ERRORS = 2.0


def top_words(fit: Tree, n: int = 10, by: str = "probable") -> pd.DataFrame:
    """As `Fit.top_words`, for any tree, such as a cut one."""
    ranked = _ranked_ids(fit, n, by)
    words = fit.topic_word.columns.to_numpy(object)[ranked]
    return pd.DataFrame(words, fit.topics.index, pd.RangeIndex(1, ranked.shape[1] + 1, name="rank"))


def word_table(fit: Tree, n: int = 10, by: str = "probable") -> pd.DataFrame:
    """`top_words` with one row a word, indexed by topic and rank: word, probability."""
    ranked = _ranked_ids(fit, n, by)
    ranks = range(1, ranked.shape[1] + 1)
    return pd.DataFrame(
        {
            "word": fit.topic_word.columns.to_numpy(object)[ranked].ravel(),
            "probability": np.take_along_axis(fit.topic_word.to_numpy(), ranked, axis=1).ravel(),
        },
        pd.MultiIndex.from_product([fit.topics.index, ranks], names=["topic", "rank"]),
    )


def _ranked_ids(fit: Tree, n: int, by: str) -> np.ndarray:
    n = require_count("the number of words", n)
    require_choice("by", by, RANKINGS)
    topic_word, tokens = fit.topic_word.to_numpy(), fit.topics["tokens"].to_numpy()
    # A topic with every token is the corpus itself, and nothing distinguishes it.
    if by == "probable" or np.count_nonzero(tokens) < 2:
        return np.array([largest(row, n) for row in topic_word])
    overall = tokens @ topic_word / tokens.sum()
    # Words rarer here than overall score 0 or less; they follow, the most probable first.
    return np.array(
        [largest(np.where(row > overall, rel_entr(row, overall), row - 1), n) for row in topic_word]
    )


def ranked_documents(corpus: Corpus, doc_topic: pd.DataFrame, n: int) -> pd.DataFrame:
    """See `Fit.top_documents`."""
    n, shares = require_count("the number of documents", n), doc_topic.to_numpy().T
    lengths = np.diff(corpus.offsets)
    ranked = np.array([largest(_lower_bound(share, lengths), n) for share in shares])
    rows = ranked.ravel()
    columns = {
        "document": [corpus.ids[row] for row in rows],
        "share": np.take_along_axis(shares, ranked, axis=1).ravel(),
        "tokens": lengths[rows],
        **({} if corpus.labels is None else {"label": [corpus.labels[row] for row in rows]}),
        "excerpt": [_marked_if_cut(corpus.excerpts[row]) for row in rows],
    }
    ranks = range(1, ranked.shape[1] + 1)
    return pd.DataFrame(
        columns, pd.MultiIndex.from_product([doc_topic.columns, ranks], names=["topic", "rank"])
    )


def _lower_bound(share: np.ndarray, length: np.ndarray) -> np.ndarray:
    z = _STANDARD_ERRORS
    spread = z * np.sqrt(length * share * np.abs(1 - share) + z**2 / 4)
    return (length * share + z**2 / 2 - spread) / (length + z**2)


def _marked_if_cut(excerpt: str) -> str:
    return excerpt.rstrip() + "…" if len(excerpt) >= EXCERPT_LENGTH else excerpt


# Both as plain JSON values


def topic_records(tree: Tree, corpus: Corpus, words: int = 10, documents: int = 5) -> list[dict[str, Any]]:
    """For programs: `tree_records`, where a topic of the consensus also has its record under `pooled`."""
    records = tree_records(tree, corpus, words, documents)
    return [record | {"pooled": record} for record in records] if "support" in tree.topics else records


def tree_records(tree: Tree, corpus: Corpus, words: int = 10, documents: int = 5) -> list[dict[str, Any]]:
    """One record a topic, in tree order: `id`, the columns of `topics`, `probable_words`,
    `distinctive_words` and `documents`.
    """
    records = {name: {"id": name, **row} for name, row in _rows(tree.topics)}
    lists = {f"{by}_words": word_table(tree, words, by) for by in RANKINGS}
    lists["documents"] = ranked_documents(corpus, tree.doc_topic, documents)
    for key, table in lists.items():
        for (name, _), row in _rows(table):
            records[name].setdefault(key, []).append(row)
    return list(records.values())


def _rows(table: pd.DataFrame) -> list[tuple[Any, dict[str, Any]]]:
    return list(zip(table.index, map(plain_value, table.to_dict("records")), strict=True))
