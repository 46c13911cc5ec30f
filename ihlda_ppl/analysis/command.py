"""The `ihlda fit` command that repeats a run. Flags mirror keywords, so it is built from their names."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from ihlda_models.errors import InputError
from ihlda_ppl._util.files import without_folders
from ihlda_ppl._util.text import listed
from ihlda_ppl.results.result import Result
from ihlda_ppl.saving.arguments import CUSTOM, describe

OUT = "runs/repeated"
"""The default folder may be that of the first run, and would be refused."""
_NONE_MEANS_NO_LIMIT = ("depth", "width")
_ONE_FLAG_AN_ITEM = (
    "extra_stop_words",
    "extra_phrases",
    "select",
    "text_column",
    "metadata_on",
    "column_types",
)
_FILES_ONLY = ("stop_words", "vocabulary")
_MAY_BE_FILES = ("source", "metadata", "extra_stop_words", "extra_phrases", *_FILES_ONLY)
_GIVEN_IF_RAISED = {"max_nodes": 100_000, "max_trace_gb": 4.0, "discard": 0}
"""The limits change no draw, and few runs discard any."""


def repeat_command(fit: Result, *, to_share: bool = False) -> str:
    """The shell command that gives the same draws, when it is run where the corpus was read.

    It spells out every setting of the model and the sampler, so that it does not depend on defaults. For a
    run with `until` it gives the length that was reached, so that it does not depend on the clock either.

    Args:
        to_share: Leave out the folders of any file that is not below the working folder.

    Raises:
        InputError: With the reason, if no command can: Python objects or code went into the run, or it does
            not record how its corpus was read.

    >>> import pathlib, ihlda_ppl as ih
    >>> _ = pathlib.Path("notes.txt").write_text("army navy war\\ntax bank debt\\n" * 10)
    >>> fit = ih.fit("notes.txt", width=2, warmup=5, draws=5, stick_sampler="slice", progress=False)
    >>> repeat_command(fit)[:39]
    'ihlda fit notes.txt --depth 3 --width 2'
    """
    if reasons := list(_obstacles(fit)):
        raise InputError(f"no command can repeat this run: {'; '.join(reasons)}")
    origin = _last_read(fit)
    keywords = {"source": origin["source"]} | origin["options"] | {"select": origin["selections"]}
    keywords = (_without_folders(keywords) if to_share else keywords) | describe(fit) | {"out": OUT}
    source = keywords.pop("source")
    words = [word for name, value in keywords.items() for word in _flags(name, value)]
    return shlex.join(["ihlda", "fit", f"./{source}" if source.startswith("-") else source, *words])


def _last_read(fit: Result) -> dict[str, Any]:
    """A selection from a saved corpus has other words than one from its source, so it starts there."""
    origin = fit.corpus.origin
    if not (saved := origin.get("saved")):
        return origin
    since = origin["selections"][saved["after"] :]
    return origin | {"source": saved["folder"], "options": {}, "selections": since}


def _without_folders(keywords: dict[str, Any]) -> dict[str, Any]:
    files = {name: _items(keywords[name]) for name in _MAY_BE_FILES if name in keywords}
    paths = [path for items in files.values() for path in items]
    short = dict(zip(paths, without_folders(paths), strict=True))
    shown = {name: [short[path] for path in items] for name, items in files.items()}
    return keywords | {
        name: items if name in _ONE_FLAG_AN_ITEM else items[0] for name, items in shown.items()
    }


def _obstacles(fit: Result) -> Iterator[str]:
    """The reasons why no command can repeat the run."""
    origin, arguments = _last_read(fit), describe(fit)
    if not origin:
        yield "it does not record how its corpus was read"
    else:
        if origin["source"] is None:
            yield "its documents were a Python object, not a file"
        objects = [
            name
            for name, value in origin["options"].items()
            if value is None or (name in _FILES_ONLY and not isinstance(value, str))
        ]
        if objects:
            yield f"{listed(objects)} came from Python, not from a file"
        if origin.get("holdouts", 0) > bool(fit.holdout) + bool(fit.holdout_documents):
            yield "some of its tokens were held out in Python"
        if None in origin["selections"]:
            yield "its documents were selected by a mask or by ids, or by a query that names those left out"
        elif origin["selections"] and not ("saved" in origin or origin.get("words_from_selection")):
            yield "its words were chosen before its documents were selected"
    priors = [prior for entry in arguments["priors"].values() for prior in _items(entry)]
    code = {
        "priors": any(prior["family"] == CUSTOM for prior in priors),
        "model": arguments["model"] == CUSTOM,
        "moves": CUSTOM in _items(arguments["moves"]),
    }
    if names := [name for name, is_code in code.items() if is_code]:
        yield f"{listed(names)} had Python code"


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _flags(name: str, value: Any) -> list[str]:
    flag = f"--{name.replace('_', '-')}"
    if name == "moves" and not (value and isinstance(value, list)):
        return [flag, "all" if value else "none"]
    if value is False or (value is None and name not in _NONE_MEANS_NO_LIMIT):
        return []
    if name in _GIVEN_IF_RAISED and value <= _GIVEN_IF_RAISED[name]:
        return []
    if value is True:
        return [flag]
    if isinstance(value, Mapping):
        entries = [f"{key}={spelt(entry)}" for key, entry in value.items()]
    else:
        entries = list(map(spelt, _items(value) if name in _ONE_FLAG_AN_ITEM else [value]))
    return [word for entry in entries for word in (flag, entry)]


def spelt(value: Any) -> str:
    """A value of `describe` as a flag takes it.

    >>> spelt([6, None]), spelt({"family": "Gamma", "concentration": 2.0, "rate": 0.25})
    ('6,none', 'Gamma(2,0.25)')
    """
    if isinstance(value, Mapping):
        parameters = [number for name, number in value.items() if name != "family"]
        return f"{value['family']}({spelt(parameters)})"
    if isinstance(value, list | tuple):
        return ",".join(map(spelt, value))
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "none" if value is None else str(value)
