"""How much of each topic there is in each group of documents."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import listed, printable
from ihlda_ppl.analysis.columns import Bins, binned, columns_of, require_column
from ihlda_ppl.corpus import Corpus
from ihlda_ppl.corpus.values import type_of
from ihlda_ppl.results.tables import Tree, nearest_kept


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


# What a column of shares stands for once topics have been merged

OWN, SUBTREE, PARTIAL = "own", "subtree", "own and merged"


def merged_topics(
    topics: pd.DataFrame, level: int | None, min_tokens: int | None
) -> tuple[pd.DataFrame, pd.Series]:
    """Which topics each kept one adds up, as in `cut` (topics × kept, 0 or 1), and the kind of its share."""
    kept, groups = np.unique(nearest_kept(topics, level, min_tokens), return_inverse=True)
    left = topics.iloc[kept]
    members = pd.DataFrame(np.equal.outer(groups, range(len(kept))), topics.index, left.index, dtype=float)
    took_in, is_parent = members.sum() > 1, left.index.isin(left["parent"])
    kinds = np.select([took_in & is_parent, took_in | (left["level"] == level)], [PARTIAL, SUBTREE], OWN)
    return members, pd.Series(kinds, left.index)


def kinds_in_words(kinds: dict[str, str]) -> str:
    """Says which shares are whose.

    >>> kinds_in_words({"root": "own", "T1": "subtree", "T2": "subtree"})
    "Each share is that of the topic's whole subtree; for root, the topic's own, without its subtopics."
    """
    meanings = {
        OWN: "the topic's own, without its subtopics",
        SUBTREE: "that of the topic's whole subtree",
        PARTIAL: "the topic's own, with its small subtopics merged in",
    }
    groups = [[topic for topic, kind in kinds.items() if kind == wanted] for wanted in reversed(meanings)]
    usual, *others = sorted(filter(None, groups), key=len, reverse=True)
    exceptions = [f"for {', '.join(topics)}, {meanings[kinds[topics[0]]]}" for topics in others]
    return "; ".join([f"Each share is {meanings[kinds[usual[0]]]}", *exceptions]) + "."


# The table that `prevalence` and `transform` return

LONGEST_NAME = 30


def labels_of(topics: pd.DataFrame, kinds: pd.Series) -> dict[str, Any]:
    """The `attrs` that say what the columns are."""
    names = topics["name"][kinds.index].dropna().to_dict() if "name" in topics else {}
    return {"shares": kinds.to_dict(), "names": names, "pooled": "support" in topics}


class Prevalence(pd.DataFrame):
    """A DataFrame that prints and plots with readable bins, and says what its columns are.

    Its index and columns stay as programs need them: intervals, and bare topic ids.
    """

    @property
    def _constructor(self) -> type["Prevalence"]:
        return Prevalence

    def labelled(self) -> pd.DataFrame:
        """A plain table with the labels that are printed: "1900–1949" for a bin, "T1 War" for a topic."""
        names = self.attrs.get("names", {})
        return self._with_bin_labels().rename(
            columns={topic: f"{topic} {printable(name, LONGEST_NAME)}" for topic, name in names.items()}
        )

    def caption(self) -> str:
        """What the columns are; nothing, if they are no longer topics."""
        kinds = {topic: kind for topic, kind in self.attrs.get("shares", {}).items() if topic in self.columns}
        if not kinds:
            return ""
        state = "Pooled over the draws" if self.attrs["pooled"] else "From the final state of one chain"
        return f"{state}. {kinds_in_words(kinds)}"

    def _with_bin_labels(self) -> pd.DataFrame:
        table = pd.DataFrame(self)
        for column, labels in self.attrs.get("bins", {}).items():
            if labels and column in table.index.names:
                table = table.rename(lambda value, to=labels: to.get(str(value), value), level=column)
        return table

    @property
    def plot(self) -> Any:
        return self._with_bin_labels().plot

    def __repr__(self) -> str:
        table = self.labelled().rename(lambda value: printable(value) if isinstance(value, str) else value)
        return f"{table!r}\n{self.caption()}".rstrip()

    def _repr_html_(self) -> str | None:
        table = self.labelled()._repr_html_()
        return table and f'<div class="tex2jax_ignore mathjax_ignore">{table}{escape(self.caption())}</div>'
