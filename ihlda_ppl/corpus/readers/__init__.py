"""Readers turn each kind of source into `Document`s."""

from collections.abc import Iterable
from os import PathLike
from typing import Any

from ihlda_ppl.corpus.documents import Document, Reading
from ihlda_ppl.corpus.readers.objects import read_object
from ihlda_ppl.corpus.readers.paths import read_path


def read_documents(source: Any, reading: Reading) -> Iterable[Document]:
    return read_path(source, reading) if isinstance(source, str | PathLike) else read_object(source, reading)
