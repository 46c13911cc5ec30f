"""One document a file: a folder, a .zip or a tar archive, with subfolders as labels."""

import os
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from io import BytesIO
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import Any

from ihlda_models.errors import InputError
from ihlda_ppl.corpus.documents import Document, Reading, listed
from ihlda_ppl.corpus.readers.files import check_unpacked_size, decode, explained_errors, read_bytes
from ihlda_ppl.corpus.readers.records import as_name

_TEXT_SUFFIXES = (".txt", ".text", ".md", ".rst")
_SYSTEM_FILES = ("__macosx", "thumbs.db", "desktop.ini", "icon\r")
_ABOUT_THE_CORPUS = re.compile(r"(readme|licen[cs]e)(\.\w+)?", re.IGNORECASE)


def read_folder(folder: Path, reading: Reading) -> Iterator[Document]:
    with explained_errors(folder):
        names = list(_walk(folder))
    return _documents(
        names, lambda name: read_bytes(folder / name, reading, is_one_document=True), folder, reading
    )


def _walk(folder: Path) -> Iterator[PurePosixPath]:
    def fail(error: OSError) -> None:
        raise error

    for parent, subfolders, files in os.walk(folder, onerror=fail, followlinks=True):
        here = Path(parent).relative_to(folder)
        above = {(folder / step).resolve() for step in [here, *here.parents]}
        subfolders[:] = [
            s for s in subfolders if not _is_hidden(s) and Path(parent, s).resolve() not in above
        ]
        # A pipe would block for ever; a broken link is kept, to be reported when it is read.
        paths = (Path(parent, file) for file in files)
        yield from (PurePosixPath(*here.parts, p.name) for p in paths if p.is_file() or not p.exists())


def read_files(paths: list[Any], reading: Reading) -> Iterator[Document]:
    for path in paths:
        if not isinstance(path, PathLike) or not _is_text(PurePosixPath(Path(path).name)):
            raise InputError(f"a list of paths must hold text files, one document each, not {listed([path])}")
        data = read_bytes(Path(path), reading, is_one_document=True)
        yield Document(decode(data, str(path), reading), as_name(Path(path).as_posix()))


def read_zip(path: Path, reading: Reading) -> Iterator[Document]:
    with explained_errors(path), open_zip(path, reading) as archive:
        members = _by_name(((m.filename, m) for m in archive.infolist() if not m.is_dir()), path)

        def read(name: PurePosixPath) -> bytes:
            reading.check_document_size(members[name].file_size, str(name))
            try:
                with archive.open(members[name]) as file:
                    return file.read(members[name].file_size)  # never more than was declared and checked
            except RuntimeError as error:
                raise InputError(
                    f"{path} needs a password or another unzip program; unpack it first"
                ) from error

        yield from _documents(members, read, path, reading)


def open_zip(path: Path, reading: Reading) -> zipfile.ZipFile:
    """Opens a zip archive if its contents are within the limits."""
    try:
        with zipfile.ZipFile(path) as archive:
            check_unpacked_size(sum(member.file_size for member in archive.infolist()), path, reading)
    except (NotImplementedError, UnicodeError) as error:
        raise zipfile.BadZipFile(error) from error
    return zipfile.ZipFile(path)


def read_tar(path: Path, reading: Reading) -> Iterator[Document]:
    data = read_bytes(path, reading)
    with explained_errors(path), tarfile.open(fileobj=BytesIO(data), mode="r:") as archive:
        entries = archive.getmembers()
        # tarfile takes a damaged or missing header for the end of the archive.
        if not (ending := data[archive.offset :]) or ending.strip(b"\0"):
            raise tarfile.ReadError("its list of files breaks off")
        check_unpacked_size(sum(entry.size for entry in entries) - len(data), path, reading)  # sparse files
        members = _by_name(((m.name, m) for m in entries if m.isfile() or m.islnk()), path)
        if links := [entry.name for entry in entries if entry.issym()]:
            reading.note(f"Skipped symbolic links: {listed(links, 3)}.")
        files = {entry.name: entry for entry in entries if entry.isfile()}
        size = 0

        def read(name: PurePosixPath) -> bytes:
            nonlocal size
            member = files.get(members[name].linkname) if members[name].islnk() else members[name]
            if member is None or (file := archive.extractfile(member)) is None:
                raise tarfile.ReadError(f"{name} links to a file that is not there")
            reading.check_document_size(member.size, str(name))
            size += member.size
            check_unpacked_size(size - len(data), path, reading)  # hard links repeat their contents
            return file.read()

        yield from _documents(members, read, path, reading)


def _by_name(members: Iterable[tuple[str, Any]], path: Path) -> dict[PurePosixPath, Any]:
    by_name: dict[PurePosixPath, Any] = {}
    for name, member in members:
        parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".", "..")]
        if by_name.setdefault(PurePosixPath(*parts), member) is not member:
            raise InputError(f"{path} holds two files named {name!r}")
    return by_name


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name.endswith("~") or name.lower() in _SYSTEM_FILES


def _is_text(name: PurePosixPath) -> bool:
    """20 Newsgroups names its files by number alone."""
    suffix = PurePosixPath(name.name.lower().removesuffix(".gz")).suffix
    return suffix in _TEXT_SUFFIXES or not re.fullmatch(r"\.[a-z0-9]{0,2}[a-z][a-z0-9]{0,5}", suffix)


def _natural_order(name: PurePosixPath) -> tuple[list[Any], str]:
    pieces = re.split(r"([0-9]+)", as_name(name) or "")
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], str(name)


def _documents(
    names: Iterable[PurePosixPath], read: Callable[[PurePosixPath], bytes], source: Path, reading: Reading
) -> Iterator[Document]:
    visible = sorted((name for name in names if not any(map(_is_hidden, name.parts))), key=_natural_order)
    texts = [name for name in visible if _is_text(name) and not _ABOUT_THE_CORPUS.fullmatch(name.name)]
    skipped = sorted(set(visible) - set(texts))
    if not texts:
        found = f", only {listed(skipped, 3)}; give a table's own path, unpacked" if skipped else ""
        raise InputError(f"{source} has no text files{found}")
    if skipped:
        reading.note(f"Skipped files that are not text documents: {listed(skipped, 3)}.")

    # An archive usually wraps everything in one folder, which is no label.
    shared = len(os.path.commonprefix([name.parent.parts for name in texts]))
    relative = [PurePosixPath(*name.parts[shared:]) for name in texts]
    ids = [re.sub(r"(?i)\.(txt|text|md|rst)(\.gz)?$", "", str(name)) for name in relative]
    if len(set(ids)) < len(ids):
        ids = [str(name) for name in relative]
    for name, short_name, document_id in zip(texts, relative, ids, strict=True):
        folders = short_name.parent
        yield Document(
            decode(read(name), f"{str(name)!r} in {source}", reading),
            as_name(document_id),
            as_name(folders.name),
            {"folder": as_name(folders.parent)} if len(folders.parts) > 1 else {},
        )
