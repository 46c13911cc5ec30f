"""What the commands that sample have to say."""

from __future__ import annotations

import json
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from ihlda_ppl.messages import note

if TYPE_CHECKING:
    from ihlda_ppl.result import Fit


@contextmanager
def pointing_to_resume(out: Path | None) -> Iterator[None]:
    """Tells the user that a run which stops early is saved."""
    from ihlda_ppl.sampling.run import RunStopped
    from ihlda_ppl.saving.writer import MANIFEST

    try:
        yield
    except RunStopped as stop:
        if stop.fit is not None and out is not None:
            stop.args = (f"{stop}; the run is saved, and `ihlda resume {out} --max-nodes N` goes on",)
        raise
    except KeyboardInterrupt:
        saved = out is not None and (out / MANIFEST).exists()
        note(f"Stopped. `ihlda resume {out}` goes on from the last checkpoint." if saved else "Stopped.")
        raise


def print_result(fit: Fit, out: Path | None, as_json: bool) -> None:
    """The tree and the convergence summary."""
    diagnosis = fit.diagnose()
    if as_json:
        from ihlda_ppl.views.records import topic_records

        run = {
            "run": None if out is None else str(out),
            "arguments": fit.describe(),
            "verdict": diagnosis.verdict,
        }
        typer.echo(json.dumps(run | {"topics": topic_records(fit, 10, 5)}, indent=2))
    else:
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
        typer.echo("\n".join([fit.format_tree(width=width), *fit.truncation_notes(), "", diagnosis.brief()]))
    if out is not None:
        note(
            f"Saved in {out}. Next: ihlda show, diagnose, evaluate, report or export, each with that folder."
        )
