"""Writing a run so that a crash at any moment leaves the last checkpoint whole.

Data go into files with new names. Then `run.json`, which names them, is replaced in one atomic step, and only
then are the files of the previous checkpoint deleted.
"""

import errno
import json
import os
import shutil
import uuid
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from ihlda_models.errors import InputError
from ihlda_ppl._util import __version__
from ihlda_ppl._util.files import CHECKPOINT_NAME, LOCK, MANIFEST, TRACE, has_checkpoint_files
from ihlda_ppl._util.text import note
from ihlda_ppl.results.edits import Name
from ihlda_ppl.results.result import Result
from ihlda_ppl.saving.arguments import describe, describe_until
from ihlda_ppl.saving.chains import pack_chain
from ihlda_ppl.saving.layout import (
    FORMAT_VERSION,
    file_checksum,
    manifest_checksum,
    run_path,
)

MADE_FROM_A_RUN = ("report.html", "export")
"""Where the commands put their results by default."""


class RunWriter:
    """The sole right to write one run's folder, for the length of a `with` block."""

    def __init__(self, folder: str | PathLike[str], force: bool) -> None:
        if not isinstance(force, bool):
            raise InputError(f"force must be True or False; got {force!r}")
        self.folder, self.force = run_path(folder), force
        self._said: set[str] = set()
        self._corpora: dict[str, str] = {}  # written once for all checkpoints

    def __enter__(self) -> "RunWriter":
        folder = self.folder
        try:
            self._made = [path for path in (folder, *folder.parents) if not path.exists()]
            if not self._made:
                _require_room_for_a_run(folder)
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

    def __exit__(self, *exception: object) -> None:
        if not (self.folder / MANIFEST).exists():
            with suppress(OSError):  # nothing was saved, so leave nothing behind
                (self.folder / LOCK).unlink()
                for path in self._made:
                    path.rmdir()
        self._lock.release()

    def write(self, fit: Result) -> None:
        fresh: list[Path] = []
        try:
            try:
                corpora, manifest, trace = self._write_data(fit, fresh)
            except BaseException:
                _delete(fresh)
                raise
            manifest.replace(self.folder / MANIFEST)
            self._corpora = corpora
            self._replace_trace(trace)
            _flush(self.folder)
        except OSError as error:
            kept = "; its last checkpoint is intact" if (self.folder / MANIFEST).exists() else ""
            raise InputError(
                f"cannot write the run in {self.folder}: {error.strerror or error}{kept}"
            ) from error
        for name in MADE_FROM_A_RUN:
            if (self.folder / name).exists():
                self._say_once(
                    f"{self.folder / name} describes the earlier run: write it again with --force."
                )
        keep = {path.name for path in fresh} | set(corpora.values())
        _delete(
            [p for p in self.folder.iterdir() if CHECKPOINT_NAME.fullmatch(p.name) and p.name not in keep]
        )

    def _replace_trace(self, trace: Path) -> None:
        """Windows refuses while another program has the file open. The run is whole without it."""
        try:
            trace.replace(self.folder / TRACE)
        except PermissionError:
            trace.unlink()
            self._say_once(
                f"The run is saved, but {self.folder / TRACE} is in use and stays as it was: "
                "close it, and `ihlda resume` writes it again."
            )

    def _say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            note(message)

    def _write_data(self, fit: Result, fresh: list[Path]) -> tuple[dict[str, str], Path, Path]:
        """Writes all under new names, which it adds to `fresh`. Returns the corpora, manifest and trace."""

        def new_path(kind: str, suffix: str = "") -> Path:
            fresh.append(self.folder / f"{kind}-{uuid.uuid4().hex[:12]}{suffix}")
            return fresh[-1]

        corpora = dict(self._corpora)
        for name, corpus in {"corpus": fit.corpus, "heldout": fit.heldout, "unseen": fit.unseen}.items():
            if corpus is not None and name not in corpora:
                corpus.save(path := new_path(name))
                corpora[name] = path.name
                for file in path.iterdir():
                    _flush(file)

        def written(kind: str, values: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
            _write_arrays(path := new_path(kind, ".npz"), arrays)
            return {"file": path.name, "sha256": file_checksum(path)} | values

        chains = [
            chain and written(f"chain{index}", *pack_chain(chain))
            for index, chain in enumerate([*fit.chains, *fit.joining])
        ]

        def with_profiles(names: Sequence[Name], **values: Any) -> dict[str, Any] | None:
            profiles = {str(place): n.profile for place, n in enumerate(names) if n.profile is not None}
            texts = [[name.text, name.topic] for name in names]
            return written("names", {"texts": texts} | values, profiles) if names else None

        steps = [[edit.call, edit.action, len(edit.topics)] for edit in fit.edits]
        contents = {
            "format_version": FORMAT_VERSION,
            "written_by": f"ihlda-ppl {__version__}",
            "arguments": describe(fit),
            **corpora,
            "best_chain": fit.known_best_chain,
            "topic_names": with_profiles(fit.attached_names),
            "edits": with_profiles([topic for edit in fit.edits for topic in edit.topics], steps=steps),
            "until": describe_until(fit.until),
            "chains": chains,
        }
        contents["sha256"] = manifest_checksum(contents)
        trace, manifest = new_path("unfinished"), new_path("unfinished")
        trace.write_bytes(fit.trace.to_netcdf(engine="h5netcdf"))  # HDF5 itself can crash on a full disk
        manifest.write_text(json.dumps(contents, indent=1) + "\n", encoding="utf-8")
        for path in (*fresh, self.folder):
            _flush(path)
        return corpora, manifest, trace


def _write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """As `numpy.savez_compressed` does, but at the fastest level, which it does not offer."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.lib.format.write_array(file, array, allow_pickle=False)


def _require_room_for_a_run(folder: Path) -> None:
    if not folder.is_dir():
        raise InputError(f"{folder} is a file; a run needs a folder")
    if (folder / MANIFEST).exists():
        # A damaged run may have lost either sign, and can still be replaced.
        if has_checkpoint_files(folder) or b'"written_by": "ihlda-ppl' in (folder / MANIFEST).read_bytes():
            return
        raise InputError(f"{folder} holds another program's {MANIFEST}; name a new or empty folder")
    for path in folder.iterdir():
        if path.name not in (LOCK, ".DS_Store") and not CHECKPOINT_NAME.fullmatch(path.name):
            raise InputError(f"{folder} holds other files, such as {path.name}; name a new or empty folder")


def _flush(path: Path) -> None:
    """Waits until a file, or a folder's list of names, is on the disk."""
    if path.is_dir() and os.name == "nt":  # Windows cannot open a folder
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    except OSError as error:  # some network and virtual file systems cannot do it
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)


def _delete(paths: list[Path]) -> None:
    for path in paths:
        with suppress(OSError):  # what stays is deleted with the next checkpoint
            shutil.rmtree(path) if path.is_dir() else path.unlink()
