"""From a file to its bytes, within the limits, and from bytes to text."""

import bz2
import gzip
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import IO, Any

import chardet

from ihlda_models.errors import InputError
from ihlda_ppl.corpus.documents import MEGABYTE, Reading
from ihlda_ppl.read_options import spelled

# Small files may unpack to any ratio: repetitive text does, and harms nothing.
EXPANSION_ALLOWANCE = 50 * MEGABYTE

_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}


@contextmanager
def explained_errors(path: Path) -> Iterator[None]:
    """Turns the errors of the file system and of the decompressors into one line."""
    try:
        yield
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError) as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"cannot read {error.filename or path}: {error.strerror}") from error
        raise InputError(f"{path} is damaged or cut short: {one_line(error)}") from error


def one_line(error: BaseException) -> str:
    return " ".join(str(error).split())[:200] or type(error).__name__


def _check_input_size(size: int, path: Path, reading: Reading) -> None:
    if size > reading.options.max_input_mb * MEGABYTE:
        raise InputError(
            f"{path} takes the input over {reading.options.max_input_mb:g} MB; "
            f"take a sample, or raise {spelled('max_input_mb')}"
        )


def check_unpacked_size(size: int, path: Path, reading: Reading) -> None:
    """Refuses `path` if it unpacks to `size` bytes and that passes a limit."""
    options = reading.options
    _check_input_size(size, path, reading)
    if size > EXPANSION_ALLOWANCE and size > options.max_expansion * reading.bytes_on_disk:
        raise InputError(
            f"{path} unpacks to more than {options.max_expansion:g} times its size; "
            f"if you trust it, raise {spelled('max_expansion')}"
        )


def checked_zip(data: bytes, path: Path, reading: Reading) -> zipfile.ZipFile:
    """Opens a zip archive, if what it declares is within the limits."""
    try:
        archive = zipfile.ZipFile(BytesIO(data))
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise InputError(f"{path} is damaged, locked or not what its name says: {one_line(error)}") from error
    check_unpacked_size(sum(member.file_size for member in archive.infolist()), path, reading)
    return archive


def read_bytes(path: Path, reading: Reading, *, document: str | None = None) -> bytes:
    """A file's contents, decompressed if need be. Naming a `document` applies the limit on one's size."""
    with explained_errors(path), path.open("rb") as file:
        if file.seekable():
            reading.bytes_on_disk += (size := path.stat().st_size)
            check_unpacked_size(size, path, reading)
            return unpack(file, path, reading, document=document)
        piped = b"".join(_checked_chunks(file, lambda size: _check_input_size(size, path, reading)))
        reading.bytes_on_disk += len(piped)
        return unpack(BytesIO(piped), path, reading, document=document)


def unpack(file: IO[bytes], path: Path, reading: Reading, *, document: str | None) -> bytes:
    def check(size: int) -> None:
        if document is not None:
            reading.check_document_size(size, document)
        check_unpacked_size(size + (0 if document is None else reading.bytes_of_documents), path, reading)

    start = file.read(10)
    opener = next((opener for magic, opener in _DECOMPRESSORS.items() if start.startswith(magic)), None)
    if opener:
        file.seek(0)
        for _ in _checked_chunks(opener(file), check):  # measured first, so that a refusal costs no memory
            pass
    file.seek(0)
    data = b"".join(_checked_chunks(opener(file) if opener else file, check))
    reading.bytes_of_documents += 0 if document is None else len(data)
    return data


def _checked_chunks(stream: IO[bytes], check: Callable[[int], None]) -> Iterator[bytes]:
    size = 0
    while chunk := stream.read(MEGABYTE):
        size += len(chunk)
        check(size)
        yield chunk


def decode(data: bytes, name: str, reading: Reading) -> str:
    """The text of `data`, with no byte-order mark and with "\\n" at the end of its lines."""
    asked = reading.options.encoding
    encoding = asked or chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=True)["encoding"]
    if encoding is None:
        raise InputError(f"{name} does not seem to be text; if it is, give its {spelled('encoding')}")
    try:
        text = data.decode(encoding)
    except LookupError as error:
        raise InputError(f"unknown encoding {encoding!r}") from error
    except UnicodeError as error:
        raise InputError(
            f"{name} is not in the {spelled('encoding')} {encoding!r}: {one_line(error)}"
        ) from error
    if (
        not asked
        and not encoding.lower().startswith("utf-8")
        and (len(text) != len(data) or not text.isascii())
    ):
        reading.note_encoding(encoding, name, text)
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
