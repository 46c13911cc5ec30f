"""How much of each topic there is in each group of documents."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import listed
from ihlda_ppl.analysis.bins import Bins, binned
from ihlda_ppl.analysis.columns import columns_of, require_column
from ihlda_ppl.analysis.labelled import Prevalence, labels_of
from ihlda_ppl.analysis.shares import merged_topics
from ihlda_ppl.corpus import Corpus
from ihlda_ppl.corpus.values import type_of
from ihlda_ppl.results.tables import Tree


def group_means(
    corpus: Corpus,
    tree: Tree,
    column: str | Sequence[str],
    level: int | None = None,
    min_tokens: int | None = None,
    bins: Bins | Mapping[str, Bins] | None = None,
) -> pd.DataFrame:
    """`Fit.prevalence` in any tree of these documents."""
    available = columns_of(corpus)
    names = list(column) if isinstance(column, list | tuple) else [column]
    columns = pd.DataFrame({values.name: values for values in (require_column(available, n) for n in names)})
    if not names or columns.shape[1] < len(names):
        raise InputError(f"column must name one column, or several different ones; got {column!r}")
    labels = {}
    for name, wanted in _bins_by_column(columns, bins).items():
        columns[name], labels[name] = binned(require_column(columns, name), wanted)
    documents, groups, index = _group(columns)

    members, kinds = merged_topics(tree.topics, level, min_tokens)
    doc_topic = tree.doc_topic.to_numpy()
    means = sparse.csr_array(
        (1 / np.bincount(groups)[groups], (groups, documents)), (len(index), len(doc_topic))
    )
    table = Prevalence(means @ doc_topic @ members.to_numpy(), index, members.columns)
    table.attrs.update(labels_of(tree.topics, kinds), bins=labels)
    return table


def _bins_by_column(columns: pd.DataFrame, bins: Any) -> Mapping[str, Bins]:
    if bins is None or isinstance(bins, Mapping):
        return bins or {}
    ordered = [str(name) for name, values in columns.items() if type_of(values) in ("number", "date")]
    if len(ordered) > 1:
        raise InputError(f"bins could apply to any of {listed(ordered)}; give it as {{{ordered[0]!r}: ...}}")
    return {(ordered or list(columns))[0]: bins}


def _group(columns: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, pd.Index]:
    """The document and the group of each membership, and the groups' values."""
    codes, levels = None, []
    for name, values in columns.items():
        values = one_value_a_row(values)
        try:
            numbers, distinct = pd.factorize(values, sort=True, use_na_sentinel=False)
        except TypeError:  # values of kinds that cannot be ordered
            numbers, distinct = pd.factorize(values, use_na_sentinel=False)
        part = pd.DataFrame({name: numbers}, values.index)
        codes = part if codes is None else codes.join(part)
        levels.append(pd.Index(distinct, name=name))
    assert codes is not None
    combinations, groups = np.unique(codes.to_numpy(), axis=0, return_inverse=True)
    rows = [level[numbers] for level, numbers in zip(levels, combinations.T, strict=True)]
    return codes.index.to_numpy(), groups, rows[0] if len(rows) == 1 else pd.MultiIndex.from_arrays(rows)


def one_value_a_row(values: pd.Series) -> pd.Series:
    """A document with a list of values gets a row for each."""
    if values.dtype != object:
        return values
    values = values.map(lambda value: str(value) if isinstance(value, dict) else value).explode()
    values = values.map(lambda value: str(value) if isinstance(value, list | dict) else value)
    return values[~pd.MultiIndex.from_arrays([values.index, pd.factorize(values)[0]]).duplicated()]
