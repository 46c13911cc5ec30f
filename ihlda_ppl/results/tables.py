"""The three tables that describe one state."""

from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from ihlda_inference.readout.compact import OccupiedTree
from ihlda_models.tree import topic_id
from ihlda_ppl.corpus import Corpus


class Tree(Protocol):
    """Whatever has the three tables: a fit, one chain's state, or a cut tree."""

    @property
    def topics(self) -> pd.DataFrame: ...

    @property
    def topic_word(self) -> pd.DataFrame: ...

    @property
    def doc_topic(self) -> pd.DataFrame: ...


class Tables(NamedTuple):
    """The topics in tree order, p(word | topic) and p(topic | document).

    >>> topics, topic_word, doc_topic = fit.tables()
    >>> len(topics) == len(topic_word) == doc_topic.shape[1]
    True
    """

    topics: pd.DataFrame
    topic_word: pd.DataFrame
    doc_topic: pd.DataFrame


def topics_table(tree: OccupiedTree) -> pd.DataFrame:
    nodes, ids = tree.nodes, [topic_id(path) for path in tree.paths]
    columns = {
        "parent": [ids[parent] if parent >= 0 else None for parent in tree.parents],
        "level": nodes["level"],
        "tokens": nodes["tokens"],
        "subtree_tokens": nodes["subtree_tokens"],
        "share": nodes["tokens"] / nodes["tokens"].sum(),
        "nu": np.exp(nodes["log_nu"]),
        "phi": np.exp(nodes["log_phi"]),
        "pi": np.exp(nodes["log_nu"] + nodes["log_r"] + nodes["log_length"]),
    }
    return pd.DataFrame(columns, index=pd.Index(ids, name="topic"))


def make_tables(tree: OccupiedTree, corpus: Corpus) -> Tables:
    topics = topics_table(tree)
    return Tables(
        topics,
        pd.DataFrame(tree.topic_word(), topics.index, pd.Index(corpus.vocabulary, name="word"), copy=False),
        pd.DataFrame(tree.doc_topic(), pd.Index(corpus.ids, name="document"), topics.index, copy=False),
    )
