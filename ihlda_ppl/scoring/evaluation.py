"""All the scores of one fit."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ihlda_models.errors import InputError
from ihlda_models.spec import require_count
from ihlda_ppl import metrics
from ihlda_ppl._util.text import listed
from ihlda_ppl.corpus import Corpus
from ihlda_ppl.results.result import ChainChoice, Result
from ihlda_ppl.scoring.comparison import is_numbered

SCORES = {
    "perplexity": "held-out perplexity of the tree's tables; lower is better",
    "pooled_perplexity": "the same for the mean prediction of all chains' kept draws",
    "unigram_perplexity": "the same for word frequencies alone",
    "heldout_tokens": "held-out tokens scored",
    "heldout_documents": "documents that they belong to",
    "unknown_tokens": "held-out tokens left out: the fit never saw their word",
    "unmatched_documents": "held-out documents left out: the fit has no such id",
    "min_tokens": "the cut: topics with fewer tokens of their own are not scored",
    "topics": "topics that pass the cut, with their ancestors",
    "tree_diversity": "how siblings differ (reconstructed), up to 3; higher is better",
    "topic_uniqueness": "how few top words topics share, up to 1; higher is better",
    "average_overlap": "top words shared with the parent, up to 1; lower is better",
    "npmi": "coherence of the top 10 words, -1 to 1; higher is better",
    "parent_child_coherence": "TopMost's PCC, -1 to 1; higher is better",
    "parent_child_diversity": "TopMost's PCD, up to 1; higher is better",
    "sibling_diversity": "TopMost's SD, up to 1; higher is better",
    "parent_nonchild_diversity": "TopMost's PnCD, up to 1; higher is better",
    "topics_occupied": "topics with a token, with their ancestors",
    "tree_diversity_no_cut": "tree diversity of all occupied topics",
    "topic_uniqueness_no_cut": "topic uniqueness of all occupied topics",
    "average_overlap_no_cut": "average overlap of all occupied topics",
    "npmi_no_cut": "coherence of all occupied topics",
    "top_branch_nmi": "top branches against labels: normalised mutual information",
    "top_branch_ari": "top branches against labels: adjusted Rand index",
    "top_branch_purity": "documents with their branch's commonest label",
}
"""The keys of `evaluate`, in order, and what each means."""


def evaluate(
    fit: Result, heldout: Any, min_tokens: int, chain: ChainChoice | None, read_options: Mapping[str, Any]
) -> dict[str, Any]:
    """See `Fit.evaluate`."""
    require_count("min_tokens", min_tokens, 0)
    if heldout is None and read_options:
        raise InputError(f"{next(iter(read_options))} says how to read held-out documents; none were given")
    topics, word_table, doc_table = fit.tables(chain)
    topic_word, doc_topic = word_table.to_numpy(), doc_table.to_numpy()
    parents, tokens = metrics.parent_rows(topics["parent"]), topics["tokens"].to_numpy()
    counts = fit.corpus.counts()
    scores: dict[str, Any] = {"min_tokens": int(min_tokens)}

    other = fit.heldout if heldout is None else fit.corpus.align(heldout, **read_options)
    if other is not None:
        has_keys = isinstance(heldout, Mapping) or "ids" in read_options
        rows = _fitted_rows(fit.corpus, other, has_keys)
        scores |= _heldout_scores(fit, doc_topic, topic_word, counts, other, rows)
        if heldout is not None and not scores["heldout_tokens"]:
            raise InputError("no word of the held-out documents occurs in the fitted corpus")

    coherence = metrics.npmi(topic_word, counts)
    for least, count_key, suffix in ((min_tokens, "topics", ""), (1, "topics_occupied", "_no_cut")):
        row = metrics.tree_scores(parents, topic_word, tokens, least)
        scores[count_key] = row.pop("topics")
        kept, _ = metrics.token_cut(parents, tokens, least)
        row["npmi"] = float(coherence[kept].mean()) if len(kept) else math.nan
        scores |= {name + suffix: value for name, value in row.items()}

    kept, kept_parents = metrics.token_cut(parents, tokens, min_tokens)
    if len(kept):
        scores |= metrics.topmost_scores(kept_parents, topic_word[kept], counts)

    if fit.corpus.labels is not None:
        agreement = metrics.label_agreement(metrics.top_branches(parents, doc_topic), fit.corpus.labels)
        scores |= {f"top_branch_{name}": value for name, value in agreement.items()}
    return {name: None if pd.isna(scores.get(name)) else scores[name] for name in SCORES}


def format_scores(scores: Mapping[str, Any]) -> str:
    """The result of `evaluate` as lines of name, value and meaning, without the scores that do not apply."""
    return "\n".join(
        f"{name:<26}{format_score(value):>10}  {SCORES[name]}"
        for name, value in scores.items()
        if value is not None
    )


def format_score(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:,.1f}" if value >= 10 else f"{value:.3f}"


def _fitted_rows(corpus: Corpus, heldout: Corpus, has_keys: bool) -> np.ndarray:
    """For each held-out document, its position among the fitted ones, or -1."""
    rows = pd.Index(corpus.ids).get_indexer(heldout.ids)
    if heldout.ids == corpus.ids:
        return rows
    if has_keys or heldout.columns.get("id_column") or not is_numbered(heldout):
        if (rows < 0).all():
            raise InputError(
                f"no held-out id ({listed(heldout.ids, 2)}) names a fitted document "
                f"({listed(corpus.ids, 2)}); perplexity is taken on further tokens of the same documents"
            )
        return rows
    # Ids that are only positions must not be matched with a source's own numbers, which may start at 1.
    given = len(heldout) + len(heldout.dropped)
    if is_numbered(corpus) and given == len(corpus) + len(corpus.dropped):
        return rows
    if given == len(corpus):
        return np.array(heldout.ids, int)
    raise InputError(
        f"{given:,} held-out documents without ids cannot be matched by position with the "
        f"{len(corpus):,} fitted ones; give one for each, or give them ids"
    )


def _heldout_scores(
    fit: Result,
    doc_topic: np.ndarray,
    topic_word: np.ndarray,
    train: sparse.csr_array,
    heldout: Corpus,
    rows: np.ndarray,
) -> dict[str, Any]:
    matched = np.flatnonzero(rows >= 0)
    found = heldout.counts()[matched].tocoo()
    # A split can leave a word of the vocabulary with no training token. It is as unknown as any other.
    seen = train.sum(axis=0)[found.col] > 0
    counts = sparse.csr_array(
        (found.data[seen], (rows[matched][found.row[seen]], found.col[seen])), shape=train.shape
    )
    return {
        "perplexity": metrics.perplexity(doc_topic, topic_word, counts),
        "pooled_perplexity": fit.kept_draws.perplexity(counts),
        "unigram_perplexity": metrics.unigram_perplexity(train, counts),
        "heldout_tokens": int(counts.sum()),
        "heldout_documents": int(np.count_nonzero(np.diff(counts.indptr))),
        "unknown_tokens": int(np.array(heldout.unknown)[matched].sum() + found.data[~seen].sum()),
        "unmatched_documents": len(rows) - len(matched),
    }
