"""What the search box looks through: the words that matter in each topic, and their other forms."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import regex

from ihlda_ppl._util.text import printable
from ihlda_ppl.results.tables import Tree
from ihlda_ppl.views.outline import LONGEST_WORD
from ihlda_ppl.views.report.forms import families
from ihlda_ppl.views.report.topics import Topic
from ihlda_ppl.views.words import top_words

WORDS_A_TOPIC = 50
MOST_WORDS = 20_000
"""So many of the commonest words lead at least to the topic that uses them most."""


def search_index(tree: Tree, topics: Mapping[str, Topic], lemmas: Mapping[str, str]) -> dict[str, Any]:
    """JSON values for search.js.

    `words` has each word with pairs of a topic's position in `topics` and its uses of the word. `forms` has
    the families of forms, such as ["war", "wars", "warring"].
    """
    table = tree.topic_word.loc[list(topics)]
    uses = table.to_numpy() * tree.topics["tokens"][list(topics)].to_numpy()[:, None]
    commonest = np.argsort(-uses.sum(axis=0), kind="stable")[:MOST_WORDS]
    pairs = set(zip(commonest.tolist(), uses.argmax(axis=0)[commonest].tolist(), strict=True))
    distinctive = top_words(tree, WORDS_A_TOPIC, "distinctive")
    overall = pd.Series(uses.sum(axis=0) / uses.sum(), table.columns)
    for row, topic in enumerate(topics.values()):
        listed = [
            entry["word"] for by in ("distinctive", "probable") for entry in topic.record[f"{by}_words"]
        ]
        # A topic with few words of its own has its list filled up with others, which must not lead to it.
        further = table.loc[topic.id, distinctive.loc[topic.id]]
        further = further.index[further > overall[further.index]]
        columns = table.columns.get_indexer([*listed, *further, *topic.words])
        pairs.update((column, row) for column in columns[columns >= 0].tolist())

    words = defaultdict(list)
    for column, row in sorted(pairs):
        words[printable(table.columns[column], LONGEST_WORD)].append([row, round(uses[row, column])])
    text = " ".join([*words, *(topic.node.title for topic in topics.values())])
    parts = set(regex.findall(r"[\p{L}\p{M}]+", text.lower()))
    return {"words": list(words.items()), "forms": families(parts, lemmas)}
