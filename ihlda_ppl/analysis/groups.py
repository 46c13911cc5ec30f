"""How much of each topic there is in each group of documents."""

import numpy as np
import pandas as pd
from scipy import sparse

from ihlda_models.errors import InputError
from ihlda_models.spec import require_count
from ihlda_ppl._util.text import listed
from ihlda_ppl.corpus import Corpus
from ihlda_ppl.results.merging import cut_if_asked
from ihlda_ppl.results.result import Result


def prevalence(
    fit: Result,
    column: str = "label",
    level: int | None = None,
    min_tokens: int | None = None,
    bins: int | None = None,
) -> pd.DataFrame:
    """The mean of `doc_topic` over the documents with each value of a column: values × topics.

    Rows sum to 1. Documents with no value form a last row, and one with a list of values counts under each.

    Args:
        column: A metadata column, or the label (as `"label"`, or by its column's name).
        level, min_tokens: Merge topics first, as in `cut`. `level=2` compares whole top branches.
        bins: Group a numeric column into this many intervals of equal width.
    """
    values = _column(fit.corpus, column)
    if values.dtype == object:
        values = values.map(lambda value: str(value) if isinstance(value, dict) else value).explode()
        values = values.map(lambda value: str(value) if isinstance(value, list | dict) else value)
        values = values[~pd.MultiIndex.from_arrays([values.index, pd.factorize(values)[0]]).duplicated()]
    if bins is not None:
        if not pd.api.types.is_numeric_dtype(values) or values.isna().all():
            raise InputError(f"bins needs a column of numbers, and {column!r} is not one")
        values = pd.cut(values.astype(float), require_count("bins", bins))
    try:
        groups, names = pd.factorize(values, sort=True, use_na_sentinel=False)
    except TypeError:  # values of kinds that cannot be ordered
        groups, names = pd.factorize(values, use_na_sentinel=False)

    doc_topic = cut_if_asked(fit, level, min_tokens).doc_topic
    means = sparse.csr_array(
        (1 / np.bincount(groups)[groups], (groups, values.index)), shape=(len(names), len(doc_topic))
    )
    return pd.DataFrame(means @ doc_topic.to_numpy(), pd.Index(names, name=column), doc_topic.columns)


def _column(corpus: Corpus, column: str) -> pd.Series:
    """The values, indexed by document position."""
    columns = {name: values.reset_index(drop=True) for name, values in corpus.metadata.items()}
    if corpus.labels is not None:
        for name in ("label", corpus.columns.get("label_column") or "label"):
            columns.setdefault(name, pd.Series(corpus.labels))
    if not isinstance(column, str) or column not in columns:
        choices = f"choose from {listed(columns)}" if columns else "the corpus has no labels or metadata"
        raise InputError(f"there is no column {column!r}; {choices}")
    return columns[column]
