"""Which reader a source needs."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path, PurePath
from typing import Any

import pandas as pd

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import listed
from ihlda_ppl.corpus.documents import Document, Reading, Table
from ihlda_ppl.corpus.reading import counts
from ihlda_ppl.corpus.reading.files import decode, explained_errors, read_bytes
from ihlda_ppl.corpus.reading.folders import (
    OFFICE_SUFFIX,
    Collection,
    is_text,
    open_folder,
    open_tar,
    open_zip,
    read_collection,
    read_files,
)
from ihlda_ppl.corpus.reading.objects import (
    json_values,
    read_frame,
    read_json,
    read_object,
    refuse_columns,
    unwrap,
)
from ihlda_ppl.corpus.reading.plain_text import find_format, is_chat, read_articles, read_chat, read_mallet
from ihlda_ppl.corpus.reading.records import flattened, read_table
from ihlda_ppl.corpus.reading.tables import frame_table, read_delimited, read_parquet, read_stata
from ihlda_ppl.read_options import FORMATS, spelled

TABLE_SUFFIXES = {f".{name}": name for name in ("csv", "tsv", "xlsx", "parquet", "dta", "json", "jsonl")}
TABLE_SUFFIXES |= {".tab": "tsv", ".xlsm": "xlsx", ".pq": "parquet", ".ndjson": "jsonl"}
PLAIN_SUFFIXES = ("", ".txt", ".text", ".dat", ".cor")
_SUFFIXES = TABLE_SUFFIXES | {f".{name}": name for name in ("zip", "tar", "ldac", "uci", "mtx")}
_SUFFIXES |= {".tgz": "tar", ".lda-c": "ldac", ".mm": "mtx"}
_COUNT_READERS = {"ldac": counts.read_ldac, "uci": counts.read_uci, "mtx": counts.read_matrix_market}


def read_documents(source: Any, reading: Reading) -> Iterable[Document]:
    if not isinstance(source, str | PathLike):
        return read_object(source, reading)
    path = existing_path(source)
    if path.is_dir():
        return _read_collection(open_folder(path, reading), reading)
    asked = reading.options.format
    if asked is None and OFFICE_SUFFIX.search(path.name):
        return read_files([path], reading)
    format = _SUFFIXES.get(suffix(path)) if asked in (None, "counts") else asked
    if format is None and suffix(path) not in PLAIN_SUFFIXES:
        raise InputError(
            f"cannot read {suffix(path)} files such as {path}; save it as CSV, xlsx or text, "
            f"or set {spelled('format')} to one of {', '.join(FORMATS)}"
        )
    data = read_bytes(path, reading)
    if format in ("zip", "tar"):
        return _read_collection((open_zip if format == "zip" else open_tar)(data, path, reading), reading)
    return _read_file(data, path, format, reading)


def existing_path(source: str | PathLike) -> Path:
    text = str(source)
    try:
        if text and (path := Path(source).expanduser()).exists():
            return path
    except (OSError, RuntimeError):  # too long for a path, or no such user
        pass
    if re.match(r"\w+://", text):
        raise InputError(f"nothing is downloaded: save {listed([text])} to a file first")
    if isinstance(source, str) and len(text.split()) != 1 and not re.search(r"\.\w{2,7}$", text):
        raise InputError(f"no such file or folder: {listed([text])}; give texts as a list, even a single one")
    raise InputError(f"no such file or folder: {text[:300]!r}")


def suffix(path: PurePath) -> str:
    return PurePath(re.sub(r"\.(gz|bz2|xz)$", "", path.name.lower())).suffix


def _read_collection(collection: Collection, reading: Reading) -> Iterator[Document]:
    """Text files, one document each, or else a single table or the parts of a Parquet table."""
    tables = [name for name in collection.names if suffix(name) in TABLE_SUFFIXES]
    texts = [name for name in collection.names if is_text(name) and not (tables and name.name[0] == "_")]
    # One PDF beside a table is its codebook.
    n_texts = 0 if tables and len(texts) == 1 and OFFICE_SUFFIX.search(texts[0].name) else len(texts)
    formats, path = {TABLE_SUFFIXES.get(name.suffix.lower()) for name in tables}, collection.path
    with explained_errors(path):
        if formats == {"parquet"} and not n_texts:
            parts = ((name, collection.read(name, False)) for name in tables)
            yield from read_frame(read_parquet(parts, path, reading), str(path), reading)
        elif len(tables) == 1 and not n_texts and None not in formats:
            yield from _read_file(collection.read(tables[0], False), path / tables[0], formats.pop(), reading)
        elif tables and n_texts <= 1:
            raise InputError(f"{path} holds the tables {listed(tables, 3)}; give the path of one")
        elif (
            n_texts == 1
            and suffix(texts[0]) == ".txt"
            and is_chat((data := collection.read(texts[0], False))[:9999].decode(errors="ignore"))
        ):
            yield from _read_file(
                data, path / texts[0], None, reading
            )  # a chat comes zipped with its pictures
        else:
            refuse_columns(f"{path}, a collection of text files,", reading)
            yield from read_collection(collection, reading)


def _table(data: bytes, path: Path, format: str | None, reading: Reading) -> Table | pd.DataFrame | str:
    """The table in a file of a binary format, or the text of any other."""
    if format == "parquet":
        return read_parquet([(PurePath(), data)], path, reading)
    if format == "dta":
        return read_stata(data, path, reading)
    if format == "xlsx":
        from ihlda_ppl.corpus.reading.workbooks import read_workbook  # openpyxl is slow to import

        return read_workbook(data, path, reading)
    return decode(data, str(path), reading)


def _read_file(data: bytes, path: Path, format: str | None, reading: Reading) -> Iterable[Document]:
    if not isinstance(text := _table(data, path, format, reading), str):
        return read_table(text, reading) if isinstance(text, Table) else read_frame(text, str(path), reading)
    if not text.strip():
        raise InputError(f"{path} has no documents")
    format = format or find_format(text, path, reading)
    if format in ("csv", "tsv"):
        return read_table(read_delimited(text, str(path), "," if format == "csv" else "\t", reading), reading)
    if format in ("chat", "articles"):
        return read_table((read_chat if format == "chat" else read_articles)(text, str(path)), reading)
    if format in ("json", "jsonl"):
        return read_json(text, path, reading, one_a_line=format == "jsonl")
    refuse_columns(f"{path}, read as {format},", reading)
    if format in _COUNT_READERS:
        return _COUNT_READERS[format](text, path, reading)
    if format == "mallet":
        return read_mallet(text)
    return (Document(line) for line in text.rstrip().split("\n"))


def read_side_table(source: Any, reading: Reading) -> Table:
    """A table that goes with a corpus or a run, such as the documents' metadata or the topics' names."""
    name = "the table"
    if isinstance(source, str | PathLike):
        name, path = str(source), existing_path(source)
        format = "tsv" if suffix(path) in PLAIN_SUFFIXES else TABLE_SUFFIXES.get(suffix(path))
        if path.is_dir() or format is None:
            raise InputError(f"cannot read a table from {path}; save it as CSV, xlsx, Parquet, Stata or JSON")
        source = _table(read_bytes(path, reading), path, format, reading)
        if format in ("csv", "tsv"):
            source = read_delimited(str(source), name, "," if format == "csv" else "\t", reading)
        elif isinstance(source, str):
            values = [value for value, _ in json_values(source, path)]
            source = unwrap(values[0], path, reading) if len(values) == 1 and format == "json" else values
    if isinstance(source, Table):
        return source
    frame = _as_frame(source)
    is_numbered = frame.index.names == [None] and frame.index.equals(pd.RangeIndex(len(frame)))
    if not is_numbered and not set(frame.index.names) <= set(frame.columns):
        frame = frame.reset_index(allow_duplicates=True)
    if frame.empty:
        raise InputError(f"{name} has no rows")
    table = frame_table(frame, name)
    return replace(table, rows=flattened(table.rows, name))


def _as_frame(source: Any) -> pd.DataFrame:
    if hasattr(source, "to_pandas"):
        source = source.to_pandas()
    try:
        if isinstance(source, Mapping) and all(isinstance(row, Mapping) for row in source.values()):
            return pd.DataFrame.from_dict(dict(source), orient="index")
        if isinstance(source, pd.DataFrame | pd.Series | Mapping | list):
            return pd.DataFrame(source, dtype=object if isinstance(source, list) else None)
    except (ValueError, TypeError) as error:
        raise InputError("the columns of the table are not lists of one length") from error
    raise InputError(f"a table must be a file or a DataFrame, not {type(source).__name__}")
