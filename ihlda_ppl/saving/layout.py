"""Finding a run's folder, and the checksums that tie its files together."""

import hashlib
import json
from os import PathLike
from pathlib import Path
from typing import Any

from ihlda_models.errors import InputError
from ihlda_ppl._util.files import LOCK, MANIFEST, TRACE, has_checkpoint_files

FORMAT_VERSION = 3
CHECKPOINT_SECONDS = 60.0


def run_path(folder: str | PathLike[str]) -> Path:
    if not isinstance(folder, str | PathLike):
        raise InputError(f"a run is kept in a folder, so give a path; got {folder!r}")
    return Path(folder).expanduser()


def require_run(folder: str | PathLike[str]) -> Path:
    folder = run_path(folder)
    if (folder / MANIFEST).is_file():
        return folder
    if not folder.exists():
        raise InputError(f"there is no run at {folder}")
    if folder.is_file():
        raise InputError(f"{folder} is a file; name the folder of a run")
    if (folder / TRACE).exists() and has_checkpoint_files(folder):  # the trace is written after the manifest
        raise InputError(
            f"the run in {folder} has lost its {MANIFEST}, and cannot be opened: restore that file"
        )
    hint = ", so the fit has not reached its first checkpoint" if (folder / LOCK).exists() else ""
    raise InputError(f"{folder} is not a saved run: it has no {MANIFEST}{hint}")


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def manifest_checksum(manifest: dict[str, Any]) -> str:
    """Of its values, so that a change of line endings does no harm."""
    values = {name: value for name, value in manifest.items() if name != "sha256"}
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()
