"""Which reader a path needs."""

import re
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path, PurePath

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import listed
from ihlda_ppl.corpus.documents import Document, Reading
from ihlda_ppl.corpus.options import FORMATS, spelled
from ihlda_ppl.corpus.readers import counts
from ihlda_ppl.corpus.readers.archives import open_tar, open_zip
from ihlda_ppl.corpus.readers.delimited import read_delimited
from ihlda_ppl.corpus.readers.files import decode, explained_errors, read_bytes
from ihlda_ppl.corpus.readers.folders import Collection, is_text, open_folder, read_collection
from ihlda_ppl.corpus.readers.json_files import read_json
from ihlda_ppl.corpus.readers.objects import read_frame, refuse_columns
from ihlda_ppl.corpus.readers.parquet import read_parquet
from ihlda_ppl.corpus.readers.plain_text import find_format, read_mallet
from ihlda_ppl.corpus.readers.records import read_table

TABLE_SUFFIXES = {f".{name}": name for name in ("csv", "tsv", "xlsx", "parquet", "json", "jsonl")}
TABLE_SUFFIXES |= {".tab": "tsv", ".xlsm": "xlsx", ".pq": "parquet", ".ndjson": "jsonl"}
PLAIN_SUFFIXES = ("", ".txt", ".text", ".dat", ".cor")
_SUFFIXES = TABLE_SUFFIXES | {f".{name}": name for name in ("zip", "tar", "ldac", "uci", "mtx")}
_SUFFIXES |= {".tgz": "tar", ".lda-c": "ldac", ".mm": "mtx"}
_COUNT_READERS = {"ldac": counts.read_ldac, "uci": counts.read_uci, "mtx": counts.read_matrix_market}


def read_path(source: str | PathLike, reading: Reading) -> Iterable[Document]:
    path = existing_path(source)
    if path.is_dir():
        return _read_collection(open_folder(path, reading), reading)
    asked = reading.options.format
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
    n_texts = sum(is_text(name) and not (tables and name.name[0] == "_") for name in collection.names)
    formats, path = {TABLE_SUFFIXES.get(name.suffix.lower()) for name in tables}, collection.path
    with explained_errors(path):
        if formats == {"parquet"} and not n_texts:
            parts = ((name, collection.read(name, False)) for name in tables)
            yield from read_frame(read_parquet(parts, path, reading), str(path), reading)
        elif len(tables) == 1 and not n_texts and None not in formats:
            yield from _read_file(collection.read(tables[0], False), path / tables[0], formats.pop(), reading)
        elif tables and n_texts <= 1:
            raise InputError(f"{path} holds the tables {listed(tables, 3)}; give the path of one")
        else:
            refuse_columns(f"{path}, a collection of text files,", reading)
            yield from read_collection(collection, reading)


def _read_file(data: bytes, path: Path, format: str | None, reading: Reading) -> Iterable[Document]:
    if format == "parquet":
        return read_frame(read_parquet([(PurePath(), data)], path, reading), str(path), reading)
    if format == "xlsx":
        from ihlda_ppl.corpus.readers.workbooks import read_workbook  # openpyxl is slow to import

        return read_table(read_workbook(data, path, reading), reading)
    if not (text := decode(data, str(path), reading)).strip():
        raise InputError(f"{path} has no documents")
    format = format or find_format(text, path, reading)
    if format in ("csv", "tsv"):
        return read_table(read_delimited(text, str(path), "," if format == "csv" else "\t", reading), reading)
    if format in ("json", "jsonl"):
        return read_json(text, path, reading, one_a_line=format == "jsonl")
    refuse_columns(f"{path}, read as {format},", reading)
    if format in _COUNT_READERS:
        return _COUNT_READERS[format](text, path, reading)
    if format == "mallet":
        return read_mallet(text)
    return (Document(line) for line in text.rstrip().split("\n"))
