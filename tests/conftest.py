import numpy as np
import pytest

import ihlda_ppl as ih

THEMES = {
    "sport": (["match", "team", "win"], [["goal", "striker", "league"], ["serve", "racket", "set"]]),
    "food": (["cook", "taste", "dish"], [["flour", "oven", "dough"], ["broth", "simmer", "ladle"]]),
}


def themed_documents(n_documents=80, length=40, seed=0):
    """Token lists from a known tree, with their labels: common words, two themes, two subthemes in each."""
    rng = np.random.default_rng(seed)
    documents, labels = [], []
    for index in range(n_documents):
        label = list(THEMES)[index % 2]
        general, subthemes = THEMES[label]
        words = ["said", "year", "people", *general, *subthemes[index // 2 % 2]]
        documents.append(rng.choice(words, length, p=np.repeat([0.2, 0.3, 0.5], 3) / 3).tolist())
        labels.append(label)
    return documents, labels


@pytest.fixture(scope="session")
def small_corpus():
    documents, labels = themed_documents()
    return ih.read_corpus(documents, labels=labels)


@pytest.fixture(scope="session")
def small_fit(small_corpus):
    return ih.fit(
        small_corpus,
        width=2,
        warmup=100,
        draws=100,
        stick_sampler="slice",
        holdout=0.2,
        keep_assignments=True,
        progress=False,
    )
