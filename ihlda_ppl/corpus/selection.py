"""Some of a corpus's documents, chosen by a query, a mask or ids."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import counted, listed, printable
from ihlda_ppl.corpus.data import CorpusData
from ihlda_ppl.corpus.metadata import as_name
from ihlda_ppl.corpus.queries import matching


def select(corpus: CorpusData, documents: Any) -> CorpusData:
    """See `Corpus.select`."""
    query = documents if isinstance(documents, str) else None
    keep = _mask(corpus, documents) if query is None else matching(query, _columns(corpus))
    by = "" if query is None else f" by {printable(query, 100)!r}"
    if not keep.any():
        raise InputError(f"no document is selected{by}; `corpus.metadata` shows the values that there are")
    lengths = np.diff(corpus.offsets)
    origin: dict[str, Any] = {"source": None, "options": {}, "selections": []} | corpus.origin
    return replace(
        corpus,
        words=corpus.words[np.repeat(keep, lengths)],
        offsets=np.append(0, np.cumsum(lengths[keep])),
        ids=tuple(compress(corpus.ids, keep)),
        labels=corpus.labels and tuple(compress(corpus.labels, keep)),
        metadata=corpus.metadata[keep],
        excerpts=tuple(compress(corpus.excerpts, keep)),
        unknown=tuple(compress(corpus.unknown, keep)),
        notes=(*corpus.notes, f"Selected {keep.sum():,} of {counted(len(corpus), 'document')}{by}."),
        origin=origin | {"selections": [*corpus.origin.get("selections", ()), query]},
    )


def _columns(corpus: CorpusData) -> dict[str, pd.Series]:
    """The ids and the labels also go by the names of the columns that they were read from."""
    columns = {}
    for role, values in (("id", corpus.ids), ("label", corpus.labels)):
        for name in (role, corpus.columns.get(f"{role}_column") or role) if values else ():
            columns[name] = pd.Series(values, corpus.metadata.index, name=name)
    return columns | {str(name): column for name, column in corpus.metadata.items()}


def _mask(corpus: CorpusData, documents: Any) -> np.ndarray:
    if not isinstance(documents, Iterable) or getattr(documents, "ndim", 1) != 1:
        raise InputError(f"select takes a query, a mask or a list of ids, not {type(documents).__name__}")
    if (
        isinstance(documents, pd.Series)
        and len(documents) == len(corpus)
        and set(documents.index) == set(corpus.ids)
    ):
        documents = documents.loc[list(corpus.ids)]
    values = pd.Series(list(documents), dtype=object)
    if pd.api.types.infer_dtype(values) == "boolean":
        if len(values) != len(corpus):
            raise InputError(f"the mask has {len(values):,} values for {counted(len(corpus), 'document')}")
        return values.astype("boolean").fillna(False).to_numpy(bool)
    wanted = dict.fromkeys(map(as_name, values))
    is_split = corpus.preprocessing.get("split") and "source" in corpus.metadata
    sources = corpus.metadata["source"].tolist() if is_split else corpus.ids
    known = {*corpus.ids, *sources, *corpus.dropped}
    if unknown := [name for name in wanted if name not in known]:
        raise InputError(f"no document has the id {listed(unknown)}; ids look like {listed(corpus.ids[:2])}")
    return np.array(
        [name in wanted or source in wanted for name, source in zip(corpus.ids, sources, strict=True)]
    )
