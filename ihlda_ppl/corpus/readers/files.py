"""From a file to its bytes, within the limits, and from bytes to text."""

import bz2
import gzip
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import charset_normalizer

from ihlda_models.errors import InputError
from ihlda_ppl.corpus.documents import MEGABYTE, Reading
from ihlda_ppl.corpus.options import spelled

# Small files may unpack to any ratio: repetitive text does, and harms nothing.
EXPANSION_ALLOWANCE = 50 * MEGABYTE

_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
# The one-byte code pages cannot be told apart reliably, so only the commonest is a candidate.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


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


def check_unpacked_size(size: int, path: Path, reading: Reading) -> None:
    """Refuses `size` bytes from `path`, on top of what has been read, if that passes a limit."""
    options = reading.options
    if reading.bytes_read + size > options.max_input_mb * MEGABYTE:
        raise InputError(
            f"{path} takes the input over {options.max_input_mb:g} MB; "
            f"take a sample, or raise {spelled('max_input_mb')}"
        )
    if size > EXPANSION_ALLOWANCE and path.is_file() and size > options.max_expansion * path.stat().st_size:
        raise InputError(
            f"{path} unpacks to more than {options.max_expansion:g} times its size; "
            f"if you trust it, raise {spelled('max_expansion')}"
        )


def read_bytes(path: Path, reading: Reading, *, is_one_document: bool = False) -> bytes:
    """The file's contents, decompressed if need be."""

    def check(size: int) -> None:
        check_unpacked_size(size, path, reading)
        if is_one_document:
            reading.check_document_size(size, str(path))

    with explained_errors(path), path.open("rb") as file:
        check(path.stat().st_size)
        start = file.peek(10)
        opener = next((opener for magic, opener in _DECOMPRESSORS.items() if start.startswith(magic)), None)
        if opener and file.seekable():
            # Measure before keeping anything, so that a refusal costs no memory.
            for _ in _checked_chunks(opener(file), check):
                pass
            file.seek(0)
        data = b"".join(_checked_chunks(opener(file) if opener else file, check))
    reading.bytes_read += len(data)
    return data


def _checked_chunks(stream: IO[bytes], check: Callable[[int], None]) -> Iterator[bytes]:
    size = 0
    while chunk := stream.read(MEGABYTE):
        size += len(chunk)
        check(size)
        yield chunk


def decode(data: bytes, name: str, reading: Reading) -> str:
    """The text of `data`, with no byte-order mark and with "\\n" at the end of its lines."""
    if (encoding := reading.options.encoding) is not None:
        try:
            text = data.decode(encoding)
        except LookupError as error:
            raise InputError(f"unknown encoding {encoding!r}") from error
        except UnicodeError as error:
            raise InputError(f"{name} is not in the encoding {encoding!r}: {one_line(error)}") from error
    else:
        match = charset_normalizer.from_bytes(
            data, cp_isolation=_ENCODINGS, preemptive_behaviour=False
        ).best()
        if match is None:
            raise InputError(
                f"{name} is not text in UTF-8, UTF-16 or Windows-1252; if it is text, give its {spelled('encoding')}"
            )
        if match.encoding == "cp1252" and not data.isascii():
            reading.note(
                f"Read text that is not Unicode as Windows-1252; {spelled('encoding')} sets another."
            )
        text = str(match)
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, reading: Reading) -> str:
    return decode(read_bytes(path, reading), str(path), reading)
