"""Some of a corpus's documents, chosen by a query, a mask or ids, with nothing left of the others."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import counted, listed, printable
from ihlda_ppl.corpus.data import CorpusData
from ihlda_ppl.corpus.documents import POSITION
from ihlda_ppl.corpus.metadata.expressions import LONGEST_QUERY, matching
from ihlda_ppl.corpus.preparing import prepare
from ihlda_ppl.corpus.tokens import look_up
from ihlda_ppl.corpus.values import as_name, described, plain_value, some_rows
from ihlda_ppl.read_options import ReadOptions, spelt_types


def select(corpus: CorpusData, documents: Any) -> CorpusData:
    """See `Corpus.select`."""
    query = documents if isinstance(documents, str) else None
    columns, is_as_read = _columns(corpus)
    ids = columns[POSITION].index
    keep = ids.isin(_chosen_ids(corpus, documents)) if query is None else matching(query, columns)
    if not keep.any():
        by = "" if query is None else f" by {printable(query, 100)!r}"
        raise InputError(f"no document is selected{by}; `corpus.metadata` shows the values that there are")

    unfiltered = corpus.as_read()
    # A query on columns that were changed in Python would not choose the same from the file.
    origin = _origin(corpus, None if unfiltered and not is_as_read else query, columns, keep)
    if unfiltered:
        scan = unfiltered.scan.of(set(ids[keep]))
        some = prepare(scan, unfiltered.reading.for_a_selection(), corpus.tokenizer, origin)
    else:
        some = replace(_with_own_words(corpus, keep), origin=origin)
    if not is_as_read:
        rows = ids.get_indexer(pd.Index(some.ids))
        labels = corpus.labels and tuple(corpus.labels[d] for d in rows)
        some = replace(
            some, labels=labels, metadata=corpus.metadata.iloc[rows], read_as_text=corpus.read_as_text
        )
    metadata = _with_own_values(some.metadata, slice(None))
    return replace(
        some,
        metadata=metadata,
        read_as_text=tuple(name for name in some.read_as_text if name in metadata),
        origin=some.origin | {"options": _with_own_levels(some.origin["options"], metadata)},
        notes=(*some.notes, f"Selected {keep.sum():,} of {counted(len(keep), 'document')}."),
    )


def _with_own_words(corpus: CorpusData, keep: np.ndarray) -> CorpusData:
    """For a corpus that no longer has its unfiltered tokens, so that words can go but none can return."""
    lengths = np.diff(corpus.offsets)
    words, offsets = corpus.words[np.repeat(keep, lengths)], np.append(0, np.cumsum(lengths[keep]))
    vocabulary = tuple(corpus.vocabulary[word] for word in np.unique(words).tolist())
    words, offsets, _ = look_up(words, offsets, corpus.vocabulary, vocabulary)
    record, known = dict(corpus.preprocessing), set(vocabulary)
    record["phrases"] = [pair for pair in record.get("phrases", ()) if "_".join(pair) in known]
    if vocabulary != corpus.vocabulary:
        record["vocabulary_as_given"] = False
    return CorpusData(
        words=words,
        offsets=offsets,
        vocabulary=vocabulary,
        ids=tuple(compress(corpus.ids, keep)),
        labels=None,
        metadata=corpus.metadata[keep],
        excerpts=tuple(compress(corpus.excerpts, keep)),
        dropped={},
        preprocessing=record,
        unknown=tuple(compress(corpus.unknown, keep)),
        columns=corpus.columns,
        tokenizer=corpus.tokenizer,
    )


def _with_own_values(metadata: pd.DataFrame, rows: Any) -> pd.DataFrame:
    return some_rows(metadata, rows).dropna(axis=1, how="all")


def _with_own_levels(options: dict[str, Any], metadata: pd.DataFrame) -> dict[str, Any]:
    """The levels that the user put in order may name those of the documents that go."""
    types = ReadOptions(column_types=options.get("column_types")).types()
    for name in [name for name, kind in types.items() if isinstance(kind, list)]:
        types[name] = metadata[name].dropna().sort_values().unique().tolist() if name in metadata else []
    return options | ({"column_types": spelt_types(types)} if types else {})


def _origin(
    corpus: CorpusData, query: str | None, columns: dict[str, pd.Series], keep: np.ndarray
) -> dict[str, Any]:
    origin: dict[str, Any] = {"source": None, "options": {}, "selections": []} | corpus.origin
    unfiltered, asked = corpus.as_read(), [*origin["selections"], query]
    # An earlier query may name a document that goes only now.
    told = [None if text and names_others(text, columns, keep) else text for text in asked]
    if unfiltered and None in told and None not in asked:
        positions = by_position(columns[POSITION].to_numpy()[keep], unfiltered.scan.n_in_source)
        told = [*(text for text in told if text and POSITION not in text), positions]
    if corpus.folder is not None:
        origin["saved"] = {"folder": corpus.folder, "after": len(origin["selections"])}
    return origin | {"selections": told, "words_from_selection": unfiltered is not None}


def _columns(corpus: CorpusData) -> tuple[dict[str, pd.Series], bool]:
    """What a query may name, and whether that is still as it was read.

    If so it covers the dropped documents too, which may have words once the cuts are made again.
    """
    metadata, is_as_read = corpus.typed_metadata().set_axis(pd.Index(corpus.ids, name="id")), False
    labels: Sequence[str | None] = corpus.labels or ()
    positions = np.arange(len(corpus))
    if unfiltered := corpus.as_read():
        scan, whole = unfiltered.scan, unfiltered.scan.metadata
        rows = whole.index.get_indexer(pd.Index(corpus.ids))
        then, now = (
            described(_with_own_values(whole, rows)),
            described(_with_own_values(metadata, slice(None))),
        )
        is_as_read = then == now and [scan.labels[d] for d in rows] == list(labels or [None] * len(rows))
        positions = scan.positions if is_as_read else scan.positions[rows]
        if is_as_read:
            metadata, labels = whole, scan.labels if any(scan.labels) else ()
    columns, index = {}, metadata.index
    for role, values in (("id", tuple(index)), ("label", labels)):
        # The ids and the labels also go by the names of the columns that they were read from.
        for name in (role, corpus.columns.get(f"{role}_column") or role) if values else ():
            columns[name] = pd.Series(values, index, name=name)
    columns |= {str(name): column for name, column in metadata.items()}
    return columns | {POSITION: pd.Series(positions, index)}, is_as_read


def _chosen_ids(corpus: CorpusData, documents: Any) -> list[str]:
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
        return list(compress(corpus.ids, values.astype("boolean").fillna(False)))
    wanted, names = dict.fromkeys(map(as_name, values)), (*corpus.ids, *corpus.dropped)
    sources = [name.rpartition("#")[0] for name in names] if corpus.preprocessing.get("split") else names
    known = {*names, *sources}
    if unknown := [name for name in wanted if name not in known]:
        raise InputError(f"no document has the id {listed(unknown)}; ids look like {listed(corpus.ids[:2])}")
    return [name for name, source in zip(names, sources, strict=True) if name in wanted or source in wanted]


_TEXT = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_VALUE = re.compile(
    r"`[^`]*+`|\.between\([^)]*+\)|"
    r"(?P<above>[<>]=?\s*+-?)?(?P<part>\.(?:contains|startswith|endswith)\(\s*+r?)?"
    rf"(?P<value>{_TEXT}|\b\d[\w.]*+)(?=(?P<below>\s*+[<>])?)"
)


def names_others(query: str, columns: Mapping[str, pd.Series], keep: np.ndarray) -> bool:
    """Whether it quotes a text that no kept document has, or a number that only the others have."""
    used = [column for name, column in columns.items() if name in query]
    kept, others = (
        {_key(value) for column in used for value in column[rows].tolist()} for rows in (keep, ~keep)
    )
    for value, is_part in _named_values(query):
        key = _key(value)
        is_kept = key in kept or (is_part and any(str(key) in str(text) for text in kept))
        if not is_kept and (isinstance(value, str) or key in others - {0, 1}):
            return True
    return False


def _named_values(query: str) -> Iterator[tuple[Any, bool]]:
    """Each value, and whether it is sought as part of a text. A limit on a number or a date names nobody."""
    for match in _VALUE.finditer(query):
        if (text := match["value"]) and not ((match["above"] or match["below"]) and re.match(r"\W?\d", text)):
            with suppress(SyntaxError, ValueError):
                text = ast.literal_eval(text)
            yield text, bool(match["part"])


def _key(value: Any) -> Any:
    value = plain_value(value)
    return value if isinstance(value, int | float) else str(value).casefold()


def by_position(kept: np.ndarray, n_documents: int) -> str | None:
    """The query that keeps the documents at these places in the source, unless it is too long."""
    others = np.setdiff1d(np.arange(n_documents), kept)
    query = min(f"{POSITION} in {kept.tolist()}", f"{POSITION} not in {others.tolist()}", key=len)
    return query if len(query) <= LONGEST_QUERY else None
