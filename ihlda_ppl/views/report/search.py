"""What the search box looks through: the words that matter in each topic, their other forms, and groups."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import regex

from ihlda_ppl._util.text import printable
from ihlda_ppl.analysis.columns import spelt
from ihlda_ppl.metrics import largest
from ihlda_ppl.views.outline import LONGEST_WORD
from ihlda_ppl.views.report.comparisons import Comparison
from ihlda_ppl.views.report.topics import Shown

WORDS_A_TOPIC, TOPICS_A_GROUP = 40, 5
MOST_WORDS = 20_000
"""So many of the commonest words lead at least to the topic that uses them most."""
MOST_FORMS = 12
"""Of one word, the shortest first. A Finnish noun has hundreds."""


def search_index(shown: Shown, groupings: list[Comparison], lemmas: Mapping[str, str]) -> dict[str, Any]:
    """JSON values for search.js.

    `words` has each word with pairs of a topic's position and its uses of the word, and `groups` the like for
    a column's value. `forms` has the families of forms, such as "war|warring|wars".
    """
    uses, vocabulary = shown.uses.to_numpy(), shown.uses.columns
    has_words = np.array([bool(topic.words) for topic in shown.topics.values()])
    commonest = largest(totals := uses.sum(axis=0), MOST_WORDS)
    homes = (uses * has_words[:, None]).argmax(axis=0)
    pairs = set(zip(commonest.tolist(), homes[commonest].tolist(), strict=True))
    for row, topic in enumerate(shown.topics.values()):
        excess = uses[row] - topic.own_share * totals
        further = [word for word in largest(excess, WORDS_A_TOPIC) if excess[word] >= 1 and has_words[row]]
        listed = vocabulary.get_indexer([word for words in topic.lists for word in words])
        pairs.update((int(column), row) for column in [*listed, *further])

    words = defaultdict(list)
    for column, row in sorted(pairs):
        words[printable(vocabulary[column], LONGEST_WORD)].append([row, round(uses[row, column])])
    groups = [entry for grouping in groupings for entry in _groups(grouping, list(shown.topics))]
    text = " ".join([*words, *(topic.node.title for topic in shown.topics.values())])
    parts = set(regex.findall(r"[\p{L}\p{M}]+", text.lower()))
    return {
        "words": list(words.items()),
        "groups": groups,
        "forms": list(map("|".join, families(parts, lemmas))),
    }


def _groups(grouping: Comparison, ids: list[str]) -> Iterator[list[Any]]:
    """A group of the table leads to the topics of which it has most, beyond the mean of the groups."""
    rows = grouping.rows or {}
    means = pd.DataFrame(list(rows.values())).drop(columns=ids[0]).map(lambda cell: cell[0])
    for group, (_, excess) in zip(rows, (means - means.mean()).iterrows(), strict=True):
        best = excess[excess >= excess.max() / 10].nlargest(TOPICS_A_GROUP)
        pairs = [[ids.index(topic), round(1000 * more)] for topic, more in best.items()]
        yield [printable(spelt(group)), pairs, printable(grouping.column)]


def families(words: set[str], lemmas: Mapping[str, str]) -> list[list[str]]:
    """The forms of each of these lower-case words that has several."""
    found = {_lemma(word, lemmas): set[str]() for word in words}
    for form, lemma in lemmas.items():
        if (forms := found.get(lemma.lower())) is not None:
            forms.add(form.lower())
    return [
        sorted({lemma, *sorted(forms, key=lambda form: (len(form), form))[:MOST_FORMS], *forms & words})
        for lemma, forms in sorted(found.items())
        if forms - {lemma}
    ]


def _lemma(word: str, lemmas: Mapping[str, str]) -> str:
    """A dictionary has German nouns with their capital."""
    return (lemmas.get(word) or lemmas.get(word.capitalize(), word)).lower()
