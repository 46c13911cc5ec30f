"""DataFrames from Parquet files."""

import re
from collections.abc import Iterable
from pathlib import Path, PurePath

import pandas as pd
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from ihlda_models.errors import InputError
from ihlda_ppl.corpus.documents import Reading
from ihlda_ppl.corpus.readers.files import check_unpacked_size, one_line

_ROWS_AT_A_TIME = 64


def read_parquet(parts: Iterable[tuple[PurePath, bytes]], path: Path, reading: Reading) -> pd.DataFrame:
    """The parts of one table, by their paths within it. A folder such as year=2020 stands for a column."""
    frames = []
    for name, data in parts:
        keys = (folder.split("=", 1) for folder in name.parent.parts if "=" in folder)
        columns = {
            key: int(value) if re.fullmatch("[1-9][0-9]{0,9}", value) else value for key, value in keys
        }
        frames.append(_read_part(data, path / name, reading).assign(**columns))
    return pd.concat(frames)


def _read_part(data: bytes, path: Path, reading: Reading) -> pd.DataFrame:
    try:
        file = ParquetFile(pa.BufferReader(data))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_unpacked_size(sum(group.total_byte_size for group in groups), path, reading)
        # The declared size counts a repeated value once, so the real size is watched too. Categories
        # stay shared, so only their codes count.
        batches = []
        for batch in file.iter_batches(_ROWS_AT_A_TIME):
            batch.validate(full=True)
            reading.bytes_of_documents += sum(
                getattr(column, "indices", column).nbytes for column in batch.columns
            )
            check_unpacked_size(reading.bytes_of_documents, path, reading)
            batches.append(batch)
        return pa.Table.from_batches(batches, file.schema_arrow).to_pandas(integer_object_nulls=True)
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged or not a Parquet file: {one_line(error)}") from error
