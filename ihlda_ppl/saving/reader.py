"""Opening a saved run. Only JSON and plain arrays are read, so no file can run code."""

import errno
import json
from collections.abc import Iterator
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ihlda_models.errors import InputError
from ihlda_ppl._util.files import CHECKPOINT_NAME, MANIFEST
from ihlda_ppl.corpus import Corpus
from ihlda_ppl.results.edits import Edit, Name, attached
from ihlda_ppl.results.result import AnyResult, documents_of
from ihlda_ppl.saving.arguments import interpret, interpret_until
from ihlda_ppl.saving.chains import unpack_chain
from ihlda_ppl.saving.layout import (
    FORMAT_VERSION,
    file_checksum,
    manifest_checksum,
    require_run,
)


class _NewerRun(Exception):
    pass


def read_run(folder: str | PathLike[str], kind: type[AnyResult]) -> AnyResult:
    folder, text = require_run(folder), b""
    while True:
        try:
            text = (folder / MANIFEST).read_bytes()
            return _read(folder, _parse(text), kind)
        except _NewerRun as newer:
            raise InputError(
                f"the run in {folder} has format version {newer}, "
                f"and this ihlda-ppl reads up to {FORMAT_VERSION}: upgrade it"
            ) from None
        except Exception as error:  # NumPy, zipfile and json have a dozen ways to report a bad byte
            if fault := _fault_of_the_machine(error):
                raise InputError(f"cannot open the run in {folder}: {fault}") from error
            if (folder / MANIFEST).read_bytes() == text:  # or a running fit has just replaced its checkpoint
                reason = (
                    f"{error} is missing" if isinstance(error, KeyError) else " ".join(str(error).split())
                )
                raise InputError(f"the run in {folder} is damaged: {reason}") from error


def _fault_of_the_machine(error: BaseException | None) -> str | None:
    """The cause, if it does not lie in the files."""
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    if isinstance(error, ImportError):
        return f"a library is missing or broken ({' '.join(str(error).split())})"
    if isinstance(error, OSError) and error.errno not in (None, errno.ENOENT, errno.EINVAL):
        return f"{error.strerror} ({error.filename})" if error.filename else error.strerror
    return None if error is None else _fault_of_the_machine(error.__cause__)


def _parse(text: bytes) -> dict[str, Any]:
    try:
        manifest = json.loads(text)
        if manifest["format_version"] > FORMAT_VERSION:
            raise _NewerRun(manifest["format_version"])
    except (ValueError, TypeError) as error:
        raise ValueError(f"{MANIFEST} cannot be read ({error})") from error
    if manifest["sha256"] != manifest_checksum(manifest):
        raise ValueError(f"{MANIFEST} does not match its checksum")
    return manifest


def _read(folder: Path, manifest: dict[str, Any], kind: type[AnyResult]) -> AnyResult:
    def part(name: str) -> Path:
        if not CHECKPOINT_NAME.fullmatch(name):
            raise ValueError(f"{name!r} is not a name of its files")
        if not (folder / name).exists():
            raise ValueError(f"{name} is missing")
        return folder / name

    def arrays_of(entry: dict[str, Any]) -> dict[str, np.ndarray]:
        path = part(entry["file"])
        if file_checksum(path) != entry["sha256"]:
            raise ValueError(f"{path.name} does not match its checksum")
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            return dict(arrays)

    def names_of(entry: dict[str, Any]) -> Iterator[Name]:
        profiles = arrays_of(entry)
        return (
            Name(text, topic, profiles.get(str(place))) for place, (text, topic) in enumerate(entry["texts"])
        )

    fields = interpret(manifest["arguments"])
    if entry := manifest.get("edits"):
        topics = names_of(entry)
        fields["edits"] = tuple(
            Edit(call, action, tuple(islice(topics, n))) for call, action, n in entry["steps"]
        )
    fields["until"] = interpret_until(manifest.get("until"))
    corpus = Corpus.load(part(manifest["corpus"]))
    fields |= {
        name: Corpus.load(part(manifest[name])) if name in manifest else None
        for name in ("heldout", "unseen")
    }
    spec, settings, documents = fields["spec"], fields["settings"], documents_of(corpus)
    saved = [
        entry and unpack_chain(spec, settings, documents, entry, arrays_of(entry))
        for entry in manifest["chains"]
    ]
    chains, best = [chain for chain in saved[: settings.chains] if chain], manifest["best_chain"]
    if len(chains) != settings.chains or best not in (None, *range(len(chains))):
        raise ValueError("a chain is missing")
    fit = kind(corpus, chains=chains, joining=tuple(saved[settings.chains :]), **fields)
    fit.known_best_chain = best

    if entry := manifest.get("topic_names"):
        names = list(names_of(entry))
    else:  # version 2 has names by the ids of the best chain's final state
        names = [*attached(manifest["names"], fit.final_profiles(best))] if manifest.get("names") else []
        names += map(Name, manifest.get("lost_names", ()))
    fit.attached_names = tuple(names)
    return fit
