"""`ihlda document`."""

import json
import sys
from html import escape
from pathlib import Path
from typing import Annotated

import typer

from ihlda_ppl._util.staging import staged
from ihlda_ppl.cli.merging import MergeLevel, MergeMinTokens
from ihlda_ppl.cli.options import AsJson, Force, Run


def document(
    run: Run,
    name: Annotated[str, typer.Argument(metavar="ID", help="The id of a document, or of one of its pieces.")],
    level: MergeLevel = 2,
    min_tokens: MergeMinTokens = None,
    out: Annotated[Path | None, typer.Option(help="An HTML file to write.")] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Show one document with its words coloured by branch."""
    from rich.console import Console

    from ihlda_ppl import load

    shown, console = load(run).document(name, level, min_tokens), Console(file=sys.stdout)
    if out is not None:
        head = f'<!doctype html><meta charset="utf-8"><title>{escape(shown.title)}</title>'
        with staged(out.parent, [out.name], force) as scratch:
            page = f'{head}<body style="font-family:sans-serif;margin:2em">{shown.to_html()}</body>\n'
            (scratch / out.name).write_text(page, encoding="utf-8")
    if as_json:
        typer.echo(json.dumps(shown.words.to_dict("records"), indent=2))
    elif out is not None:
        typer.echo(out)
    elif console.color_system and not console.no_color:
        console.print(shown)
    else:
        typer.echo(str(shown))
