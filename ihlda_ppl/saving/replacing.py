"""What must not be lost when a run is written over another: draws that it lacks, names and edits."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import listed, note, printable
from ihlda_ppl.results.result import AnyResult, Result
from ihlda_ppl.saving.arguments import describe
from ihlda_ppl.saving.reader import read_run
from ihlda_ppl.saving.writer import MADE_FROM_A_RUN, RunWriter

_CHANGED_BY_RESUMING = ("chains", "draws", "thin", "discard", "max_nodes", "max_trace_gb")


def save(fit: Result, writer: RunWriter) -> None:
    """Where the folder has the same run at a later point, only the names and edits are saved."""
    saved = _saved_run(writer)
    if saved is None or not _has_more(saved, fit):
        _check_what_is_replaced(saved, fit, writer)
        writer.write(fit)
    elif _has_more(fit, saved):
        raise InputError(
            f"this fit and the run in {writer.folder} have each gone on in a way that the other has not: "
            "save it in another folder"
        )
    else:
        _note_replaced_edits(saved, later := saved.with_curation_of(fit), writer)
        writer.write(later)
        what = "names and edits" if fit.edits else "names"
        note(f"{writer.folder} holds this run at a later point, so it keeps its draws and gets the {what}.")


def check_resuming(planned: Result, writer: RunWriter) -> None:
    saved = _saved_run(writer)
    if saved is not None and _has_more(saved, planned):
        raise InputError(f"{writer.folder} holds this run at a later point: load it again, and resume that")
    _check_what_is_replaced(saved, planned, writer)


def starting(unstarted: AnyResult, writer: RunWriter) -> AnyResult:
    """A new fit takes over the names and edits, which go to the topics that it finds again."""
    saved = _saved_run(writer)
    if saved is not None and _has_same_documents(saved, unstarted):
        if saved.attached_names:
            texts = listed(name.text for name in saved.attached_names)
            note(f"The names of the run that is replaced go to the same topics of the new one: {texts}.")
        if saved.edits:
            note("The edits of the run that is replaced are made again, where their topics are found.")
        return replace(unstarted, attached_names=saved.attached_names, edits=saved.edits)
    _check_what_is_replaced(saved, unstarted, writer)
    return unstarted


def _check_what_is_replaced(saved: Result | None, fit: Result, writer: RunWriter) -> None:
    if saved is None:
        return
    if not set(saved.corpus.ids) <= set(fit.corpus.ids):
        for path in (writer.folder / name for name in MADE_FROM_A_RUN):
            if path.exists():
                raise InputError(f"{path} may quote documents that the new run leaves out: move or delete it")
    texts = {name.text for name in fit.attached_names}
    if gone := [f"{name.topic}={name.text}" for name in saved.attached_names if name.text not in texts]:
        note(printable(f"These names of the run in {writer.folder} are replaced with it: {'; '.join(gone)}."))
    _note_replaced_edits(saved, fit, writer)


def _note_replaced_edits(saved: Result, fit: Result, writer: RunWriter) -> None:
    if gone := [text for text in map(str, saved.edits) if text not in map(str, fit.edits)]:
        note(f"These edits of the run in {writer.folder} are replaced with it: {'; '.join(gone)}.")


def _saved_run(writer: RunWriter) -> Result | None:
    with suppress(InputError):  # there is none, or it is damaged
        return read_run(writer.folder, Result)
    return None


def _has_same_documents(one: Result, other: Result) -> bool:
    return (one.corpus.ids, one.corpus.excerpts) == (other.corpus.ids, other.corpus.excerpts)


def _has_more(one: Result, other: Result) -> bool:
    """Whether they are the same run, and the first has an iteration of some chain that the second lacks."""
    arguments, others = (describe(fit) | dict.fromkeys(_CHANGED_BY_RESUMING) for fit in (one, other))
    if arguments != others or not np.array_equal(one.corpus.words, other.corpus.words):
        return False
    ours, theirs = (
        [chain.iteration if chain else 0 for chain in (*f.chains, *f.joining)] for f in (one, other)
    )
    return any(iteration > (theirs[i] if i < len(theirs) else 0) for i, iteration in enumerate(ours))
