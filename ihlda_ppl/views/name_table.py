"""The table in which a user types the names of topics, and edits of the tree."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from ihlda_models.errors import InputError
from ihlda_ppl._util.files import staged
from ihlda_ppl._util.text import listed, printable
from ihlda_ppl.corpus.documents import Reading
from ihlda_ppl.corpus.reading.sources import read_side_table
from ihlda_ppl.read_options import ReadOptions
from ihlda_ppl.results.result import AnyResult, Result
from ihlda_ppl.views.export import typed_text, write_csv
from ihlda_ppl.views.rankings import top_words

_WORDS, SAME_WORDS = 10, 0.8
"""A row of an earlier template goes to the one topic that still has this share of its words."""
_YES, _NO = ("x", "y", "yes", "true", "1", "1.0", "drop"), ("", "n", "no", "false", "0", "0.0")


def write_name_table(fit: Result, path: Path, force: bool) -> None:
    table = fit.topics[["subtree_share", "support"]].round(3)
    typed = {
        "name": table.index.map(fit.names.get),
        "parent": fit.topics["parent"],
        "merge_with": None,
        "drop": None,
    }
    table = pd.DataFrame(typed, table.index).join(table)
    table["words"] = _words(fit)
    with staged(path.parent, [path.name], force) as scratch:
        write_csv(table, scratch / path.name)


def _words(fit: Result) -> pd.Series:
    return top_words(fit, _WORDS, "distinctive").map(printable).apply(" ".join, axis=1)


def apply_table(fit: AnyResult, path: Path) -> AnyResult:
    """A copy with the table's names and edits."""
    cells = read_side_table(path, Reading(ReadOptions())).cells  # as typed: a name may look like a number
    table = pd.DataFrame(cells).rename(columns=lambda column: str(column).strip().lower())
    if not {"topic", "name"} <= set(table.columns) or table.columns.has_duplicates:
        raise InputError(f"{path} needs one column `topic` and one `name`; it has {listed(table.columns)}")
    table = table.reindex(columns=["topic", "name", "words", "parent", "merge_with", "drop"]).map(_text)
    edits = _edits(table, path, fit)
    return fit.edit().name_topics(_names(table, path, fit)).edit(**edits)


def _edits(table: pd.DataFrame, path: Path, fit: Result) -> dict[str, Any]:
    """The arguments of `edit`. A parent that is neither an id nor a name is a new group."""
    merge, move, drop = [], {}, []
    groups: dict[str, tuple[str, list[str]]] = {}
    known = {"root", *(name.lower() for name in table["name"] if name), *map(str.lower, fit.names.values())}
    for row in table[table["topic"] != ""].itertuples():
        if row.merge_with:
            merge.append([row.merge_with, row.topic])
        if row.drop.lower() not in (*_YES, *_NO):
            raise InputError(
                f"in {path}, `drop` takes x or yes, or stays empty; {row.topic} has {row.drop!r}"
            )
        drop += [row.topic] * (row.drop.lower() in _YES)
        if (parent := row.parent.lower()) in ("", row.topic.lower().rpartition(".")[0] or "root"):
            continue
        if parent in known or re.fullmatch(r"t[\d.]+", parent):
            move[row.topic] = row.parent
        else:
            groups.setdefault(parent, (row.parent, []))[1].append(row.topic)
    if merge or move or groups or drop:
        current = _words(fit).rename(str.lower)
        for topic, words in table[["topic", "words"]].to_numpy():
            if words and words.split() != current.get(topic.lower(), "").split():
                raise InputError(
                    f"the tree has changed since {path} was made, so its ids such as {topic} are stale: "
                    "make these edits in a new template (ihlda name --template)"
                )
    return {"merge": merge, "move": move, "group": dict(groups.values()), "drop": drop}


def _names(table: pd.DataFrame, path: Path, fit: Result) -> dict[str, str]:
    """By topic. An empty cell takes a name away. Ids change as a run grows, so a row's words come first."""
    names: dict[str, str] = {}
    current, gone = _words(fit), []
    for topic, name, words in table[["topic", "name", "words"]].to_numpy():
        if not topic:
            if name:
                raise InputError(f"in {path}, the name {name!r} has no topic beside it")
        elif words and (topic := _topic_with(words, topic, current)) is None:
            gone += [name] if name and name not in fit.names.values() else []
        elif name and names.setdefault(topic, name) not in ("", name):
            raise InputError(f"{path} gives {topic} two names, {listed([names[topic], name])}")
        else:
            names[topic] = name or names.get(topic, "")
    if gone:
        raise InputError(
            f"the run has changed since {path} was made, and no topic clearly has the words beside "
            f"{listed(gone)}: move these names to a new template (--template), or empty their cells"
        )
    return names


def _text(cell: object) -> str:
    return "" if pd.isna(cell) else typed_text(str(cell)).strip()


def _topic_with(words: str, topic: str, current: pd.Series) -> str | None:
    ours, same = set(words.split()), current.index[[theirs.split() == words.split() for theirs in current]]
    if len(same):
        return topic if topic in same else same[0]
    alike = current.index[[len(ours & set(theirs.split())) >= SAME_WORDS * len(ours) for theirs in current]]
    return alike[0] if len(alike) == 1 else None
