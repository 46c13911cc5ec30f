"""The three tables that describe one state."""

from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from ihlda_inference.readout.estimates import OccupiedTree
from ihlda_models.spec import ModelSpec
from ihlda_models.tree import topic_id, topic_path
from ihlda_ppl.corpus import Corpus

MUCH_AT_DEEPEST_LEVEL = 0.5
MUCH_IN_LAST_CHILDREN = 0.1


class Tree(Protocol):
    """Whatever has the three tables: a fit, one chain's state, a cut tree, or a pooled one."""

    @property
    def topics(self) -> pd.DataFrame: ...

    @property
    def topic_word(self) -> pd.DataFrame: ...

    @property
    def doc_topic(self) -> pd.DataFrame: ...


class Tables(NamedTuple):
    """The topics in tree order, p(word | topic) and p(topic | document)."""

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


def truncation_notes(spec: ModelSpec, topics: pd.DataFrame) -> list[str]:
    """Says where a cap, not the data, set the size of the tree."""
    notes, total = [], topics["tokens"].sum()
    if spec.is_truncated and 1 < len(topics) == spec.tree.size:
        notes.append(
            f"All {len(topics):,} topics that depth and width allow are occupied: the caps, not the data, "
            "set the size of this tree."
        )
    deepest = topics["tokens"][topics["level"] == spec.depth].sum() / total
    if spec.depth != 1 and deepest > MUCH_AT_DEEPEST_LEVEL:
        notes.append(
            f"The deepest level holds {deepest:.0%} of the tokens: the cap of {spec.depth} levels, "
            "not the data, set the depth. Raise depth for finer topics."
        )
    paths = [topic_path(name) for name in topics.index]
    for level in range(2, topics["level"].max() + 1):
        width = spec.width_below(level - 1)
        is_last = [len(path) == level - 1 and path[-1] + 1 == width for path in paths]
        share = topics["subtree_tokens"][is_last].sum() / total
        if share > MUCH_IN_LAST_CHILDREN:
            notes.append(
                f"Last children at level {level} hold {share:.0%} of the tokens: the cap of {width}, "
                "not the data, set the width there. Raise width for more topics."
            )
    return notes
