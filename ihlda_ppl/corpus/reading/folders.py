"""Folders and archives: one document a file, with subfolders as labels. Nothing is unpacked to disk."""

import os
import posixpath
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from io import BytesIO
from os import PathLike
from pathlib import Path, PurePath, PurePosixPath
from typing import Any, TypeVar

from ihlda_models.errors import InputError
from ihlda_ppl._util.files import without_folders
from ihlda_ppl._util.text import listed
from ihlda_ppl.corpus.documents import MEGABYTE, Document, Reading
from ihlda_ppl.corpus.reading.files import (
    check_unpacked_size,
    checked_zip,
    decode,
    explained_errors,
    one_line,
    read_bytes,
    unpack,
)
from ihlda_ppl.corpus.values import as_name

_TEXT_SUFFIX = re.compile(r"\.(txt|text|md|rst|docx|pdf|x?html?)(\.gz)?$", re.IGNORECASE)
_OTHER_SUFFIX = re.compile(r"\.\d?[a-z][a-z\d]{0,6}$", re.IGNORECASE)
_SYSTEM_FILES = ("__macosx", "thumbs.db", "desktop.ini", "icon\r")
_ABOUT_THE_CORPUS = re.compile(r"(readme|licen[cs]e)(\.\w+)?", re.IGNORECASE)


class Collection:
    """The files of a folder or an archive, less hidden ones, in an order that is the same everywhere.

    `read(name, is_document)` gives a file's bytes, and holds a document to the limit on its size.
    """

    def __init__(
        self, path: Path, names: Iterable[PurePosixPath], read: Callable[[PurePosixPath, bool], bytes]
    ) -> None:
        self.path = path
        self.names = sorted((n for n in names if not any(map(_is_hidden, n.parts))), key=_natural_order)
        self.read = read


def open_folder(folder: Path, reading: Reading) -> Collection:
    with explained_errors(folder):
        return Collection(folder, _walk(folder), partial(_read_file, folder, reading))


def _read_file(folder: Path, reading: Reading, name: PathLike, is_document: bool) -> bytes:
    return read_bytes(folder / name, reading, document=str(name) if is_document else None)


def _walk(folder: Path) -> Iterator[PurePosixPath]:
    def fail(error: OSError) -> None:
        raise error

    for parent, subfolders, files in os.walk(folder, onerror=fail, followlinks=True):
        here = Path(parent).relative_to(folder)
        above = {(folder / step).resolve() for step in [here, *here.parents]}  # a link to one would loop
        subfolders[:] = [
            s for s in subfolders if not _is_hidden(s) and Path(parent, s).resolve() not in above
        ]
        # A pipe would block for ever; a broken link is kept, to be reported when it is read.
        paths = (Path(parent, file) for file in files)
        yield from (PurePosixPath(*here.parts, p.name) for p in paths if p.is_file() or not p.exists())


def is_text(name: PurePath) -> bool:
    """Files with no suffix count, as 20 Newsgroups names its files by number alone."""
    has_text_name = _TEXT_SUFFIX.search(name.name) or not _OTHER_SUFFIX.search(name.name)
    return bool(has_text_name) and not _ABOUT_THE_CORPUS.fullmatch(name.name)


def read_collection(collection: Collection, reading: Reading) -> Iterator[Document]:
    texts = [name for name in collection.names if is_text(name)]
    skipped = [name for name in collection.names if not is_text(name)]
    if not texts:
        found = f", only {listed(skipped, 3)}" if skipped else ""
        raise InputError(f"{collection.path} has no text, Word, PDF or HTML files{found}")
    if skipped:
        reading.note("Skipped files that are not text documents", f": {listed(skipped, 3)}", ".")

    # An archive usually wraps everything in one folder, which is no label.
    shared = len(PurePosixPath(posixpath.commonpath([name.parent for name in texts])).parts)
    short_names = [PurePosixPath(*name.parts[shared:]) for name in texts]
    ids = [_TEXT_SUFFIX.sub("", str(name)) for name in short_names]
    if len(set(ids)) < len(ids):
        ids = [str(name) for name in short_names]
    for name, short_name, document_id in zip(texts, short_names, ids, strict=True):
        folders = short_name.parent
        document = _document(partial(collection.read, name), collection.path / name, reading)
        above = {"folder": as_name(folders.parent.as_posix())} if len(folders.parts) > 1 else {}
        yield replace(document, id=as_name(document_id), label=as_name(folders.name), metadata=above)


def _document(read: Callable[[bool], bytes], path: Path, reading: Reading) -> Document:
    """Pictures may fill most of a Word or PDF file, so the limit on a document is for its text."""
    if OFFICE_SUFFIX.search(path.name):
        return _read_office(read(False), path, reading)
    return Document(decode(read(True), str(path), reading))


def read_files(paths: Iterable[Any], reading: Reading) -> Iterator[Document]:
    paths = list(paths)
    for path in paths:
        if not isinstance(path, PathLike) or not is_text(Path(path)):
            raise InputError(
                f"a list of paths must hold text files, one document each, not {str(path)[:200]!r}"
            )
    for path, name in zip(paths, without_folders([Path(path).as_posix() for path in paths]), strict=True):
        document = _document(partial(_read_file, Path(), reading, path), Path(path), reading)
        yield replace(document, id=as_name(name))


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name.endswith("~") or name.lower() in _SYSTEM_FILES


def _natural_order(name: PurePosixPath) -> tuple[list[Any], str]:
    pieces = re.split(r"([0-9]{1,50})", as_name(name) or "")
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], str(name)


Member = TypeVar("Member")


def open_zip(data: bytes, path: Path, reading: Reading) -> Collection:
    archive = checked_zip(data, path, reading)
    if links := {m: m.filename for m in archive.infolist() if stat.S_ISLNK(m.external_attr >> 16 & 0xFFFF)}:
        reading.note("Skipped symbolic links", f": {listed(links.values(), 3)}", ".")
    files = (member for member in archive.infolist() if not member.filename.endswith(("/", "\\")))
    members = _by_name(((_zip_name(m), m) for m in files if m not in links), path)

    def read(name: PurePosixPath, is_document: bool) -> bytes:
        if is_document:
            reading.check_document_size(members[name].file_size, str(name))
        try:
            with archive.open(members[name]) as file:
                contents = file.read(members[name].file_size + 1)  # no more than was declared and checked
        except RuntimeError as error:
            raise InputError(f"{path} needs a password or another unzip program; unpack it first") from error
        except ValueError as error:
            raise zipfile.BadZipFile(error) from error
        return unpack(BytesIO(contents), path, reading, document=str(name) if is_document else None)

    return Collection(path, members, read)


def _zip_name(member: zipfile.ZipInfo) -> str:
    """macOS and Linux write UTF-8 names without the flag that says so."""
    try:
        return member.filename if member.flag_bits & 0x800 else member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename


def open_tar(data: bytes, path: Path, reading: Reading) -> Collection:
    with explained_errors(path):
        archive = tarfile.TarFile(fileobj=BytesIO(data))
        entries = archive.getmembers()
        # tarfile takes a damaged or missing header for the end of the archive.
        if not (ending := data[archive.offset :]) or ending.strip(b"\0"):
            raise tarfile.ReadError("its list of files breaks off")
    if links := [entry.name for entry in entries if entry.issym()]:
        reading.note("Skipped symbolic links", f": {listed(links, 3)}", ".")
    files = {entry.name: entry for entry in entries if entry.isfile()}
    kept = (entry for entry in entries if entry.isfile() or entry.islnk())
    members = _by_name(((e.name, files.get(e.linkname) if e.islnk() else e) for e in kept), path)
    # Hard links and sparse files hold more than the archive's own size.
    check_unpacked_size(sum(member.size for member in members.values() if member), path, reading)

    def read(name: PurePosixPath, is_document: bool) -> bytes:
        if (member := members[name]) is None or (file := archive.extractfile(member)) is None:
            raise tarfile.ReadError(f"{name} links to a file that is not there")
        return unpack(file, path, reading, document=str(name) if is_document else None)

    return Collection(path, members, read)


def _by_name(members: Iterable[tuple[str, Member]], path: Path) -> dict[PurePosixPath, Member]:
    by_name: dict[PurePosixPath, Member] = {}
    for name, member in members:
        key = PurePosixPath(*(part for part in name.replace("\\", "/").split("/") if part not in ("", "..")))
        if key in by_name:
            raise InputError(f"{path} holds two files named {name!r}")
        by_name[key] = member
    return by_name


# Word, PDF and HTML files. Their libraries are imported on first use.

OFFICE_SUFFIX = re.compile(r"\.(docx|pdf|x?html?)(?:\.gz)?$", re.IGNORECASE)
_MARKUP_FOR_A_LETTER = 10  # so that a document's markup, too, is held to the limit on its size


def _read_office(data: bytes, path: Path, reading: Reading) -> Document:
    kind = OFFICE_SUFFIX.findall(path.name)[0].lower()
    try:
        text = {"docx": _word, "pdf": _pdf}.get(kind, _html)(data, path, reading).strip()
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each library passes on whatever its parsers raise
        raise InputError(f"{path} is damaged, locked or not what its name says: {one_line(error)}") from error
    check_unpacked_size(reading.bytes_on_disk, path, reading)
    is_scan = kind == "pdf" and not text
    return Document(
        text, why_empty="it is a PDF with no text, such as a scan; run OCR on it" if is_scan else None
    )


def _word(data: bytes, path: Path, reading: Reading) -> str:
    """The body with its tables and text boxes, as it reads once tracked changes are accepted."""
    import docx
    from docx.oxml.ns import qn
    from lxml.etree import strip_elements

    parts = checked_zip(data, path, reading).infolist()
    size = sum(part.file_size for part in parts if "media/" not in part.filename)
    _count(size, path, reading, reading.bytes_of_documents)
    body = docx.Document(BytesIO(data)).element.body
    strip_elements(body, "{*}Fallback", "{*}moveFrom", "{*}del")
    return "".join("\n\n" if part.tag == qn("w:p") else part.text for part in body.iter(qn("w:p"), qn("w:r")))


def _pdf(data: bytes, path: Path, reading: Reading) -> str:
    from pypdfium2 import PdfDocument

    before, view = reading.bytes_of_documents, memoryview(data)
    for start in re.finditer(rb">>\s*+stream\r?\n", data):  # PDFium would unpack a stream of any size
        if re.search(rb"/Image\b", data[max(start.start() - 500, 0) : start.start()].rpartition(b" obj")[2]):
            continue
        stream, at = zlib.decompressobj(), start.end()
        with suppress(zlib.error):
            while not stream.eof and at < len(data):
                _count(len(stream.decompress(view[at : (at := at + 4096)])), path, reading, before)
    pages, length = [], 0
    with closing(PdfDocument(data)) as pdf:
        for page in pdf:
            with closing(page):
                pages.append(page.get_textpage().get_text_range())
            reading.check_document_size(length := length + len(pages[-1]), path.name)
    # PDFium marks the place where a word was broken at the end of a line.
    return re.sub("[\x02\ufffe]", "", "\n\n".join(pages)).replace("\r\n", "\n")


def _html(data: bytes, path: Path, reading: Reading) -> str:
    from lxml import etree, html

    _count(len(data), path, reading, reading.bytes_of_documents)
    parser = html.HTMLParser(encoding="utf-8", huge_tree=True)
    page = etree.fromstring(" ".join(decode(data, str(path), reading).split()).encode() or b" ", parser)
    if fatal := parser.error_log.filter_from_fatals():  # after which lxml leaves out the rest
        raise ValueError(fatal[0].message)
    if page is None:
        return ""
    etree.strip_elements(page, "head", "script", "style", "template", "noscript", "nav", with_tail=False)
    for part in page.iter(
        "br", "article", "section", "header", "footer", "figcaption", *html.defs.block_tags - {"ins", "del"}
    ):
        gap = "\n" if part.tag == "br" else "\n\n"
        part.text, part.tail = gap * (part.tag != "br") + (part.text or ""), gap + (part.tail or "")
    return page.text_content()


def _count(size: int, path: Path, reading: Reading, start: int) -> None:
    """Adds to the unpacked input, which had `start` bytes before this document."""
    reading.bytes_of_documents += size
    markup = reading.bytes_of_documents - start - MEGABYTE
    reading.check_document_size(markup / _MARKUP_FOR_A_LETTER, path.name)
    check_unpacked_size(reading.bytes_of_documents, path, reading)
