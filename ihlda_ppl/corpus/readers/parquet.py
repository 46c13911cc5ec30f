"""DataFrames from Parquet files."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from ihlda_models.errors import InputError
from ihlda_ppl.corpus.documents import Reading
from ihlda_ppl.corpus.readers.files import check_unpacked_size, one_line

_ROWS_AT_A_TIME = 64


def read_parquet(data: bytes, path: Path, reading: Reading) -> pd.DataFrame:
    try:
        file = ParquetFile(pa.BufferReader(data))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_unpacked_size(sum(group.total_byte_size for group in groups), path, reading)
        # The declared size counts a repeated value once, so the real size is watched too.
        batches, size = [], 0
        for batch in file.iter_batches(_ROWS_AT_A_TIME):
            batch.validate(full=True)
            size += batch.nbytes
            check_unpacked_size(size, path, reading)
            batches.append(batch)
        return pa.Table.from_batches(batches, file.schema_arrow).to_pandas(integer_object_nulls=True)
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged or not a Parquet file: {one_line(error)}") from error
