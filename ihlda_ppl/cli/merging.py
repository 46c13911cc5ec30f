"""The flags of the commands that merge topics, as `cut` does."""

from typing import Annotated

import typer

MergeLevel = Annotated[
    int | None, typer.Option(help="Merge topics below this level into their ancestors; 2 gives the branches.")
]
MergeMinTokens = Annotated[int | None, typer.Option(help="Merge smaller subtrees into their parents.")]
