"""The commands that change a run's tree: name and edit."""

from pathlib import Path
from typing import Annotated

import typer

import ihlda_ppl as ih
from ihlda_models.errors import InputError
from ihlda_ppl._util.text import note, printable
from ihlda_ppl.cli.flags import Force, Run, terminal_width
from ihlda_ppl.saving.layout import require_run

Entries = list[str] | None


def name(
    run: Run,
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TOPIC=NAME]...", help="Such as T1=War. T1= takes a name away."),
    ] = None,
    template: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a CSV of the topics, with columns to fill in.")
    ] = None,
    table: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Read the names and the edits in this table.")
    ] = None,
    force: Force = False,
) -> None:
    """Name topics, and print the names. They are saved with the run and shown in every view."""
    from ihlda_ppl.saving.writer import RunWriter
    from ihlda_ppl.views.name_table import apply_table, write_name_table

    changes = {}
    for entry in names or ():
        topic, equals, text = entry.partition("=")
        if not equals:
            raise InputError(f"give a topic and its name, as in T1=War; got {entry!r}")
        changes[topic] = text
    if changes or table is not None:
        with RunWriter(require_run(run), force=True) as writer:
            fit = ih.load(run)
            if table is not None and changes and len(apply_table(fit, table).edits) > len(fit.edits):
                raise InputError(
                    f"the edits in {table} change the ids, so give further names in another command"
                )
            fit = (fit if table is None else apply_table(fit, table)).name_topics(changes)
            writer.write(fit)
    else:
        fit = ih.load(run)
    if template is not None:
        write_name_table(fit, template, force)
        note(f"Fill in name, and any of parent, merge_with and drop. Then pass --table {template}.")
    for topic, text in fit.names.items():
        typer.echo(f"{topic}\t{printable(text)}")


def edit(
    run: Run,
    merge: Annotated[Entries, typer.Option(help="Make topics one, as in T1.2,T1.3. Repeatable.")] = None,
    move: Annotated[Entries, typer.Option(help="Give a topic a new parent, as in T7=T2. Repeatable.")] = None,
    group: Annotated[Entries, typer.Option(help="Add a parent, as in Health=T8,T9. Repeatable.")] = None,
    drop: Annotated[Entries, typer.Option(help="Give a topic's text to its parent. Repeatable.")] = None,
    table: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Read a table that `ihlda name --template` wrote.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the last command's edits.")] = False,
    reset: Annotated[bool, typer.Option("--reset", help="Take back all edits.")] = False,
) -> None:
    """Merge, move, group or drop topics, and print the tree. The edits are saved with the run."""
    from ihlda_ppl.saving.writer import RunWriter
    from ihlda_ppl.views.name_table import apply_table

    has_flags = bool(merge or move or group or drop or undo or reset)
    if has_flags and table is not None:
        raise InputError("--table stands alone, since its edits change the ids")
    groups: dict[str, list[str]] = {}
    for name, topics in _pairs("--group", "Health=T8,T9", group):
        groups.setdefault(name, []).extend(_topics(topics))
    moves = {one: parent for some, parent in _pairs("--move", "T7=T2", move) for one in _topics(some)}
    if has_flags or table is not None:
        with RunWriter(require_run(run), force=True) as writer:
            fit = ih.load(run) if table is None else apply_table(ih.load(run), table)
            fit = fit.edit(
                merge=list(map(_topics, merge or ())) or None,
                move=moves or None,
                group=groups or None,
                drop=_topics(",".join(drop or ())) or None,
                undo=undo,
                reset=reset,
            )
            writer.write(fit)
    else:
        fit = ih.load(run)
    typer.echo(fit.format_tree(min_tokens=0, width=terminal_width()))
    if fit.edits:
        typer.echo(f"Edits, by the ids of their time: {'; '.join(map(str, fit.edits))}.")


def _topics(text: str) -> list[str]:
    return list(filter(None, map(str.strip, text.split(","))))


def _pairs(flag: str, example: str, entries: Entries) -> list[tuple[str, str]]:
    parts = [entry.rpartition("=") for entry in entries or ()]
    if bad := [right for left, _, right in parts if not left]:
        raise InputError(f"{flag} takes the form {example}; got {bad[0]!r}")
    return [(left.strip(), right) for left, _, right in parts]
