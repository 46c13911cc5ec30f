"""The table in which a user types the names of topics."""

from pathlib import Path

import pandas as pd

from ihlda_models.errors import InputError
from ihlda_ppl._util.staging import staged
from ihlda_ppl._util.text import listed
from ihlda_ppl.corpus.documents import Reading
from ihlda_ppl.corpus.options import ReadOptions
from ihlda_ppl.corpus.side_tables import read_side_table
from ihlda_ppl.results.result import Result
from ihlda_ppl.views.export import typed_text, write_csv
from ihlda_ppl.views.words import top_words

_WORDS = 10


def write_name_table(fit: Result, path: Path, force: bool) -> None:
    pooled = fit.pooled()
    table = pooled.topics[["subtree_share", "support"]].round(3)
    table.insert(0, "name", table.index.map(fit.names.get))
    table["words"] = top_words(pooled, _WORDS, "distinctive").apply(" ".join, axis=1)
    with staged(path.parent, [path.name], force) as scratch:
        write_csv(table, scratch / path.name)


def read_names(path: Path) -> dict[str, str]:
    """By topic. An empty cell takes a name away."""
    cells = read_side_table(path, Reading(ReadOptions())).cells  # as typed: a name may look like a number
    table = pd.DataFrame(cells).rename(columns=lambda column: str(column).strip().lower())
    if not {"topic", "name"} <= set(table.columns) or table.columns.has_duplicates:
        raise InputError(f"{path} needs one column `topic` and one `name`; it has {listed(table.columns)}")
    names: dict[str, str] = {}
    for topic, name in zip(table["topic"], table["name"], strict=True):
        text = "" if pd.isna(name) else typed_text(str(name))
        if pd.isna(topic) or not str(topic).strip():
            if text:
                raise InputError(f"in {path}, the name {text!r} has no topic beside it")
        elif names.setdefault(str(topic), text) != text:
            raise InputError(f"{path} gives {topic} two names, {listed([names[str(topic)], text])}")
    return names
