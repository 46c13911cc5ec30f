"""The words that stand for each topic."""

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from ihlda_models.spec import require_choice, require_count
from ihlda_ppl.results.tables import Tree
from ihlda_ppl.scoring.metrics import largest

RANKINGS = ("probable", "distinctive")


def top_words(fit: Tree, n: int = 10, by: str = "probable") -> pd.DataFrame:
    """As `Fit.top_words`, for any tree, such as a cut one."""
    ranked = _ranked_ids(fit, n, by)
    words = fit.topic_word.columns.to_numpy(object)[ranked]
    return pd.DataFrame(words, fit.topics.index, pd.RangeIndex(1, ranked.shape[1] + 1, name="rank"))


def word_table(fit: Tree, n: int = 10, by: str = "probable") -> pd.DataFrame:
    """`top_words` with one row a word, indexed by topic and rank: word, probability."""
    ranked = _ranked_ids(fit, n, by)
    ranks = range(1, ranked.shape[1] + 1)
    return pd.DataFrame(
        {
            "word": fit.topic_word.columns.to_numpy(object)[ranked].ravel(),
            "probability": np.take_along_axis(fit.topic_word.to_numpy(), ranked, axis=1).ravel(),
        },
        pd.MultiIndex.from_product([fit.topics.index, ranks], names=["topic", "rank"]),
    )


def _ranked_ids(fit: Tree, n: int, by: str) -> np.ndarray:
    n = require_count("the number of words", n)
    require_choice("by", by, RANKINGS)
    topic_word, tokens = fit.topic_word.to_numpy(), fit.topics["tokens"].to_numpy()
    # A topic with every token is the corpus itself, and nothing distinguishes it.
    if by == "probable" or np.count_nonzero(tokens) < 2:
        return np.array([largest(row, n) for row in topic_word])
    overall = tokens @ topic_word / tokens.sum()
    # Words rarer here than overall score 0 or less; they follow, the most probable first.
    return np.array(
        [largest(np.where(row > overall, rel_entr(row, overall), row - 1), n) for row in topic_word]
    )
