"""Opening a saved run. Only JSON and plain arrays are read, so no file can run code."""

import json
import zipfile
import zlib
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ihlda_models.errors import InputError
from ihlda_ppl.corpus import Corpus
from ihlda_ppl.result import Fit, documents_of
from ihlda_ppl.saving.arguments import interpret
from ihlda_ppl.saving.chains import unpack_chain
from ihlda_ppl.saving.writer import FORMAT_VERSION, MANIFEST, OWN_NAME

_DAMAGE = (
    OSError,
    ValueError,
    KeyError,
    TypeError,
    IndexError,
    AttributeError,
    EOFError,
    NotImplementedError,
    zipfile.BadZipFile,
    zlib.error,
)


class _NewerRun(Exception):
    pass


def require_run(folder: str | PathLike[str]) -> Path:
    folder = Path(folder).expanduser()
    if not folder.exists():
        raise InputError(f"there is no run at {folder}")
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a saved run: it has no {MANIFEST}")
    return folder


def load(folder: str | PathLike[str]) -> Fit:
    """Opens a run that `Fit.save` or `fit(out=...)` wrote, finished or not."""
    folder = require_run(folder)
    manifest = folder / MANIFEST
    while True:
        text = manifest.read_bytes()
        try:
            return _read(folder, json.loads(text))
        except _NewerRun as newer:
            raise InputError(
                f"the run in {folder} has format version {newer}, and this ihlda-ppl reads up to {FORMAT_VERSION}: upgrade it"
            ) from None
        except _DAMAGE as error:
            if manifest.read_bytes() == text:  # otherwise a running fit has just replaced its checkpoint
                reason = (
                    f"{error} is missing" if isinstance(error, KeyError) else " ".join(str(error).split())
                )
                raise InputError(f"the run in {folder} is damaged: {reason}") from error


def _read(folder: Path, manifest: dict[str, Any]) -> Fit:
    def own(name: str) -> Path:
        if not OWN_NAME.fullmatch(name):
            raise ValueError(f"{name!r} is not a name of its files")
        return folder / name

    if manifest["format_version"] > FORMAT_VERSION:
        raise _NewerRun(manifest["format_version"])
    fields = interpret(manifest["arguments"])
    corpus = Corpus.load(own(manifest["corpus"]))
    heldout = Corpus.load(own(manifest["heldout"])) if "heldout" in manifest else None
    chains = []
    for values in manifest["chains"]:
        with own(values["file"]).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            chains.append(
                unpack_chain(fields["spec"], fields["settings"], documents_of(corpus), values, arrays)
            )
    if len(chains) != fields["settings"].chains or manifest["best_chain"] not in range(len(chains)):
        raise ValueError("a chain is missing")
    fit = Fit(corpus, heldout, chains=chains, **fields)
    vars(fit)["best_chain"] = manifest["best_chain"]  # as saved, so that later releases show the same tree
    return fit
