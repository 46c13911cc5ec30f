"""The commands that use a run's topics: prevalence, effects and infer."""

import io
import json
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import ihlda_ppl as ih
from ihlda_models.errors import InputError
from ihlda_ppl._util.files import staged
from ihlda_ppl._util.text import note, printable, strict_json
from ihlda_ppl.cli.flags import (
    AsJson,
    Cluster,
    ColumnTypes,
    Force,
    MergeLevel,
    MergeMinTokens,
    NewDocuments,
    Run,
    Seed,
    Vocabulary,
    WithMetadata,
    cluster_choice,
    with_flag_groups,
)
from ihlda_ppl.read_options import PREPROCESSING_OPTIONS, ReadOptions


def prevalence(
    run: Run,
    columns: Annotated[
        list[str] | None, typer.Argument(metavar="[COLUMN]...", help="Metadata columns. Default: label.")
    ] = None,
    level: MergeLevel = None,
    min_tokens: MergeMinTokens = None,
    bins: Annotated[
        list[str] | None,
        typer.Option(
            help="A number of bins, edges (1800,1900,2000), or decade, year, quarter, month, week or day. "
            "For several columns, repeat it as COLUMN=BINS."
        ),
    ] = None,
    pooled: Annotated[bool, typer.Option(help="Pool the draws, or use the final state of one chain.")] = True,
    out: Annotated[Path | None, typer.Option(help="A CSV file to write.")] = None,
    documents: NewDocuments = None,
    column_types: ColumnTypes = None,
    force: Force = False,
) -> None:
    """Print the mean share of each topic in each group of documents."""
    import pandas as pd

    from ihlda_ppl.views.export import write_csv

    by_column = {name: _bins(text) for name, _, text in (entry.rpartition("=") for entry in bins or ())}
    wanted = by_column[""] if list(by_column) == [""] else by_column
    fit, new = _load_for_analysis(run, documents, column_types)
    table = fit.prevalence(columns or "label", level, min_tokens, wanted, pooled=pooled, documents=new)
    if out is not None:
        with staged(out.parent, [out.name], force) as scratch:
            write_csv(table.labelled().set_axis(table.columns, axis=1), scratch / out.name)
    whole = ("display.max_rows", None, "display.max_columns", None, "display.width", None)
    with pd.option_context(*whole, "display.float_format", "{:.1%}".format):
        typer.echo(repr(table))


def _bins(text: str) -> Any:
    if "," in text:
        return [edge.strip() for edge in text.split(",")]
    return int(text) if text.strip().isdecimal() and len(text) < 20 else text.strip().lower()


def effects(
    run: Run,
    formula: Annotated[
        str, typer.Argument(metavar="FORMULA", help="Metadata columns, as in 'party + bs(year, df=5)'.")
    ],
    level: MergeLevel = None,
    min_tokens: MergeMinTokens = None,
    interval: Annotated[float, typer.Option(help="The intervals' probability.")] = 0.9,
    cluster: Cluster = "auto",
    only_found: Annotated[
        bool, typer.Option("--only-found", help="Estimate each topic from the draws that have it.")
    ] = False,
    out: Annotated[Path | None, typer.Option(help="A folder for effects.csv and the plots.")] = None,
    plot: Annotated[
        list[str] | None,
        typer.Option(help="A column to plot into --out. Repeatable. Default: each of the formula's."),
    ] = None,
    by: Annotated[str | None, typer.Option(help="Plot each category of this column separately.")] = None,
    topics: Annotated[
        str | None, typer.Option(help="The topics to plot, as in T1,T2.3. Default: all.")
    ] = None,
    formats: Annotated[str, typer.Option("--format", help="Of the plots: any of png,pdf,svg.")] = "png",
    documents: NewDocuments = None,
    column_types: ColumnTypes = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Regress the documents' shares of topics on their metadata, with intervals and plots."""
    from ihlda_ppl.views.export import write_effects

    if out is None and (plot or by or topics):
        raise InputError("--plot, --by and --topics are for plots, which need a folder as --out")
    fit, new = _load_for_analysis(run, documents, column_types)
    result = fit.effects(
        formula,
        level,
        interval,
        cluster_choice(cluster),
        min_tokens=min_tokens,
        only_found=only_found,
        documents=new,
    )
    paths = []
    if out is not None:
        chosen = None if topics is None else _items(topics)
        paths = write_effects(result, out, plot, by, chosen, _items(formats.lower()), force)
    if as_json:
        rows = [strict_json(row) for row in result.table.to_dict("records")]
        typer.echo(json.dumps({"effects": rows, "missing": result.missing, "notes": result.notes}, indent=2))
    else:
        typer.echo(str(result))
    for path in paths:
        note(f"Wrote {path}")


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",")]


@partial(with_flag_groups, hidden=PREPROCESSING_OPTIONS)
def infer(
    run: Run,
    documents: Annotated[
        Path, typer.Argument(metavar="DOCUMENTS", help="New documents, in any format of `fit`.")
    ],
    reading: ReadOptions,
    out: Annotated[Path | None, typer.Option(help="A CSV file to write. Default: stdout.")] = None,
    level: MergeLevel = None,
    interval: Annotated[
        float | None, typer.Option(help="Add the ends of intervals with this probability, such as 0.9.")
    ] = None,
    names: Annotated[
        bool, typer.Option("--names", help="Head the columns with the topics' names too.")
    ] = False,
    with_metadata: WithMetadata = False,
    sweeps: Annotated[int, typer.Option(help="Gibbs sweeps over each document in each draw.")] = 50,
    seed: Seed = 0,
    pooled: Annotated[bool, typer.Option(help="Use all chains, or the final state of the best.")] = True,
    vocabulary: Vocabulary = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Give the topic proportions of unseen documents, read with the run's own preprocessing."""
    from ihlda_ppl.corpus.values import plain_value
    from ihlda_ppl.views.export import beside_metadata, write_csv

    fit = ih.load(run)
    corpus = fit.corpus.align(documents, vocabulary=vocabulary, **asdict(reading))
    table = fit.transform(corpus, level=level, interval=interval, sweeps=sweeps, seed=seed, pooled=pooled)
    known, unknown, titles = (table.attrs[key] for key in ("known", "unknown", "names"))
    ends = dict(zip(("low", "high"), table.attrs.get("interval", ()), strict=False))
    headings = {topic: f"{topic} {title}" for topic, title in titles.items() if names}
    counted = table.rename(columns=headings)
    for end, values in ends.items():
        counted = counted.join(values.rename(columns=headings).add_suffix(f"_{end}"))
    counted = counted.assign(known_tokens=list(known.values()), unknown_tokens=list(unknown.values()))
    counted = beside_metadata(counted, corpus) if with_metadata else counted
    if out is not None:
        with staged(out.parent, [out.name], force) as scratch:
            write_csv(counted, scratch / out.name)
    if as_json:
        parts = (
            {"topics": table}
            | ends
            | ({"metadata": beside_metadata(table[[]], corpus)} if with_metadata else {})
        )
        rows = {key: plain_value(part.to_dict("index")) for key, part in parts.items()}
        records = [
            {"id": name, "known_tokens": known[name], "unknown_tokens": unknown[name]}
            | {key: part[name] for key, part in rows.items()}
            | ({"names": titles} if titles else {})
            for name in table.index
        ]
        typer.echo(json.dumps(records, indent=2))
    elif out is None:
        write_csv(counted, text := io.StringIO())  # type: ignore[arg-type]
        typer.echo(text.getvalue(), nl=False)
    if titles and not (names or as_json):
        note(printable(f"Names: {'; '.join(f'{topic} {title}' for topic, title in titles.items())}."))
    n_unknown, n_empty = sum(unknown.values()), list(known.values()).count(0)
    note(f"{n_unknown:,} of {n_unknown + sum(known.values()):,} tokens are not in the run's vocabulary.")
    if n_empty:
        note(f"{n_empty:,} of {len(table):,} documents have no known word, and get the base tree's shares.")


def _load_for_analysis(
    run: Path, documents: Path | None, column_types: list[str] | None
) -> tuple["ih.Fit", Any]:
    """The fit and any new documents. The types are for the documents that will be analysed."""
    fit = ih.load(run)
    if documents is not None:
        return fit, fit.corpus.align(documents, column_types=column_types)
    if column_types:
        fit = replace(fit, corpus=ih.read_corpus(fit.corpus, column_types=column_types))
    return fit, None
