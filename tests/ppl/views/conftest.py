from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ihlda_models.tree import topic_id, topic_path
from ihlda_ppl import Tables

AWKWARD_WORDS = (
    *("<script>document.title='ran'</script>", "<img/src=x/onerror=alert(1)>", "=1+1", "@SUM(A1)", "a;=2+2"),
    *(
        "\x1b[2Jred",
        "two\nlines",
        "\u202eflip",
        'say"no\\',
        "\\N&amp;",
        "$x^$",
        "{{7*7}}",
        "Café",
        "new york",
    ),
)


@pytest.fixture(scope="session")
def make_tables():
    """Tables from each topic's own tokens, in tree order. What is not given is drawn at random."""

    def make(tokens, topic_word=None, doc_topic=None, words=None):
        rng = np.random.default_rng(0)
        paths = {name: topic_path(name) for name in tokens}
        topics = pd.DataFrame(
            {
                "parent": [topic_id(path[:-1]) if path else None for path in paths.values()],
                "level": [len(path) + 1 for path in paths.values()],
                "tokens": list(tokens.values()),
                "subtree_tokens": [
                    sum(tokens[name] for name in paths if paths[name][: len(path)] == path)
                    for path in paths.values()
                ],
            },
            pd.Index(list(tokens), name="topic"),
        )
        topics["share"] = topics["pi"] = topics["tokens"] / topics["tokens"].sum()
        words = words or ["mw"[i % 2] * (2 + i % 9) + str(i) for i in range(40)]
        topic_word = rng.dirichlet(np.ones(len(words)), len(topics)) if topic_word is None else topic_word
        doc_topic = rng.dirichlet(np.ones(len(topics)), 4) if doc_topic is None else doc_topic
        return Tables(
            topics,
            pd.DataFrame(topic_word, topics.index, words),
            pd.DataFrame(doc_topic, columns=topics.index),
        )

    return make


@pytest.fixture(scope="session")
def paper_tree(make_tables):
    """10,000 tokens, with an empty inner topic and two subtrees under 100 tokens."""
    return make_tables(
        {"root": 5000, "T1": 0, "T1.1": 3000, "T1.2": 1000, "T2": 860, "T2.1": 50, "T3": 30, "T3.1": 60},
        np.array([[7, 1, 1, 1], [1, 2, 3, 4], [5, 4, 1, 0], [5, 1, 4, 0], [5, 0, 1, 4], *[[1, 1, 1, 7]] * 3])
        / 10,
        words=["said", "goal", "vote", "film"],
    )


@pytest.fixture(scope="session")
def awkward_fit(small_fit):
    """The small fit with words, ids, labels and excerpts that other programs could take for instructions."""
    corpus = small_fit.corpus

    def awkward(n):
        return tuple(
            AWKWARD_WORDS[i % len(AWKWARD_WORDS)] + "x" * (i // len(AWKWARD_WORDS)) for i in range(n)
        )

    ids = awkward(len(corpus))
    corpus = replace(
        corpus,
        vocabulary=awkward(len(corpus.vocabulary)),
        ids=ids,
        labels=tuple({"sport": "<b>sport", "food": "-food"}[label] for label in corpus.labels),
        metadata=corpus.metadata.set_axis(ids),
        excerpts=ids[::-1],
        dropped={"=<i>empty": "it is empty"},
    )
    return replace(small_fit, corpus=corpus, heldout=None)


@pytest.fixture(scope="session")
def saved_run(small_fit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("views") / "run"
    replace(small_fit, heldout=small_fit.corpus).save(folder)
    return folder
