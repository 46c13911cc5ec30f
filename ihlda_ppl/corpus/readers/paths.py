"""Which reader a path needs."""

import re
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path, PurePath

import pandas as pd

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import listed
from ihlda_ppl.corpus.documents import Document, Reading
from ihlda_ppl.corpus.options import FORMATS, spelled
from ihlda_ppl.corpus.readers.archives import checked_zip, open_tar, open_zip
from ihlda_ppl.corpus.readers.counts import count_format, read_ldac, read_uci
from ihlda_ppl.corpus.readers.delimited import has_table_header, read_delimited
from ihlda_ppl.corpus.readers.files import decode, explained_errors, read_bytes
from ihlda_ppl.corpus.readers.folders import Collection, is_text, open_folder, read_collection
from ihlda_ppl.corpus.readers.json_files import read_json
from ihlda_ppl.corpus.readers.objects import read_frame, refuse_columns
from ihlda_ppl.corpus.readers.records import Table, read_table

_TABLE_SUFFIXES = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
}
_SUFFIXES = _TABLE_SUFFIXES | {
    ".zip": "zip",
    ".tar": "tar",
    ".tgz": "tar",
    ".ldac": "ldac",
    ".lda-c": "ldac",
    ".uci": "uci",
}
_TABLE_FORMATS = ("csv", "tsv", "xlsx", "parquet")
_PLAIN_SUFFIXES = ("", ".txt", ".text", ".dat", ".cor")


def read_path(source: str | PathLike, reading: Reading) -> Iterable[Document]:
    path = existing_path(source)
    if path.is_dir():
        return _read_collection(open_folder(path, reading), reading)
    format = reading.options.format or _SUFFIXES.get(_suffix(path))
    if format is None and _suffix(path) not in _PLAIN_SUFFIXES:
        raise InputError(
            f"cannot read {_suffix(path)} files such as {path}; save it as CSV, xlsx or text, "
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


def _suffix(path: PurePath) -> str:
    return PurePath(re.sub(r"\.(gz|bz2|xz)$", "", path.name.lower())).suffix


def _read_collection(collection: Collection, reading: Reading) -> Iterator[Document]:
    """Text files, one document each, or else a single table that was packed to be sent."""
    tables = [name for name in collection.names if _suffix(name) in _TABLE_SUFFIXES]
    n_texts = sum(map(is_text, collection.names))
    with explained_errors(collection.path):
        if len(tables) == 1 and not n_texts and _suffix(tables[0]) == tables[0].suffix.lower():
            data = collection.read(tables[0], False)
            yield from _read_file(
                data, collection.path / tables[0], _TABLE_SUFFIXES[_suffix(tables[0])], reading
            )
        elif tables and n_texts <= 1:
            raise InputError(f"{collection.path} holds the tables {listed(tables, 3)}; give the path of one")
        else:
            refuse_columns(f"{collection.path}, a collection of text files,", reading)
            yield from read_collection(collection, reading)


def read_table_file(source: str | PathLike, reading: Reading) -> Table | pd.DataFrame:
    """A file that holds a table of anything, not of documents."""
    path = existing_path(source)
    format = _TABLE_SUFFIXES.get(_suffix(path), "tsv" if _suffix(path) in _PLAIN_SUFFIXES else None)
    if path.is_dir() or format not in _TABLE_FORMATS:
        raise InputError(f"cannot read a table from {path}; save it as CSV, TSV, xlsx or Parquet")
    return _table(read_bytes(path, reading), path, format, reading)


def _table(data: bytes, path: Path, format: str, reading: Reading) -> Table | pd.DataFrame:
    if format == "parquet":
        from ihlda_ppl.corpus.readers.parquet import read_parquet

        return read_parquet(data, path, reading)
    if format == "xlsx":
        from ihlda_ppl.corpus.readers.workbooks import read_workbook

        checked_zip(data, path, reading)  # a workbook is a zip archive, under the same limits
        return read_workbook(data, str(path), reading)
    return read_delimited(
        decode(data, str(path), reading), str(path), "," if format == "csv" else "\t", reading
    )


def _read_file(data: bytes, path: Path, format: str | None, reading: Reading) -> Iterable[Document]:
    if format in ("parquet", "xlsx"):
        table = _table(data, path, format, reading)
        return (
            read_table(table, reading) if isinstance(table, Table) else read_frame(table, str(path), reading)
        )

    text = decode(data, str(path), reading)
    if not text or text.isspace():
        raise InputError(f"{path} has no documents")
    format = format or _plain_text_format(text, reading)
    if format in ("csv", "tsv"):
        return read_table(read_delimited(text, str(path), "," if format == "csv" else "\t", reading), reading)
    if format in ("json", "jsonl"):
        return read_json(text, path, reading, one_a_line=format == "jsonl")
    refuse_columns(f"{path}, read as {format},", reading)
    if format == "lines":
        return (Document(line) for line in text.rstrip().split("\n"))
    return (read_ldac if format == "ldac" else read_uci)(text, path, reading)


def _plain_text_format(text: str, reading: Reading) -> str:
    options = reading.options
    if re.match(r'\s*+(\[\s*+)?\{\s*+"', text):
        return "jsonl"
    if options.text_column or options.delimiter or options.no_header or has_table_header(text, options):
        return "tsv"
    return count_format(text) or "lines"
