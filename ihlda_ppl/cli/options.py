"""Single arguments and flags that commands share. `flags.py` has the groups."""

from pathlib import Path
from typing import Annotated

import typer

Run = Annotated[Path, typer.Argument(metavar="RUN", help="The folder of a run.")]
Level = Annotated[int | None, typer.Option(help="Fold away topics below this level. The root is level 1.")]
MinTokens = Annotated[
    int | None,
    typer.Option(
        help="Fold away subtrees with fewer tokens; 0 shows all. Default: 100, less if the corpus is tiny."
    ),
]
Words = Annotated[int, typer.Option(help="Words to list for each topic.")]
Documents = Annotated[int, typer.Option(help="Documents to list for each topic.")]
Chain = Annotated[int | None, typer.Option(help="Chain, counted from 0. Default: the run's best.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Force = Annotated[bool, typer.Option("--force", help="Replace files that exist.")]
Vocabulary = Annotated[Path | None, typer.Option(help="The word list of a file of counts (LDA-C or UCI).")]
Progress = Annotated[bool, typer.Option(help="Show progress on stderr.")]
CheckpointSeconds = Annotated[float, typer.Option(help="Save the run this often.")]
