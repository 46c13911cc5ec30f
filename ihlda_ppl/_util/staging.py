"""Writing results without losing what was there."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ihlda_models.errors import InputError
from ihlda_ppl._util.run_files import is_part_of_a_run


@contextmanager
def staged(folder: Path, names: Sequence[str], force: bool) -> Iterator[Path]:
    """Yields a scratch folder, whose files of these names move into `folder` once all are written."""
    try:
        for path in (folder / name for name in names):
            if path.is_dir():
                raise InputError(f"cannot write {str(path)!r}: it is a folder")
            if is_part_of_a_run(path):
                raise InputError(
                    f"cannot write {str(path)!r}: it is part of a saved run; choose another place"
                )
            if path.exists() and not force:
                raise InputError(f"{str(path)!r} exists; choose another place, or set force (--force)")
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".writing-", dir=folder) as scratch:
            yield Path(scratch)
            for name in names:
                Path(scratch, name).replace(folder / name)
    except FileExistsError as error:
        raise InputError(f"cannot write to {str(folder)!r}: it is not a folder") from error
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else " ".join(str(error).split())
        raise InputError(f"cannot write to {str(folder)!r}: {cause}") from error
