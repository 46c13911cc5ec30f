"""The shares of new documents, in the tree that the fitted ones have."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import counted, note
from ihlda_ppl.analysis.prevalence import Prevalence, labels_of, merged_topics
from ihlda_ppl.corpus import Corpus
from ihlda_ppl.results.draws import NewDocuments
from ihlda_ppl.results.pooled import interval_of, tails_of
from ihlda_ppl.results.result import ChainChoice, Result
from ihlda_ppl.sampling.executors import executor_or_threads
from ihlda_ppl.scoring.comparison import some_documents

SWEEPS = 50
FEWEST_DRAWS = 32
"""Each chain gives its last kept draw, and as many earlier ones as it takes to have so many."""
SAMPLES = 200
"""Of each document's shares, for an interval."""
_NUMBERS_AT_A_TIME = 20_000_000


class NewShares:
    """A fit's tree with other documents in it. It has what a `Pooled` has for the fitted ones."""

    def __init__(
        self, fit: Result, new: Corpus, sweeps: int = SWEEPS, seed: int = 0, chain: ChainChoice | None = None
    ) -> None:
        self.corpus, self._kept, self._sweeps, self._seed = new, fit.kept_draws, sweeps, seed
        self._pooled = fit.pooled() if chain is None else None
        self._tree = self._pooled or fit.tables(chain)
        self.topics = self._tree.topics
        draws = np.arange(len(self._kept.trees)).reshape(len(fit.chains), -1)
        step = max(draws.shape[1] // math.ceil(FEWEST_DRAWS / len(draws)), 1)
        self._draws = draws[:, ::-step] if chain is None else draws[[fit._chain_number(chain)], -1:]

    def table(self, level: int | None, interval: float | None) -> pd.DataFrame:
        """See `Fit.transform`."""
        tails, new = None if interval is None else tails_of(interval, "interval"), self.corpus
        members, kinds = merged_topics(self.topics, level, None)
        weights, index = members.to_numpy(), pd.Index(new.ids, name="document")
        means, *ends = (
            [self.doc_topic.to_numpy() @ weights] if tails is None else self._with_interval(weights, tails)
        )
        table = Prevalence(means, index, members.columns)
        table.attrs.update(
            labels_of(self.topics, kinds),
            known=dict(zip(new.ids, np.diff(new.offsets).tolist(), strict=True)),
            unknown=dict(zip(new.ids, new.unknown, strict=True)),
        )
        if ends:
            table.attrs["interval"] = _Ends(pd.DataFrame(end, index, members.columns) for end in ends)
        return table

    @property
    def topic_word(self) -> pd.DataFrame:
        return self._tree.topic_word

    def _listed(self, draw: int) -> sparse.csr_array:
        return (
            self._pooled.merging(draw) if self._pooled else sparse.eye_array(len(self.topics), format="csr")
        )

    def _in_each_draw(self, documents: slice, work: Callable[[NewDocuments, int], Any]) -> list[Any]:
        offsets = self.corpus.offsets[documents.start : documents.stop + 1]
        words = self.corpus.words[offsets[0] : offsets[-1]]
        some = NewDocuments(words, offsets - offsets[0], self._sweeps, self._seed)
        with executor_or_threads(None) as threads:
            return list(threads.map(lambda draw: work(some, draw), self._draws.ravel().tolist()))

    def _means(self, some: NewDocuments, draw: int) -> np.ndarray:
        return some.doc_topic(self._kept.trees[draw], self._kept.topic_word(draw), draw) @ self._listed(draw)

    def _blocks(self, copies: int) -> list[slice]:
        size = max(_NUMBERS_AT_A_TIME // (copies * len(self.topics)), 1)
        return [slice(start, start + size) for start in range(0, len(self.corpus), size)]

    @cached_property
    def doc_topic(self) -> pd.DataFrame:
        means = [
            np.mean(self._in_each_draw(block, self._means), axis=0)
            for block in self._blocks(self._draws.size)
        ]
        return pd.DataFrame(np.vstack(means), pd.Index(self.corpus.ids, name="document"), self.topics.index)

    @property
    def expectations(self) -> tuple[np.ndarray, np.ndarray]:
        assert self._pooled is not None
        blocks = self._blocks(self._draws.size)
        shares = np.hstack([np.array(self._in_each_draw(block, self._means), np.float32) for block in blocks])
        return self._pooled.found[self._draws], shares.reshape(*self._draws.shape, *shares.shape[1:])

    def _with_interval(self, members: np.ndarray, tails: list[float]) -> np.ndarray:
        """[mean, low or high, document, merged topic]"""
        size = math.ceil(SAMPLES / self._draws.size)

        def sampled(some: NewDocuments, draw: int) -> np.ndarray:
            means, samples = some.with_samples(
                self._kept.trees[draw], self._kept.topic_word(draw), draw, size
            )
            return np.array([means, *samples]) @ (self._listed(draw) @ members)

        def summed_up(block: slice) -> np.ndarray:
            values = np.array(self._in_each_draw(block, sampled))
            return np.array([values[:, 0].mean(axis=0), *interval_of(np.concatenate(values[:, 1:]), tails)])

        return np.hstack(list(map(summed_up, self._blocks(SAMPLES + 2 * self._draws.size))))


def with_known_words(fit: Result, documents: Any) -> Corpus:
    """For a comparison. Reading drops a document with no word, and so does this: its shares are a guess."""
    new = fit.corpus.align(documents)
    if not (has_words := np.diff(new.offsets) > 0).any():
        raise InputError("no word of the new documents occurs in the fitted corpus")
    if not has_words.all():
        note(f"Left out {counted((~has_words).sum(), 'new document')} with no known word.")
    return some_documents(new, has_words)


class _Ends(tuple[pd.DataFrame, pd.DataFrame]):
    """pandas copies and compares `attrs` at every step, and a plain pair of tables cannot be compared."""

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __eq__(self, other: object) -> bool:
        return self is other

    __hash__ = None  # type: ignore[assignment]
