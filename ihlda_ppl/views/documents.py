"""The documents that stand for each topic."""

import numpy as np
import pandas as pd

from ihlda_models.spec import require_count
from ihlda_ppl.corpus import Corpus
from ihlda_ppl.corpus.words.scan import EXCERPT_LENGTH
from ihlda_ppl.scoring.metrics import largest

_STANDARD_ERRORS = 2.0


def ranked_documents(corpus: Corpus, doc_topic: pd.DataFrame, n: int) -> pd.DataFrame:
    """See `Fit.top_documents`."""
    n, shares = require_count("the number of documents", n), doc_topic.to_numpy().T
    lengths = np.diff(corpus.offsets)
    ranked = np.array([largest(_lower_bound(share, lengths), n) for share in shares])
    rows = ranked.ravel()
    columns = {
        "document": [corpus.ids[row] for row in rows],
        "share": np.take_along_axis(shares, ranked, axis=1).ravel(),
        "tokens": lengths[rows],
        **({} if corpus.labels is None else {"label": [corpus.labels[row] for row in rows]}),
        "excerpt": [_marked_if_cut(corpus.excerpts[row]) for row in rows],
    }
    ranks = range(1, ranked.shape[1] + 1)
    return pd.DataFrame(
        columns, pd.MultiIndex.from_product([doc_topic.columns, ranks], names=["topic", "rank"])
    )


def _lower_bound(share: np.ndarray, length: np.ndarray) -> np.ndarray:
    z = _STANDARD_ERRORS
    spread = z * np.sqrt(length * share * np.abs(1 - share) + z**2 / 4)
    return (length * share + z**2 / 2 - spread) / (length + z**2)


def _marked_if_cut(excerpt: str) -> str:
    return excerpt.rstrip() + "…" if len(excerpt) >= EXCERPT_LENGTH else excerpt
