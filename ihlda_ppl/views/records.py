"""The tree as plain JSON values."""

from typing import Any

import pandas as pd

from ihlda_ppl.corpus.metadata import plain_value
from ihlda_ppl.results.merging import cut_if_asked
from ihlda_ppl.results.result import Result
from ihlda_ppl.views.documents import top_documents
from ihlda_ppl.views.words import RANKINGS, word_table


def topic_records(
    fit: Result, words: int = 10, documents: int = 5, level: int | None = None, min_tokens: int | None = None
) -> list[dict[str, Any]]:
    """One record a topic, in tree order: `id`, the columns of `fit.topics`, `probable_words`,
    `distinctive_words` and `documents`. `level` and `min_tokens` first merge topics, as in `cut`.
    """
    tables = cut_if_asked(fit, level, min_tokens)
    records = {name: {"id": name, **row} for name, row in _rows(tables.topics)}
    lists = {f"{by}_words": word_table(tables, words, by) for by in RANKINGS}
    lists["documents"] = top_documents(fit, documents, level, min_tokens)
    for key, table in lists.items():
        for (name, _), row in _rows(table):
            records[name].setdefault(key, []).append(row)
    return list(records.values())


def _rows(table: pd.DataFrame) -> list[tuple[Any, dict[str, Any]]]:
    return list(zip(table.index, map(plain_value, table.to_dict("records")), strict=True))
