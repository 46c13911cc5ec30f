"""The tree as plain JSON values."""

from typing import Any

import pandas as pd

from ihlda_ppl.corpus import Corpus
from ihlda_ppl.corpus.metadata import plain_value
from ihlda_ppl.results.merging import merged, nearest_kept
from ihlda_ppl.results.result import Result
from ihlda_ppl.results.tables import Tree
from ihlda_ppl.views.documents import ranked_documents
from ihlda_ppl.views.words import RANKINGS, word_table


def topic_records(
    fit: Result,
    words: int = 10,
    documents: int = 5,
    level: int | None = None,
    min_tokens: int | None = None,
) -> list[dict[str, Any]]:
    """The records of the best chain's final state, each with the pooled tree's record under `pooled`.

    `level` and `min_tokens` first merge topics, as in `cut`.
    """
    final: Tree = fit
    pooled: Tree = fit.pooled()
    if level is not None or min_tokens is not None:
        owners = nearest_kept(fit.topics, level, min_tokens)  # one choice for both, so that their rows agree
        final, pooled = merged(final, owners), merged(pooled, owners)
    pairs = zip(*(tree_records(tree, fit.corpus, words, documents) for tree in (final, pooled)), strict=True)
    return [record | {"pooled": pooled_record} for record, pooled_record in pairs]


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
