"""A fit, and its effects, as files for other programs."""

import json
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ihlda_models.errors import InputError
from ihlda_models.spec import require_choice, require_count
from ihlda_ppl._util.files import staged
from ihlda_ppl._util.text import printable, word_separator
from ihlda_ppl.analysis.prevalence import group_means
from ihlda_ppl.corpus import Corpus
from ihlda_ppl.results.result import ChainChoice, Result
from ihlda_ppl.results.tables import Tree, cut_if_asked
from ihlda_ppl.saving.arguments import describe
from ihlda_ppl.views.effects import Effects
from ihlda_ppl.views.rankings import RANKINGS, ranked_documents, top_words, topic_records, word_table
from ihlda_ppl.views.trees import plot_tree, to_dot

FORMATS = ("csv", "json", "dot", "png", "pdf", "svg", "nc", "pooled")
DEFAULT_FORMATS = ("csv", "json", "dot", "png", "pdf", "nc", "pooled")

# A spreadsheet set for semicolons starts a new cell at each one, quoted or not.
_CELL_START, _FORMULA = r"(?:^|(?<=;))", r"""(?=[\s"]*[=+\-@＝＋－＠])"""
_FORMULA_START = re.compile(_CELL_START + _FORMULA)
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")
_MOST_PIXELS = 40e6


def export(
    fit: Result,
    folder: Path,
    formats: str | Sequence[str],
    words: int,
    documents: int,
    level: int | None,
    min_tokens: int | None,
    prevalence_by: str | Sequence[str],
    with_metadata: bool,
    chain: ChainChoice | None,
    force: bool,
) -> list[Path]:
    """See `Fit.export`."""
    formats = [formats] if isinstance(formats, str) else list(formats)
    for name in formats:
        require_choice("a format", name, FORMATS)
    if not formats:
        raise InputError(f"give at least one format: {', '.join(FORMATS)}")
    require_count("the number of words", words)
    require_count("the number of documents", documents)
    columns = [prevalence_by] if isinstance(prevalence_by, str) else list(prevalence_by)
    if (columns or with_metadata) and "csv" not in formats:
        raise InputError(
            f"{'prevalence' if columns else 'metadata'} is written as CSV; add csv to the formats"
        )
    tables = cut_if_asked(fit.pooled() if chain is None else fit.tables(chain), level, min_tokens)

    writers: dict[str, Callable[[Path], Any]] = {}
    if "csv" in formats:
        frames = _frames(tables, fit, words, documents)
        if with_metadata:
            frames["doc_topic"] = beside_metadata(frames["doc_topic"], fit.corpus)
        frames["dropped"] = (
            pd.Series(fit.corpus.dropped, dtype=object).rename_axis("document").to_frame("reason")
        )
        if columns := columns or (["label"] if fit.corpus.labels is not None else []):
            groups = {column: group_means(fit.corpus, tables, column) for column in columns}
            frames["prevalence"] = pd.concat(
                {column: table.set_axis(table.index.astype(object)) for column, table in groups.items()},
                names=["column", "value"],
            )
        writers |= {f"{name}.csv": partial(write_csv, frame) for name, frame in frames.items()}
    if "pooled" in formats:
        frames = _frames(cut_if_asked(fit, level, min_tokens), fit, words, documents)
        writers |= {f"pooled_{name}.csv": partial(write_csv, frame) for name, frame in frames.items()}
    if "json" in formats:
        record = {
            "settings": describe(fit),
            "chain": fit.best_chain if chain == "best" else chain,
            "topics": topic_records(tables, fit.corpus, words, documents),
            "dropped": fit.corpus.dropped,
        }
        writers["tree.json"] = partial(_write_text, json.dumps(record, indent=1, allow_nan=False) + "\n")
    if "dot" in formats:
        writers["tree.dot"] = partial(_write_text, to_dot(tables, min_tokens, words=words))
    if images := [name for name in ("png", "pdf", "svg") if name in formats]:
        writers |= dict.fromkeys(
            (f"tree.{name}" for name in images), _figure_writer(tables, min_tokens, words)
        )
    if "nc" in formats:
        writers["trace.nc"] = partial(_write_trace, fit)

    with staged(folder, list(writers), force) as scratch:
        for name, write in writers.items():
            write(scratch / name)
    return [folder / name for name in writers]


def write_effects(
    effects: Effects,
    folder: Path,
    columns: Sequence[str] | None,
    by: str | None,
    topics: Sequence[str] | None,
    formats: Sequence[str],
    force: bool,
) -> list[Path]:
    """Writes all the files or none. Without `columns`, each of the formula's but `by` is plotted."""
    from matplotlib.figure import Figure

    from ihlda_ppl.views.drawing import save_figure

    for name in formats:
        require_choice("a format", name, ("png", "pdf", "svg"))
    tables, figures = {"effects.csv": effects.table}, dict[str, Figure]()
    for column in dict.fromkeys(columns or [name for name in effects.design.data if name != by]):
        stem = "by-" + re.sub(r"\W", "_", column)[:50]
        while f"{stem}.csv".lower() in map(str.lower, tables):
            stem += "_"
        figure = effects.plot(column, by, topics, figure=Figure())
        tables[f"{stem}.csv"] = (
            effects.contrasts(column, by)
            if column in effects.design.categories
            else effects.predict(column, by)
        )
        figures |= {f"{stem}.{name}": figure for name in formats}
    with staged(folder, names := [*tables, *figures], force) as scratch:
        for name, table in tables.items():
            write_csv(table.set_index("topic"), scratch / name)
        for name, figure in figures.items():
            save_figure(figure, scratch / name)
    return [folder / name for name in names]


def beside_metadata(shares: pd.DataFrame, corpus: Corpus) -> pd.DataFrame:
    """The documents' label and metadata, and then their shares. A topic keeps its name if a column has it."""
    columns, label = (
        corpus.typed_metadata().set_axis(shares.index),
        corpus.columns.get("label_column") or "label",
    )
    if corpus.labels is not None and label not in columns:
        columns.insert(0, label, corpus.labels)
    while clash := set(columns) & set(shares):
        columns = columns.rename(columns=lambda name: f"{name}_metadata" if name in clash else name)
    return pd.concat([columns, pd.DataFrame(shares)], axis=1)


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Writes a table with its index, so that a spreadsheet shows all its text as text."""
    index = frame.index.to_frame(index=False)
    table = pd.concat([index, frame.reset_index(drop=True)], axis=1, ignore_index=True)
    for column in table.select_dtypes(exclude=["number", "bool"]):
        table[column] = table[column].map(spreadsheet_text, na_action="ignore")
    labels = [str(name) for name in index.columns]
    while clash := set(labels) & set(frame.columns):  # such as the word "topic"
        labels = [f"{name}_id" if name in clash else name for name in labels]
    header = [spreadsheet_text(name) for name in (*labels, *frame.columns)]
    # Without the byte-order mark, Excel takes UTF-8 for the local code page.
    table.to_csv(path, header=header, index=False, float_format="%.10g", encoding="utf-8-sig")


def spreadsheet_text(value: object) -> str:
    """`value` with an apostrophe wherever a spreadsheet would begin a formula.

    >>> spreadsheet_text("=1+1"), spreadsheet_text("-3")
    ("'=1+1", '-3')
    """
    text = printable(value)
    return text if _NUMBER.fullmatch(text) else _FORMULA_START.sub("'", text)


def typed_text(cell: str) -> str:
    """Undoes `spreadsheet_text`, for a table of ours that comes back."""
    return re.sub(f"{_CELL_START}'{_FORMULA}", "", cell)


def _frames(tables: Tree, fit: Result, words: int, documents: int) -> dict[str, pd.DataFrame]:
    return {
        "topics": _topics_with_words(tables, words),
        "top_words": pd.concat({by: word_table(tables, words, by) for by in RANKINGS}, names=["ranking"]),
        "top_documents": ranked_documents(fit.corpus, tables.doc_topic, documents),
        "topic_word": tables.topic_word,
        "doc_topic": tables.doc_topic,
    }


def _topics_with_words(tables: Tree, n: int) -> pd.DataFrame:
    lists = {f"{by}_words": top_words(tables, n, by).to_numpy().tolist() for by in RANKINGS}
    joined = {name: [word_separator(row).join(row) for row in rows] for name, rows in lists.items()}
    return tables.topics.assign(**joined)


def _figure_writer(tables: Tree, min_tokens: int | None, words: int) -> Callable[[Path], None]:
    from matplotlib.figure import Figure

    from ihlda_ppl.views.drawing import save_figure

    figure = plot_tree(tables, min_tokens, words=words, figure=Figure())
    dpi = min(200, int((_MOST_PIXELS / figure.get_size_inches().prod()) ** 0.5))
    return partial(save_figure, figure, dpi=dpi)


def _write_trace(fit: Result, path: Path) -> None:
    path.write_bytes(fit.trace.to_netcdf(engine="h5netcdf"))  # HDF5 itself can crash on a full disk


def _write_text(text: str, path: Path) -> None:
    path.write_text(text, encoding="utf-8")
