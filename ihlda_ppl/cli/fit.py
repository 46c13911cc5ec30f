"""`ihlda fit`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ihlda_ppl.cli.flags import (
    ChainFlags,
    CheckpointSeconds,
    ModelFlags,
    Progress,
    SamplerFlags,
    with_flag_groups,
)
from ihlda_ppl.cli.printing import pointing_to_resume, print_result
from ihlda_ppl.cli.view_options import AsJson, Vocabulary
from ihlda_ppl.corpus.options import ReadOptions
from ihlda_ppl.messages import report_corpus


@with_flag_groups
def fit(
    corpus: Annotated[
        Path, typer.Argument(metavar="CORPUS", help="A table, a text file, a folder or an archive.")
    ],
    model: ModelFlags,
    chains: ChainFlags,
    sampler: SamplerFlags,
    reading: ReadOptions,
    out: Annotated[
        Path | None, typer.Option(help="The folder to save the run in. Default: runs/NAME.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a run that is there already.")] = False,
    vocabulary: Vocabulary = None,
    checkpoint_seconds: CheckpointSeconds = 60.0,
    progress: Progress = True,
    as_json: AsJson = False,
) -> None:
    """Fit a tree of topics to a corpus, save the run, and print the tree with a convergence summary."""
    from ihlda_models.spec import ModelSpec
    from ihlda_ppl import fitting
    from ihlda_ppl.corpus import read_corpus
    from ihlda_ppl.saving.writer import RunWriter

    out = out or Path("runs", corpus.resolve().name.split(".")[0] or "corpus")
    keywords = model.keywords()
    with RunWriter(out, force):  # these mistakes are found before a large corpus is read
        ModelSpec(**keywords)
    documents = read_corpus(corpus, vocabulary=vocabulary, **asdict(reading))
    keywords |= asdict(chains) | sampler.keywords() | {"checkpoint_seconds": checkpoint_seconds}
    with pointing_to_resume(out):
        result = fitting.fit(documents, **keywords, out=out, force=force, progress=progress)
    if not progress:  # the reader's choices are never left unsaid
        report_corpus(result.corpus)
    print_result(result, out, as_json)
