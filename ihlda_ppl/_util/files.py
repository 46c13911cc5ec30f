"""The files of a saved run, writing results without losing any, and paths that are fit to share."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

from ihlda_models.errors import InputError

# The files that make up a saved run, which nothing else may replace

MANIFEST, TRACE, LOCK = "run.json", "trace.nc", ".lock"
CHECKPOINT_NAME = re.compile(r"(corpus|heldout|unseen|chain\d+|names|unfinished)-[0-9a-f]{12}(\.npz)?")
"""Only files with such names are ever deleted."""


def has_checkpoint_files(folder: Path) -> bool:
    return folder.is_dir() and any(CHECKPOINT_NAME.fullmatch(path.name) for path in folder.iterdir())


def is_part_of_a_run(path: Path) -> bool:
    folder, name = path.parent.resolve(), path.name.lower()  # some file systems ignore case
    if CHECKPOINT_NAME.fullmatch(folder.name):
        return (folder.parent / MANIFEST).exists()
    return bool(name in (MANIFEST, TRACE, LOCK) or CHECKPOINT_NAME.fullmatch(name)) and has_checkpoint_files(
        folder
    )


# Writing all files or none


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


# What is sent to other people must not tell a user's name or folders


def without_folders(paths: Sequence[str]) -> list[str]:
    """Each path's file name, with as many folders as tell them apart. One below the working folder stays.

    >>> without_folders(["/home/ann/a.txt", "data/b.txt"]), without_folders(["~/x/a.txt", "../y/a.txt"])
    (['a.txt', 'data/b.txt'], ['x/a.txt', 'y/a.txt'])
    """
    outside = {path: parts for path in paths if (parts := _parts_if_outside(path))}
    for n in count(1):
        short = [("/".join(outside[path][-n:]) if path in outside else path) for path in paths]
        if len(set(short)) == len(set(paths)) or all(len(parts) <= n for parts in outside.values()):
            break
    return short


def _parts_if_outside(text: str) -> tuple[str, ...]:
    path = PureWindowsPath(text.removeprefix("file:"))  # which knows both kinds of slash
    if not (path.root or text.startswith("~") or ".." in path.parts):
        return ()
    return path.parts[bool(path.anchor) :]
