"""The names that a user gives to topics."""

from collections.abc import Mapping

import pandas as pd

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import listed
from ihlda_ppl.results.alignment import Profile, match

LONGEST_NAME = 80
SAME_TOPIC = 0.7
"""The likeness from which a name passes to a topic of a later state. A wrong name is worse than none."""


def find_topic(ids: pd.Index, text: object) -> str:
    """The id that a user typed, in any letter case."""
    found = ids[ids.str.lower() == str(text).strip().lower()]
    if found.empty:
        raise InputError(f"the run has no topic {str(text)!r}; it has {listed(ids, 5)}")
    return str(found[0])


def renamed(ids: pd.Index, names: Mapping[str, str], changes: Mapping[str, str | None]) -> dict[str, str]:
    """`names` after the changes, in tree order. None or a blank takes a name away."""
    if not isinstance(changes, Mapping):
        raise InputError(
            f"names must map topic ids to names, as in {{'T1': 'War'}}; got {type(changes).__name__}"
        )
    new: dict[str, str] = {}
    for key, name in changes.items():
        if not isinstance(name, str | None):
            raise InputError(f"the name of {key!r} must be text, or None to take it away; got {name!r}")
        topic, name = find_topic(ids, key), " ".join((name or "").split())
        if len(name) > LONGEST_NAME:
            raise InputError(f"the name of {topic} has {len(name):,} characters; the limit is {LONGEST_NAME}")
        if new.setdefault(topic, name) != name:
            raise InputError(f"{topic} is given two names, {listed([new[topic], name])}")
    new = dict(names) | new
    return {topic: new[topic] for topic in ids if new.get(topic)}


def followed(
    names: Mapping[str, str], before: tuple[pd.Index, Profile], after: tuple[pd.Index, Profile]
) -> tuple[dict[str, str], tuple[str, ...]]:
    """The names under the ids of a later state, and those whose topic is gone from it."""
    (old_ids, old), (new_ids, new) = before, after
    heirs = {
        old_ids[was]: now for now, was in zip(new_ids, match(old, new, SAME_TOPIC), strict=True) if was >= 0
    }
    kept = {heir: names[topic] for topic, heir in heirs.items() if topic in names}
    return kept, tuple(name for topic, name in names.items() if topic not in heirs)


def with_names(topics: pd.DataFrame, names: Mapping[str, str]) -> pd.DataFrame:
    """The table gains a column `name` once some topic has one."""
    return topics.assign(name=topics.index.map(names.get)) if names else topics
