"""Writing a run so that a crash at any moment leaves the last checkpoint whole.

Data go into files with new names. Then `run.json`, which names them, is replaced in one atomic step, and only
then are the files of the previous checkpoint deleted.
"""

import json
import os
import re
import shutil
import uuid
from contextlib import suppress
from os import PathLike
from pathlib import Path
from types import TracebackType

import numpy as np
from filelock import FileLock, Timeout

from ihlda_models.errors import InputError
from ihlda_ppl import __version__
from ihlda_ppl.result import Fit
from ihlda_ppl.saving.chains import pack_chain

FORMAT_VERSION = 1
MANIFEST, TRACE, LOCK = "run.json", "trace.nc", ".lock"
OWN_NAME = re.compile(r"(corpus|heldout|chain\d+|unfinished)-[0-9a-f]{12}(\.npz)?")


class RunWriter:
    """The sole right to write one run's folder, for the length of a `with` block."""

    def __init__(self, folder: str | PathLike[str], force: bool) -> None:
        if not isinstance(folder, str | PathLike):
            raise InputError(f"a run is saved in a folder; got {folder!r}")
        self.folder, self.force = Path(folder).expanduser(), force
        self._corpora: dict[str, str] = {}

    def __enter__(self) -> "RunWriter":
        folder = self.folder
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file; a run needs a folder")
        self._made_folder = not folder.exists()
        try:
            strangers = (
                [] if self._made_folder else [path for path in folder.iterdir() if not _is_own(path.name)]
            )
            if strangers and not (folder / MANIFEST).exists():
                raise InputError(
                    f"{folder} holds other files, such as {strangers[0].name}; name a new or empty folder"
                )
            folder.mkdir(parents=True, exist_ok=True)
            self._lock = FileLock(folder / LOCK, timeout=0)
            self._lock.acquire()
        except Timeout:
            raise InputError(f"another process is writing the run in {folder}") from None
        except OSError as error:
            raise InputError(f"cannot write to {folder}: {error.strerror}") from error
        if (folder / MANIFEST).exists() and not self.force:
            self._lock.release()
            raise InputError(
                f"{folder} holds a run already: name another folder, or replace it with force=True (--force)"
            )
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, where: TracebackType | None
    ) -> None:
        if self._made_folder and not (self.folder / MANIFEST).exists():
            with suppress(OSError):  # nothing was saved, so leave no empty folder behind
                (self.folder / LOCK).unlink()
                self.folder.rmdir()
        self._lock.release()

    def write(self, fit: Fit) -> None:
        fresh: list[Path] = []
        try:
            manifest, trace = self._write_data(fit, fresh)
        except OSError as error:
            _delete(fresh)
            kept = "; its last checkpoint is intact" if (self.folder / MANIFEST).exists() else ""
            raise InputError(
                f"cannot write the run in {self.folder}: {error.strerror or error}{kept}"
            ) from error
        manifest.replace(self.folder / MANIFEST)
        trace.replace(self.folder / TRACE)
        _flush(self.folder)
        keep = {path.name for path in fresh} | set(self._corpora.values())
        _delete(
            [
                path
                for path in self.folder.iterdir()
                if OWN_NAME.fullmatch(path.name) and path.name not in keep
            ]
        )

    def _write_data(self, fit: Fit, fresh: list[Path]) -> tuple[Path, Path]:
        """Writes everything under new names, which it adds to `fresh`. Returns the manifest's and the trace's."""

        def new_path(kind: str, suffix: str = "") -> Path:
            fresh.append(self.folder / f"{kind}-{uuid.uuid4().hex[:12]}{suffix}")
            return fresh[-1]

        corpora = dict(self._corpora)
        for name, corpus in {"corpus": fit.corpus, "heldout": fit.heldout}.items():
            if corpus is not None and name not in corpora:
                corpus.save(new_path(name))
                corpora[name] = fresh[-1].name
        chains = []
        for index, chain in enumerate(fit.chains):
            values, arrays = pack_chain(chain)
            np.savez(new_path(f"chain{index}", ".npz"), allow_pickle=False, **arrays)
            chains.append({"file": fresh[-1].name} | values)
        trace, manifest = new_path("unfinished"), new_path("unfinished")
        trace.write_bytes(fit.trace.to_netcdf(engine="h5netcdf"))
        contents = {
            "format_version": FORMAT_VERSION,
            "written_by": f"ihlda-ppl {__version__}",
            "arguments": fit.describe(),
        }
        contents |= corpora | {"best_chain": fit.best_chain, "chains": chains}
        manifest.write_text(json.dumps(contents, indent=1), encoding="utf-8")
        for path in fresh:
            _flush(path)
        self._corpora = corpora
        return manifest, trace


def _is_own(name: str) -> bool:
    return name in (LOCK, ".DS_Store") or bool(OWN_NAME.fullmatch(name))


def _flush(path: Path) -> None:
    """Waits until a file, or a folder with its files, is on the disk."""
    if path.is_dir():
        if path.name.startswith(("corpus-", "heldout-")):
            for file in path.iterdir():
                _flush(file)
        if os.name == "nt":  # Windows cannot open a folder
            return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _delete(paths: list[Path]) -> None:
    for path in paths:
        with suppress(OSError):  # what stays is deleted with the next checkpoint
            shutil.rmtree(path) if path.is_dir() else path.unlink()
