"""Which reader a path needs."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from ihlda_models.errors import InputError
from ihlda_ppl.corpus.documents import Document, Reading, listed
from ihlda_ppl.corpus.options import FORMATS, spelled
from ihlda_ppl.corpus.readers.counts import count_format, read_ldac, read_uci
from ihlda_ppl.corpus.readers.files import read_text
from ihlda_ppl.corpus.readers.folders import read_folder, read_tar, read_zip
from ihlda_ppl.corpus.readers.json_files import read_json
from ihlda_ppl.corpus.readers.objects import refuse_columns


def read_path(source: str | PathLike, reading: Reading) -> Iterable[Document]:
    path = Path(source)
    if path.is_dir():
        return read_folder(path, reading)
    return read_json(read_text(path, reading), path, reading, one_a_line=True)
