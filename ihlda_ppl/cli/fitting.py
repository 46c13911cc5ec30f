"""The commands that make a run: demo, width, fit and resume."""

from __future__ import annotations

import json
import shlex
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import ihlda_ppl as ih
from ihlda_models.errors import InputError
from ihlda_ppl._util.files import MANIFEST, staged
from ihlda_ppl._util.text import note
from ihlda_ppl.cli.flags import (
    AsJson,
    ChainFlags,
    CheckpointSeconds,
    Force,
    ModelFlags,
    Progress,
    Run,
    SamplerFlags,
    Seed,
    Vocabulary,
    terminal_width,
    with_flag_groups,
)
from ihlda_ppl.read_options import ReadOptions
from ihlda_ppl.sampling.interrupts import HANG_UP
from ihlda_ppl.saving.layout import CHECKPOINT_SECONDS, require_run, run_path

Source = Annotated[
    Path, typer.Argument(metavar="CORPUS", help="A table, a text file, a folder or an archive.")
]
PLOT_SUFFIXES = (".png", ".pdf", ".svg")


def demo(
    out: Annotated[Path | None, typer.Option(help="A folder to save the run in.")] = None,
    warmup: Annotated[int | None, typer.Option(help="As in `ihlda fit`.")] = None,
    draws: Annotated[int | None, typer.Option(help="As in `ihlda fit`.")] = None,
    seed: Seed = 0,
    force: Force = False,
    progress: Progress = True,
    as_json: AsJson = False,
) -> None:
    """Fit the docstrings of the installed SciPy, and print the tree with a convergence summary."""
    note("The demo corpus is the docstrings of the installed SciPy. The fit uses --preset readable.")
    corpus = ih.demo_corpus()
    with _pointing_to_resume(out):
        result = ih.fit(
            corpus,
            preset="readable",
            warmup=warmup,
            draws=draws,
            seed=seed,
            out=out,
            force=force,
            progress=progress,
        )
    _print_result(result, out, as_json)


@with_flag_groups
def width(
    corpus: Source,
    reading: ReadOptions,
    depth: Annotated[int, typer.Option(help="Levels of the tree, the root's included.")] = 3,
    max_width: Annotated[int, typer.Option(help="The largest width that may be chosen.")] = 12,
    max_documents: Annotated[int, typer.Option(help="Sample a larger corpus down to this many.")] = 3000,
    seed: Annotated[int, typer.Option(help="Decides the sample and the clustering.")] = 0,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the evidence in a .png, .pdf or .svg file.")
    ] = None,
    vocabulary: Vocabulary = None,
    as_json: AsJson = False,
    force: Force = False,
) -> None:
    """Suggest a width for each level of the tree, without a fit."""
    if plot is not None and plot.suffix.lower() not in PLOT_SUFFIXES:
        raise InputError(f"--plot must end in one of {', '.join(PLOT_SUFFIXES)}; got {str(plot)!r}")
    documents = ih.read_corpus(corpus, vocabulary=vocabulary, **asdict(reading))
    for sentence in (f"Read {documents}.", *documents.notes):
        note(sentence)
    with nullcontext() if plot is None else staged(plot.parent, [plot.name], force) as scratch:
        choice = ih.choose_width(
            documents, depth, max_width=max_width, max_documents=max_documents, seed=seed
        )
        if plot is not None and scratch is not None:
            from matplotlib import pyplot

            figure = choice.plot()
            figure.savefig(scratch / plot.name, dpi=150)
            pyplot.close(figure)
    typer.echo(json.dumps(choice.to_dict(), indent=2, allow_nan=False) if as_json else str(choice))
    if plot is not None:
        note(f"Wrote {plot}.")


@with_flag_groups
def fit(
    corpus: Source,
    model: ModelFlags,
    chains: ChainFlags,
    sampler: SamplerFlags,
    reading: ReadOptions,
    out: Annotated[
        Path | None, typer.Option(help="The folder to save the run in. Default: runs/NAME.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a run that is there already.")] = False,
    preset: Annotated[
        str | None,
        typer.Option(help="readable keeps general words high in the tree. Default: the poster's model."),
    ] = None,
    seed_words: Annotated[
        list[str] | None,
        typer.Option(
            help="Start a named branch from words, as in war=army,troops, or a subtopic, as in "
            "war::navy=ship*,fleet. Repeatable."
        ),
    ] = None,
    vocabulary: Vocabulary = None,
    checkpoint_seconds: CheckpointSeconds = CHECKPOINT_SECONDS,
    progress: Progress = True,
    as_json: AsJson = False,
) -> None:
    """Fit a tree of topics to a corpus, save the run, and print the tree with a convergence summary."""
    from ihlda_ppl.corpus import report_corpus

    def read() -> ih.Corpus:
        documents = ih.read_corpus(corpus, vocabulary=vocabulary, **asdict(reading))
        if not progress:  # the reader's choices are never left unsaid
            report_corpus(documents)
        return documents

    out = out or Path("runs", corpus.resolve().name.split(".")[0] or "corpus")
    keywords = model.fit_keywords() | asdict(chains) | sampler.keywords()
    keywords |= {"preset": preset, "seed_words": _seeds(seed_words) if seed_words else None}
    with _pointing_to_resume(out):
        result = ih.fit(
            read, **keywords, out=out, force=force, checkpoint_seconds=checkpoint_seconds, progress=progress
        )
    _print_result(result, out, as_json)


def _seeds(entries: list[str]) -> dict[str, list[str]]:
    seeds: dict[str, list[str]] = {}
    for entry in entries:
        name, equals, words = entry.partition("=")
        if not equals:
            raise InputError(f"--seed-words takes a name and words, as in war=army,troops; got {entry!r}")
        seeds.setdefault(name.strip(), []).extend(filter(None, map(str.strip, words.split(","))))
    return seeds


def resume(
    run: Run,
    draws: Annotated[
        int | None, typer.Option(help="Draws to add to each chain, beyond those planned.")
    ] = None,
    chains: Annotated[int | None, typer.Option(help="Chains to add.")] = None,
    until: Annotated[
        str | None,
        typer.Option(
            help="stable adds chains until the tree recurs; converged adds draws until R-hat passes."
        ),
    ] = None,
    max_minutes: Annotated[
        float | None, typer.Option(help="More minutes for --until, or for a run that was fitted with it.")
    ] = None,
    max_nodes: Annotated[int | None, typer.Option(help="A new limit on a tree's nodes.")] = None,
    max_trace_gb: Annotated[float | None, typer.Option(help="A new limit on the draws' memory.")] = None,
    checkpoint_seconds: CheckpointSeconds = CHECKPOINT_SECONDS,
    progress: Progress = True,
    as_json: AsJson = False,
) -> None:
    """Finish a run that was stopped, or add draws or chains. The draws equal those of an unbroken run."""
    began = time.monotonic()
    from ihlda_ppl.front.resuming import extended
    from ihlda_ppl.front.running import complete
    from ihlda_ppl.saving.writer import RunWriter

    require_run(run)
    with RunWriter(run, force=True) as writer, _pointing_to_resume(run, resuming=True):
        previous = ih.load(run)  # under the lock, so that no other process can get ahead of it
        result = extended(
            previous,
            draws,
            chains=chains,
            until=until,
            max_minutes=max_minutes,
            max_nodes=max_nodes,
            max_trace_gb=max_trace_gb,
        )
        outcome = result.until and result.until.outcome
        if outcome == "out of time":
            note("The run has used its time; give it more with --max-minutes.")
        elif outcome == "converged":
            note("The run has converged; add to it with --draws.")
        elif outcome or not (result.until or result.joining or result.n_draws < result.settings.draws):
            note("The run is complete; add to it with --chains or --draws.")
        result = complete(result, writer, checkpoint_seconds, None, progress, began)
    _print_result(result, run, as_json)


@contextmanager
def _pointing_to_resume(out: Path | None, resuming: bool = False) -> Iterator[None]:
    """Tells the user that a run which stops early is saved. SIGTERM and SIGHUP count as Ctrl-C."""

    def manifest() -> bytes | None:
        path = None if out is None else run_path(out) / MANIFEST
        return path.read_bytes() if path is not None and path.is_file() else None

    not_this_run = (None,) if resuming else (None, manifest())  # --force has not yet replaced an older one
    advice = f"`ihlda resume {shlex.quote(str(out))}` goes on from the last checkpoint"
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, *HANG_UP):
                if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
                    stack.callback(signal.signal, number, signal.signal(number, signal.default_int_handler))
        try:
            yield
        except ih.RunStopped as stop:
            if manifest() not in not_this_run:
                stop.args = (f"{stop}; {advice}",)
            raise
        except KeyboardInterrupt:
            note("Stopped, with nothing saved." if manifest() in not_this_run else f"Stopped. {advice}.")
            raise


def _print_result(fit: ih.Fit, out: Path | None, as_json: bool) -> None:
    """The tree and the convergence summary."""
    diagnosis = fit.diagnose()
    if as_json:
        from ihlda_ppl.views.rankings import topic_records

        run = {
            "run": None if out is None else str(out),
            "arguments": fit.describe(),
            "verdict": diagnosis.verdict,
            "agreement": diagnosis.agreement,
            "truncation_notes": fit.truncation_notes(),
        }
        typer.echo(json.dumps(run | {"topics": topic_records(fit, fit.corpus)}, indent=2))
    else:
        tree = fit.format_tree(width=terminal_width())
        typer.echo("\n".join([tree, *fit.truncation_notes(), "", diagnosis.brief()]))
    if out is not None:
        note(
            f"Saved in {out}. Next: ihlda show, diagnose, evaluate, report or export, each with that folder."
        )
