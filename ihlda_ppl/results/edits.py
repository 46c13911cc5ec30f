"""A user's names and edits. Ids change as a run grows, so both hold on to their topics' profiles."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ihlda_models.errors import InputError
from ihlda_models.tree import Path, topic_id, topic_path
from ihlda_ppl._util.text import counted, encodable, listed, printable
from ihlda_ppl.results.consensus import Consensus
from ihlda_ppl.results.matching import FOUND_AGAIN, UNMATCHED, best_pairs

# Names

LONGEST_NAME = 80
_SAME_ID = 0.01
"""Settles the tie between topics with one profile."""


class Name(NamedTuple):
    text: str
    topic: str = ""
    """Its id in the consensus when it was named, or the key of a group that the user made."""
    profile: np.ndarray | None = None
    """None if nothing is left to know the topic by."""


def find_topic(ids: pd.Index, text: object) -> str:
    """The id that a user typed, in any letter case."""
    found = ids[ids.str.lower() == str(text).strip().lower()]
    if found.empty:
        raise InputError(f"the run has no topic {str(text)!r}; it has {listed(ids, 5)}")
    return str(found[0])


def id_for_name(ids: pd.Index, names: Mapping[str, str], text: object) -> object:
    """The id of the only topic with this name. An id, and any other text, is returned as it is."""
    typed = str(text).strip().lower()
    named = [topic for topic, name in names.items() if name.lower() == typed]
    return named[0] if len(named) == 1 and typed not in ids.str.lower() else text


def _checked_name(owner: str, name: object) -> str:
    if not isinstance(name, str):
        raise InputError(f"the name of {owner} must be text; got {name!r}")
    if len(name := " ".join(name.split())) > LONGEST_NAME:
        raise InputError(f"the name of {owner} has {len(name):,} characters; the limit is {LONGEST_NAME}")
    if encodable(name) != name:
        raise InputError(f"the name of {owner} has a byte that is not UTF-8 text: {listed([name])}")
    return name


def renamed(ids: pd.Index, names: Mapping[str, str], changes: Mapping[str, str | None]) -> dict[str, str]:
    """`names` after the changes, in tree order. None or a blank takes a name away."""
    if not isinstance(changes, Mapping):
        raise InputError(
            f"names must map topic ids to names, as in {{'T1': 'War'}}; got {type(changes).__name__}"
        )
    new: dict[str, str] = {}
    for key, name in changes.items():
        topic = find_topic(ids, key)
        name = "" if name is None else _checked_name(topic, name)
        if new.setdefault(topic, name) != name:
            raise InputError(f"{topic} is given two names, {listed([new[topic], name])}")
    new = dict(names) | new
    return {topic: new[topic] for topic in ids if new.get(topic)}


def attached(names: Mapping[str, str], profiles: pd.DataFrame) -> tuple[Name, ...]:
    """From names by id, and [topic, document] profiles. A user's group has none."""
    return tuple(
        Name(
            encodable(text),
            topic,
            profiles.loc[topic].to_numpy(np.float16) if topic in profiles.index else None,
        )
        for topic, text in names.items()
    )


def find_named(names: Sequence[Name], profiles: pd.DataFrame) -> dict[str, Name]:
    """By id, in tree order, the names whose topics are found among these."""
    likeness, theirs = np.zeros((len(profiles), len(names))), profiles.to_numpy()
    for column, name in zip(likeness.T, names, strict=True):
        if name.profile is not None:
            has_its_id = profiles.index == name.topic
            # A profile of zeros, as the root's is, leaves only the id.
            column[:] = theirs @ name.profile + _SAME_ID * has_its_id if name.profile.any() else has_its_id
    return {
        profiles.index[row]: names[place]
        for row, place in zip(*best_pairs(likeness, FOUND_AGAIN), strict=True)
    }


def with_names(topics: pd.DataFrame, names: Mapping[str, str]) -> pd.DataFrame:
    """The table gains a column `name` once some topic has one."""
    return topics.assign(name=topics.index.map(names.get)) if names else topics


# Edits. They only change which listed topic gets each draw's mass.

ROOT = "root"
MERGED, GROUP, MOVED = "merged", "group", "moved"
"""The values of the column `edit`."""


class Edit(NamedTuple):
    """Ids change as a run grows, so an edit holds on to its topics as a name does."""

    call: int
    """Edits of one call are undone together."""
    action: str
    topics: tuple[Name, ...]
    """Each has for its text the id that the user saw. The last of a move or a group is the new parent."""

    def __str__(self) -> str:
        *others, last = (printable(topic.text) for topic in self.topics)
        if self.action in ("move", "group"):
            return f"{self.action} {', '.join(others)} {'to' if self.action == 'move' else 'as'} {last}"
        return f"{self.action} {', '.join([*others, last])}"


class Listing(NamedTuple):
    """The tree that is shown, in tree order. A *key* is an id of the consensus, or stands for a group."""

    ids: list[str]
    parents: np.ndarray
    keys: list[list[str]]
    """[row] Its own key, and then those of the topics that were merged into it."""
    edits: list[str | None]
    """[row] What the user did to it."""
    rows: np.ndarray
    """[row of the consensus] The row that it is, or is part of; UNMATCHED if it was dropped."""
    destinations: np.ndarray
    """[row of the consensus] The row that gets its mass."""
    lost: tuple[Edit, ...]
    """Those that no longer apply, in whole or in part."""

    @property
    def id_of(self) -> dict[str, str]:
        return {key: topic for topic, keys in zip(self.ids, self.keys, strict=True) for key in keys}


class Editor:
    """Applies edits in turn. A topic keeps its id unless it moves, and no id is given out twice."""

    def __init__(
        self, consensus: Consensus, profiles: Callable[[], pd.DataFrame], edits: Sequence[Edit]
    ) -> None:
        self._listed, self._profiles = consensus.ids, profiles
        self._original = {key: topic_id(topic_path(key)[:-1]) for key in consensus.ids[1:]}
        self._parent, self._rank = dict(self._original), {key: topic_path(key)[-1] for key in self._original}
        self._next_rank = Counter(self._parent.values())
        self._merged_into: dict[str, str] = {}
        self._dropped_into: dict[str, str] = {}
        self.edits, self._lost = list(edits), [edit for edit in edits if not self._replay(edit)]

    def _replay(self, edit: Edit) -> bool:
        """Does what still applies, and says whether that was all."""
        found = {id(name): key for key, name in find_named(edit.topics, self._profiles()).items()}
        keys = [
            self._whole(name.topic if is_group(name) else found.get(id(name), "")) for name in edit.topics
        ]
        new = keys[-1:] if edit.action == "group" else []
        there = [key for key in keys if key in (ROOT, *new) or key in self._parent]
        if len(there) < (1 if edit.action == "drop" else 2):
            return False
        try:
            self._apply(edit.action, there, edit)
        except InputError:  # in the longer run's tree it would make a cycle
            return False
        return there == keys

    def _whole(self, key: str) -> str:
        while key in self._merged_into:
            key = self._merged_into[key]
        return key

    def _line(self, key: str) -> list[str]:
        """The topic and its ancestors, upwards."""
        line = [key]
        while line[-1] != ROOT:
            line.append(self._parent[line[-1]])
        return line

    def _hang(self, key: str, parent: str) -> None:
        if self._parent.get(key) != parent:
            self._parent[key], self._rank[key] = parent, self._next_rank[parent]
            self._next_rank[parent] += 1

    def _remove(self, key: str, heir: str, record: dict[str, str]) -> None:
        for child in sorted(
            (c for c, parent in self._parent.items() if parent == key), key=self._rank.__getitem__
        ):
            self._hang(child, heir)
        del self._parent[key]
        record[key] = heir

    def _apply(self, action: str, keys: list[str], edit: Edit) -> None:
        topics = list(dict.fromkeys(keys[:-1] if action in ("move", "group") else keys))
        if ROOT in topics:
            raise InputError(f"cannot {edit}: the root stays as it is")
        if action == "merge":
            first = next(key for key in reversed(self._line(topics[0])) if key in topics)
            for key in topics:
                if key != first:
                    self._remove(key, first, self._merged_into)
        elif action == "drop":
            self._remove(topics[0], self._parent[topics[0]], self._dropped_into)
        else:
            if action == "group":
                lines = [self._line(self._parent[key]) for key in topics]
                self._hang(keys[-1], next(key for key in lines[0] if all(key in line for line in lines)))
            elif topics[0] in self._line(keys[-1]):
                raise InputError(f"cannot {edit}: it would lie below itself, which makes a cycle")
            for key in topics:
                self._hang(key, keys[-1])

    def add(self, names: Mapping[str, str], merge: Any, move: Any, group: Any, drop: Any) -> list[Name]:
        """Checks and applies the arguments of `Fit.edit`, and returns the names of the new groups."""
        shown, call = self.listing(), self.edits[-1].call + 1 if self.edits else 0
        ids = pd.Index(shown.ids)
        groups: dict[str, Name] = {}

        def held(text: Any) -> Name:
            if (new := groups.get(str(text).strip().lower())) is not None:
                return new
            topic = find_topic(ids, id_for_name(ids, names, text))
            return attached({shown.keys[shown.ids.index(topic)][0]: topic}, self._profiles())[0]

        def distinct(argument: str, texts: Any, least: int) -> list[Name]:
            topics = list({name.topic: name for name in map(held, _items(argument, texts))}.values())
            if len(topics) < least:
                raise InputError(f"a {argument} takes at least {counted(least, 'topic')}; got {texts!r}")
            return topics

        def do(action: str, *topics: Name) -> None:
            keys = [self._whole(name.topic) for name in topics]
            if keys[0] not in self._dropped_into:  # two parts of one merged topic may both be dropped
                self.edits.append(edit := Edit(call, action, topics))
                self._apply(action, keys, edit)

        merges = _items("merge", merge)
        for texts in [merges] if merges and all(isinstance(each, str) for each in merges) else merges:
            do("merge", *distinct("merge", texts, 2))
        for text, texts in _entries("group", group, "{'Health': ['T8', 'T9']}"):
            if not (name := _checked_name("a group", text)) or name.lower() in ids.str.lower():
                raise InputError(f"a group needs a name that is not an id; got {text!r}")
            do("group", *distinct("group", texts, 1), new := Name(name, f"{GROUP} {len(self.edits)}"))
            groups[name.lower()] = new
        moves = [(held(topic), held(parent)) for topic, parent in _entries("move", move, "{'T7': 'T2'}")]
        for topic, parent in sorted(moves, key=lambda pair: -pair[0].text.count(".")):
            do("move", topic, parent)  # the deepest first, so that a child and its parent can change places
        for topic in distinct("drop", drop, 0):
            do("drop", topic)
        return [edit.topics[-1] for edit in self.edits if edit.call == call and edit.action == "group"]

    def listing(self) -> Listing:
        heirs = {key: self._heir(key) for key in self._listed}
        # A group that has lost all that it held is not shown.
        children, parts = defaultdict(list), defaultdict(list)
        for key in sorted(
            {k for heir in heirs.values() for k in self._line(heir)} - {ROOT}, key=self._rank.__getitem__
        ):
            children[self._parent[key]].append(key)
        for key in self._merged_into:
            parts[self._whole(key)].append(key)

        def walk(key: str, path: Path) -> Iterator[tuple[str, Path]]:
            yield key, path
            for child in children[key]:
                yield from walk(child, (*path, self._rank[child]))

        def edit_of(key: str) -> str | None:
            if not any(part in self._listed for part in (key, *parts[key])):
                return GROUP
            return (
                MERGED if parts[key] else MOVED if self._parent.get(key) != self._original.get(key) else None
            )

        paths = dict(walk(ROOT, ()))
        row_of = {key: row for row, key in enumerate(paths)}
        return Listing(
            ids=list(map(topic_id, paths.values())),
            parents=np.array([row_of.get(self._parent.get(key, ""), -1) for key in paths]),
            keys=[[key, *parts[key]] for key in paths],
            edits=list(map(edit_of, paths)),
            rows=np.array([row_of.get(self._whole(key), UNMATCHED) for key in self._listed]),
            destinations=np.array([row_of[heirs[key]] for key in self._listed]),
            lost=tuple(self._lost),
        )

    def _heir(self, key: str) -> str:
        while (key := self._whole(key)) in self._dropped_into:
            key = self._dropped_into[key]
        return key


def is_group(name: Name) -> bool:
    return name.topic.startswith(GROUP)


def _items(argument: str, given: Any) -> list[Any]:
    if isinstance(given, Mapping) or not (given is None or np.iterable(given)):
        raise InputError(f"{argument} takes a list of topics; got {given!r}")
    return [] if given is None else [given] if isinstance(given, str) else list(given)


def _entries(argument: str, given: Any, example: str) -> list[tuple[Any, Any]]:
    if not isinstance(given, Mapping | None):
        raise InputError(f"{argument} takes a dictionary, as in {example}; got {given!r}")
    return list((given or {}).items())


def edits_in_words(tree: Listing, names: Mapping[str, str]) -> str:
    """What was done, for a sentence such as "We …". Empty if the tree is the consensus."""

    def topics(kind: str) -> list[str]:
        chosen = (topic for topic, edit in zip(tree.ids, tree.edits, strict=True) if edit == kind)
        return [f"{topic} ({printable(names[topic])})" if topic in names else topic for topic in chosen]

    n_dropped = int((tree.rows == UNMATCHED).sum())
    steps = [
        f"{verb} {', '.join(chosen)}{how}"
        for kind, verb, how in (
            (MERGED, "made", " by merging topics"),
            (GROUP, "added", " to group topics"),
            (MOVED, "gave a new parent to", ""),
        )
        if (chosen := topics(kind))
    ]
    steps += [f"dropped {counted(n_dropped, 'topic')} into the parent"] * bool(n_dropped)
    return "; ".join(steps)
