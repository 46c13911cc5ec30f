"""`score` and `compare`: how well fits predict documents that they have not seen."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import compress, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ihlda_models.errors import InputError
from ihlda_models.spec import require_count
from ihlda_ppl._util.text import counted, listed, note
from ihlda_ppl.corpus import Corpus
from ihlda_ppl.results.draws import KeptDraws, NewDocuments, digests, probabilities_at
from ihlda_ppl.results.result import Result
from ihlda_ppl.sampling.executors import executor_or_threads

SWEEPS = 20
FEWEST_CHAINS = 4


class _Completion(NamedTuple):
    scores: np.ndarray  # [document]
    lengths: np.ndarray  # [document] the tokens that were scored
    mcse: float  # of their sum


def score(fit: Result, unseen: Any, sweeps: int, seed: int, read_options: Mapping[str, Any]) -> pd.Series:
    """See `Fit.score`."""
    new = _aligned("the fit", fit, _given_or_set_aside([fit], unseen, read_options), read_options)
    return completion_scores(fit, new, sweeps, seed)


def completion_scores(fit: Result, new: Corpus, sweeps: int = SWEEPS, seed: int = 0) -> pd.Series:
    """`score` of aligned documents, whether or not the fit has seen them."""
    done = _complete(fit.kept_draws, new, _predictable(fit), sweeps, seed)
    scores = pd.Series(done.scores, pd.Index(new.ids, name="document"), name="log_predictive")
    scores.attrs["tokens"] = dict(zip(new.ids, done.lengths.tolist(), strict=True))
    return scores


def compare(
    fits: Mapping[str, Result],
    unseen: Any = None,
    *,
    sweeps: int = SWEEPS,
    seed: int = 0,
    **read_options: Any,
) -> pd.DataFrame:
    """Ranks fits by the sum of `Fit.score` over the same unseen documents, best first.

    The columns are ArviZ's. `elpd` is that sum and `se` its standard error. `elpd_diff` is a fit's `elpd`
    less the best one's, and `dse` the standard error of that difference, which is paired by document. It
    includes both fits' `mcse`, which is how far another seed would move a fit's `elpd`.

    Args:
        fits: By name. They must have the same vocabulary.
        unseen, sweeps, seed, read_options: As in `Fit.score`.

    >>> flat = ih.fit(fit.corpus, depth=1, warmup=5, draws=5, stick_sampler="slice", progress=False)
    >>> unseen = [["goal", "team", "league"] * 2, ["oven", "dough", "flour"] * 2]
    >>> ih.compare({"flat": flat, "deep": fit}, unseen).index.tolist()
    ['deep', 'flat']
    """
    if not isinstance(fits, Mapping) or not fits or not all(isinstance(f, Result) for f in fits.values()):
        raise InputError("compare takes fits by name, as in {'deep': a, 'flat': b}")
    labels = {name: f"the fit {listed([str(name)])}" for name in fits}
    (first, reference), *others = fits.items()
    for name, fit in others:
        if differing := sorted(set(fit.corpus.vocabulary) ^ set(reference.corpus.vocabulary)):
            raise InputError(
                f"{labels[first]} and {labels[name]} have different vocabularies, so they would be scored on "
                f"different words: only one has {listed(differing, 3)}. Fit both to the same corpus"
            )
    unseen = _given_or_set_aside(list(fits.values()), unseen, read_options)
    # A source may be an iterator, which can be read only once.
    unseen = list(unseen) if isinstance(unseen, Iterator) else unseen
    aligned = {name: _aligned(labels[name], fit, unseen, read_options) for name, fit in fits.items()}
    keys = {name: _bags(new.counts(), new.vocabulary)[2] for name, new in aligned.items()}
    for name, _ in others:
        if not np.array_equal(keys[name], keys[first]):
            raise InputError(
                f"{labels[first]} and {labels[name]} were read with different options, and find different "
                "words in these documents. Fit both to the same corpus"
            )
    if few := [labels[name] for name, fit in fits.items() if others and len(fit.chains) < FEWEST_CHAINS]:
        note(f"With under {FEWEST_CHAINS} chains, as in {few[0]}, dse misses much of what a seed changes.")
    known = set.intersection(*map(_predictable, fits.values()))
    done = {name: _complete(fit.kept_draws, aligned[name], known, sweeps, seed) for name, fit in fits.items()}
    return _table(done, aligned[first])


def _given_or_set_aside(fits: list[Result], unseen: Any, read_options: Mapping[str, Any]) -> Any:
    if unseen is not None:
        return unseen
    if read_options:
        raise InputError(f"{next(iter(read_options))} says how to read unseen documents; none were given")
    if not (aside := [fit.unseen for fit in fits if fit.unseen is not None]):
        raise InputError("name some unseen documents, or fit with holdout_documents (--holdout-documents)")
    return min(aside, key=len)  # a smaller share is among a larger one


def _aligned(label: str, fit: Result, unseen: Any, read_options: Mapping[str, Any]) -> Corpus:
    if not fit.kept_draws.are_draws:
        raise InputError(f"{label} has no draws yet: resume it first")
    new = fit.corpus.align(unseen, **read_options)
    if seen := _seen_ids(fit, new):
        raise InputError(
            f"{label} has seen {len(seen):,} of these {counted(len(new), 'document')} ({listed(seen, 3)}): "
            "score others, or set some aside with holdout_documents (--holdout-documents)"
        )
    return new


def _predictable(fit: Result) -> set[str]:
    """A root that is fixed at the corpus frequencies gives no chance to a word that was never fitted."""
    return set(compress(fit.corpus.vocabulary, fit.kept_draws.base > 0))


def halves(new: Corpus, known: set[str], seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Tokens and offsets of twice as many documents: 2d and 2d + 1 are the halves of document d."""
    counts = new.counts()
    counts.data *= np.array([word in known for word in new.vocabulary])[counts.indices]
    words, offsets, keys = _bags(counts, new.vocabulary)
    for key, (first, end) in zip(keys.tolist(), pairwise(offsets), strict=True):
        np.random.default_rng([seed, *key]).shuffle(words[first:end])
    middles = (offsets[:-1] + offsets[1:]) // 2
    return words, np.sort(np.append(offsets, middles))


def _complete(kept: KeptDraws, new: Corpus, known: set[str], sweeps: int, seed: int) -> _Completion:
    words, offsets = halves(new, known, require_count("seed", seed, 0))
    if not len(words):
        raise InputError("no word of the unseen documents occurs in the fitted corpus")
    folding, n_draws = NewDocuments(words, offsets, sweeps, seed), len(kept.numbers)
    own_half = np.arange(2 * len(new)).repeat(np.diff(offsets))

    def of_draw(draw: int) -> np.ndarray:
        topic_word = kept.topic_word(draw)
        doc_topic = folding.doc_topic(kept.trees[draw], topic_word, draw)
        return probabilities_at(doc_topic, topic_word, own_half ^ 1, words)

    def of_chain(chain: int) -> np.ndarray:
        draws = range(chain * n_draws, (chain + 1) * n_draws)
        return sum(map(of_draw, draws), np.zeros(len(words))) / n_draws

    def scores_of(probabilities: np.ndarray) -> np.ndarray:
        return np.bincount(own_half // 2, np.log(probabilities), len(new))

    with executor_or_threads(None) as threads:
        by_chain = list(threads.map(of_chain, range(kept.n_chains)))
    total, n = sum(by_chain, np.zeros(len(words))), kept.n_chains
    # The jackknife: chains are independent, so the sums that each leave one out show the error.
    sums = [scores_of((total - one) / (n - 1)).sum() for one in by_chain] if n > 1 else [np.nan]
    return _Completion(scores_of(total / n), np.diff(offsets[::2]), float(np.sqrt((n - 1) * np.var(sums))))


def _table(done: Mapping[str, _Completion], new: Corpus) -> pd.DataFrame:
    scores = pd.DataFrame({name: each.scores for name, each in done.items()}, new.ids)
    scores = scores[next(iter(done.values())).lengths > 0]
    if len(scores) < 2:
        raise InputError("a standard error takes at least two documents with a known word")
    scores = scores[scores.sum().sort_values(ascending=False, kind="stable").index]
    # The pieces of one text are not independent.
    texts = scores.index.str.rpartition("#").get_level_values(0) if new.preprocessing.get("split") else None
    units = scores.index if texts is None or texts.nunique() < 2 else texts

    def variance(values: pd.DataFrame) -> pd.Series:
        return (values - values.mean()).groupby(units).sum().var() * units.nunique()

    mcse = pd.Series({name: done[name].mcse for name in scores})
    differences, of_chains = scores.sub(scores.iloc[:, 0], axis=0), mcse.fillna(0) ** 2
    columns = {
        "elpd": scores.sum(),
        "se": variance(scores) ** 0.5,
        "elpd_diff": differences.sum(),
        "dse": (variance(differences) + (of_chains + of_chains.iloc[0]) * (np.arange(len(mcse)) > 0)) ** 0.5,
        "mcse": mcse,
    }
    return pd.DataFrame(columns)


# Setting documents aside, and making sure that a fit has not seen others

FEWEST_TELLING_TOKENS = 10
"""Shorter documents have the same words by chance."""


def _bags(counts: sparse.csr_array, vocabulary: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Tokens, offsets and digests that depend on neither a document's word order nor the vocabulary's."""
    alphabet = np.argsort(np.array(vocabulary, object))
    counts = counts[:, alphabet].sorted_indices()
    ranks, offsets = counts.indices.repeat(counts.data), np.append(0, np.cumsum(counts.sum(axis=1)))
    return alphabet[ranks], offsets, digests(ranks, offsets)


def set_aside(corpus: Corpus, share: float) -> tuple[Corpus, Corpus]:
    """(fitted, unseen). Words alone decide, so fits of any seed share them, and copies stay together."""
    keys = _bags(corpus.counts(), corpus.vocabulary)[2][:, 0]
    is_unseen = keys <= np.sort(keys)[max(round(share * len(corpus)), 1) - 1]
    if not np.diff(corpus.offsets)[~is_unseen].any():
        raise InputError(
            f"holdout_documents={share:g} leaves nothing of {counted(len(corpus), 'document')} to fit"
        )
    return some_documents(corpus, ~is_unseen), replace(
        some_documents(corpus, is_unseen), dropped={}, removed={}
    )


def some_documents(corpus: Corpus, keep: np.ndarray) -> Corpus:
    """Unlike `select`, it leaves the vocabulary as it is."""
    lengths = np.diff(corpus.offsets)
    return replace(
        corpus,
        words=corpus.words[keep.repeat(lengths)],
        offsets=np.append(0, np.cumsum(lengths[keep])),
        ids=tuple(compress(corpus.ids, keep)),
        labels=corpus.labels and tuple(compress(corpus.labels, keep)),
        metadata=corpus.metadata[keep],
        excerpts=tuple(compress(corpus.excerpts, keep)),
        unknown=tuple(compress(corpus.unknown, keep)),
        origin=corpus.origin and corpus.origin | {"holdouts": corpus.origin.get("holdouts", 0) + 1},
        unfiltered=None,
        folder=None,
    )


def is_numbered(corpus: Corpus) -> bool:
    """Whether every id is its document's position in the source."""
    positions = map(str, range(len(corpus) + len(corpus.dropped)))
    return corpus.ids == tuple(name for name in positions if name not in corpus.dropped)


def _seen_ids(fit: Result, new: Corpus) -> list[str]:
    """Those of the aligned documents that the fit was given.

    A text that a source has twice, under two ids, is two documents. So equal words settle the matter only
    where the ids are mere positions, or where most documents are copies.
    """
    fitted = fit.corpus
    whole = fitted.counts() if fit.heldout is None else fitted.counts() + fit.heldout.counts()
    theirs, ours = (_bags(counts, fitted.vocabulary)[2][:, 0] for counts in (whole, new.counts()))
    rows, lengths = pd.Index(fitted.ids).get_indexer(pd.Index(new.ids)), np.diff(new.offsets)
    starts_alike = [
        bool(text) and text == fitted.excerpts[row] for text, row in zip(new.excerpts, rows, strict=True)
    ]
    is_itself = (rows >= 0) & (lengths > 0) & ((theirs[rows] == ours) | starts_alike)
    is_copy = np.isin(ours, theirs) & (lengths >= FEWEST_TELLING_TOKENS)
    if 2 * (is_itself | is_copy).sum() > np.count_nonzero(lengths):
        return list(compress(new.ids, is_itself | is_copy))
    has_own_ids = new.origin.get("selections") or not is_numbered(new)
    return list(compress(new.ids, is_itself if has_own_ids else is_copy))
