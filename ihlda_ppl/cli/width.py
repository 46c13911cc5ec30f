"""`ihlda width`."""

import json
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ihlda_models.errors import InputError
from ihlda_ppl._util.messages import note
from ihlda_ppl._util.staging import staged
from ihlda_ppl.cli.flags import with_flag_groups
from ihlda_ppl.cli.options import AsJson, Force, Vocabulary
from ihlda_ppl.corpus.options import ReadOptions

PLOT_SUFFIXES = (".png", ".pdf", ".svg")


@with_flag_groups
def width(
    corpus: Annotated[
        Path, typer.Argument(metavar="CORPUS", help="A table, a text file, a folder or an archive.")
    ],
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
    from ihlda_ppl.corpus import read_corpus
    from ihlda_ppl.sizing.choosing import choose_width

    if plot is not None and plot.suffix.lower() not in PLOT_SUFFIXES:
        raise InputError(f"--plot must end in one of {', '.join(PLOT_SUFFIXES)}; got {str(plot)!r}")
    documents = read_corpus(corpus, vocabulary=vocabulary, **asdict(reading))
    for sentence in (f"Read {documents}.", *documents.notes):
        note(sentence)
    with nullcontext() if plot is None else staged(plot.parent, [plot.name], force) as scratch:
        choice = choose_width(documents, depth, max_width=max_width, max_documents=max_documents, seed=seed)
        if plot is not None and scratch is not None:
            from matplotlib import pyplot

            figure = choice.plot()
            figure.savefig(scratch / plot.name, dpi=150)
            pyplot.close(figure)
    typer.echo(json.dumps(choice.to_dict(), indent=2, allow_nan=False) if as_json else str(choice))
    if plot is not None:
        note(f"Wrote {plot}.")
